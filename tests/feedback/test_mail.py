from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feedback.text.mail import split
from tests.helpers import within_cpu_seconds

OWN = "The lamp flickers."
ATTRIBUTION = "On 3 March 2026 at 10:29 Shop Support wrote:"
HEADER = "From: Shop\nSent: 3 March 2026 10:29\nTo: Pat\nSubject: Your lamp"
DISCLAIMER = (
    "This e-mail is confidential and intended solely for the addressee.\n"
    "If you have received it in error, please notify the sender."
)
RESTS = [
    f"Kind regards,\nPat Example\nSent from my iPhone\n\n{ATTRIBUTION}\n> Try a new bulb.",
    "On Tue, 3 Mar 2026 at 10:29, Shop Support <\nhelp@shop.example> wrote:\n\n> Try a new bulb.",
    f"{ATTRIBUTION}\nTry a new bulb.",
    f"> {ATTRIBUTION}\n>\n> Try a new bulb.",
    "Shop <[e-mail address]> wrote:\n> Try a new bulb.",
    "> Dear Pat,\n> Try a new bulb.",
    "Am 03.03.2026 um 10:29 schrieb Laden <hilfe@shop.example>:\n> Guten Tag",
    "Le 3 mars 2026 à 10:29, Boutique a écrit\xa0:\n> Essayez",
    "El 3 mar 2026, a las 10:29, Tienda escribió:\n> Pruebe",
    "Op 3 mrt 2026 om 10:29 heeft Winkel het volgende geschreven:\n> Probeer",
    "在 2026年3月3日 10:29，商店 写道：\n> 请重试",
    "2026年3月3日(火) 10:29 Shop <help@shop.example>:\n> どうぞ",
    f"________________\n{HEADER}\n\nTry a new bulb.",
    "Von: Laden\nGesendet: Dienstag, 3. März 2026\nAn: Pat\nBetreff: Lampe\n\nGuten Tag",
    "-----Original Message-----\nTry a new bulb.",
    f"Begin forwarded message:\n\n{HEADER}",
    "##- Please type your reply above this line -##\nTry a new bulb.",
    "Reply above this line.\nTry a new bulb.",
    "Sent from my Samsung Galaxy smartphone.",
    "Get Outlook for iOS",
    "Von meinem iPhone gesendet",
    "Thanks,\nPat",
    "Best,\nPat van Example",
    "regards\npat",
    "Sincerely, Pat Example",
    "Mit freundlichen Grüßen\nPat Beispiel",
    "-- \nPat Example\nHead of Lamps | Example Ltd.\ntel: +44 20 7946 0018\npat@example.com",
    "Regards,\nPat\n[phone number]\n[e-mail address]",
    f"Regards,\nPat\n\n-----\n{DISCLAIMER}",
]
WHOLE = [
    "",
    " The app crashes on my iPhone. \n",
    "Great app\nThanks",
    "It broke.\nThanks\nfor nothing, I want my money back",
    "It broke.\nThanks,\nStill Waiting",
    "It broke.\nThanks\nScreen flickers",
    "Worst\nBest\nAvoid Altogether",
    "It broke.\nRegards,\nPat\nAlso the cable was missing.",
    "It broke.\nSincerely, I hope you close down",
    "Delivery:\n> 5 days late",
    "It broke.\n\n---\n\nThen nobody answered.",
    "Pros\n--\nCheap and bright",
    "It says:\n\n> Error 500: try again\n\nand then closes.",
    "The seller wrote:\n> it is new\nwhich is a lie.",
    "It broke.\nOn 3 March the seller wrote:\nit is new\nThat is a lie.",
    "It broke.\nOn Monday at 10:30 I wrote:\nwhere is it?\nNo answer.",
    "Bad trip.\nFrom: London To: Paris",
    "Bad trip.\nFrom: London\nTo: Paris\nDate: 3 March 2026 10:29\nThe train was late.",
    "The photo was\nsent from my phone twice and it failed",
    f"The parser fails\n```\n{HEADER}\n```\nevery time.",
    f"Your mails begin like this:\n\n{HEADER}\n\nand the rest is blank.",
    f"My answers are below.\n\n{HEADER}\n\nWhich bulb? The small one.",
    "A leak.\nThis message was confidential and I was not the intended recipient.",
    f"{ATTRIBUTION}\n> Try a new bulb.",
    f"---------- Forwarded message ---------\n{HEADER}\n\nIt broke.\n\nRegards,\nPat",
    f"Sent from my iPhone\n\nBegin forwarded message:\n\n{HEADER}",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("rest", RESTS)
def test_what_the_customer_did_not_write_is_folded(rest, newline):
    rest = rest.replace("\n", newline)
    assert split(OWN + newline * 2 + rest) == (OWN, rest)


@pytest.mark.parametrize("text", WHOLE)
def test_anything_else_stays_whole(text):
    own, rest = split(text)
    assert own is text
    assert rest == ""


def test_answers_between_and_below_quoted_lines_are_own_words():
    text = f"{ATTRIBUTION}\n> Which bulb?\nThe small one.\n> Since when?\nSince Monday."
    assert split(text) == (
        "The small one.\nSince Monday.",
        f"{ATTRIBUTION}\n> Which bulb?\n> Since when?",
    )


def test_a_postscript_is_own_words():
    own, rest = split(f"{OWN}\n\nRegards,\nPat\n\nP.S. It hums too.\n\nSent from my iPad")
    assert own.split() == f"{OWN} P.S. It hums too.".split()
    assert rest.split() == ["Regards,", "Pat", "Sent", "from", "my", "iPad"]


LINES = sorted({line for text in RESTS + WHOLE for line in text.split("\n")} | {"P.S. Hurry"})


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(LINES + RESTS) | st.text("a>-: \r", max_size=3), max_size=10).map(
        "\n".join
    )
)
def test_nothing_is_lost_and_own_words_do_not_split_again(text):
    own, rest = split(text)
    assert Counter(own.split() + rest.split()) == Counter(text.split())
    for part in [own, rest]:
        words = iter(text.split())
        assert all(word in words for word in part.split())
    assert own.strip() if rest else own is text
    assert split(own) == (own, "")


@pytest.mark.parametrize("unit", [">", "\n", " ", "a", "> a\nb\n", "Regards\n", "From: a\n"])
def test_repetitive_text_is_quick(unit):
    with within_cpu_seconds(2):
        split("a:\n" + unit * (30_000 // len(unit)) + "a")


def test_the_companys_side_of_a_chat_is_folded():
    own = "(10:00:01) Visitor 12: My lamp is broken\n(10:02:40) Visitor 12: It never worked"
    theirs = "(10:00:09) *** Bo joined the chat ***\n[10:01] Agent (Bo): I am sorry to hear that"
    first, last = own.split("\n")
    assert split(f"{first}\n{theirs}\n{last}") == (own, theirs)
    assert split(review := "Food: good\nSupport: slow\nSystem: Android") == (review, "")


def test_a_forwarded_mail_is_the_feedback_if_little_stands_above_it():
    forwarded = "---------- Forwarded message ---------\nFrom: a@example.com\n\nThe blender burned."
    assert "The blender burned." in split(f"FYI see below\n\n{forwarded}")[0]
    own = "You promised this below, and nothing has arrived since."
    assert split(f"{own}\n\n{forwarded}") == (own, forwarded)
