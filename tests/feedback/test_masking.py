import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feedback.text.masking import EVERYTHING, PAYMENT, PLACEHOLDERS, Kind, find, mask
from tests.helpers import within_cpu_seconds

VISA = "4111111111111111"
SPACED = "4111 1111 1111 1111"
IBAN = "DE89 3704 0044 0532 0130 00"

# What stands between « and » is masked.
MASKED = {
    Kind.CARD: [
        f"«{VISA}»",
        f"It is «{SPACED}».",
        "«4111-1111-1111-1111», «4111.1111.1111.1111» or «4111 - 1111 - 1111 - 1111»",
        "«4111\xa01111\u202f1111\xa01111» and «4111–1111–1111–1111»",
        "«4111 1111\n1111 1111»",
        "«3782 822463 10005», «378282246310005» and «3056 930902 5904»",
        "«2223 0031 2200 3222» and «6205 5000 0000 0000 004»",
        f"«{SPACED}» 12/29 123",
        f"«{SPACED}» 1229 123",
        f"«{SPACED}» 123",
        f"«{SPACED}» 12 29",
        f"«{SPACED}» 3 times",
        f"«{SPACED}» 2026-03-04",
        f"«{VISA}»|12|29|123",
        f"«{VISA}»exp12/29",
        f"«{VISA}»,123",
        f"12/2029 «{SPACED}»",
        f"«{SPACED}» «5555 5555 5555 4444»",
        f"我的卡号是«{VISA}»请退款",
        "カード«４１１１　１１１１　１１１１　１１１１»です",
        "«٤١١١١١١١١١١١١١١١»",
        "My card number is «4111 1111 1111 1112».",
        "card no. «9111111111111111», Kartennummer: «4111111111111121»",
        "card «41 11 11 11 11 11 11 11»",
        f"card«{VISA}» Visa-«{VISA}» cc#«{VISA}»",
        f"I paid for the order with «{VISA}»",
        f"Refund my order to «{VISA}»",
        f"I get an error when I put in «{VISA}»",
        f"I placed an order, «{VISA}» exp 12/29",
        f"In 2024 «{SPACED}» was billed",
        f"«4111/1111/1111/1111» and _«{VISA}»_",
        f"Order 48213, «{SPACED}»",
        f"«{SPACED}» (order 48213)",
        f"Account number «{VISA}»",
        f"https://shop.example/pay?card=«{VISA}»",
    ],
    Kind.IBAN: [
        f"«{IBAN}»",
        f"to «{IBAN.lower()}» as soon as you can",
        "«GB82WEST12345698765432», «nl91-abna-0417-1643-00»",
        "«BE68 5390 0754 7034» then wait",
        "«FR14 2004 1010 0505 0001 3M02 606» merci",
        "«MT84 MALT 0110 0001 2345 MTLC AST0 01S»",
        "«DE 89 3704 0044 0532 0130 00», iban «no 93 8601 1117 947»",
        "IBAN«DE89370400440532013000»",
        "IBAN: «DE89 3704 0044 0532 0130 01»",
        "账户«DE89370400440532013000»谢谢",
    ],
    Kind.EMAIL: [
        "Write to «pat.o'neil+shop@mail.example.co.uk».",
        "Pat <«jürgen@münchen.example»>, '«a@example.com»'",
        "邮箱是«pat＠example.com»谢谢",
        "«07700900123@example.com»",
    ],
    Kind.PHONE: [
        "Call me on «020 7946 0018» about the sofa.",
        "«+44 (0)20 7946 0018», «+12015550123» or «0049 30 123456»",
        "«(201) 555-0123», «1-800-555-0199» or «201.555.0123» x12",
        "«01 23 45 67 89» ou «06.12.34.56.78»",
        "«030/1234567», «07700900123», «98765 43210», «(11) 91234-5678»",
        "Pat («020 7946 0018»)",
        "«020 7946 0018» 10:30",
        "phone «020 7946 0018» 12 March",
        "«020 7946 0018» 9am to 5pm",
        "«+44 20 7946 0018» 3 times",
        "«020 7946 0018» / «07700 900123»",
        "My number is «2015550123», tel. «555-0123»",
        "电话«13123456789»",
        "Order 48213, phone «612 34 56 78»",
    ],
}
KEPT = [
    "Order 402-7719354-0081127 never came.",
    "They charged my card 402-7719354-0081127",
    "Tracking 9400111899223197428490 shows nothing.",
    f"9400 {SPACED} 90",
    f"{SPACED} 7777",
    f"Order {VISA}, tracking number: {SPACED}",
    f"I paid by card for order #{VISA}",
    f"Orders {VISA}, 5555555555554444 and 4012888888881881",
    f"The parcel you sent, {VISA}, is lost",
    f"{SPACED} is my order number",
    f"Bestellnummer {VISA}, commande n° {VISA}, pedido {VISA}, 订单号{VISA}, заказ №{VISA}",
    "4111111111111112",
    "gift card 1234567890123456",
    "A graphics card 4006381333931",
    "356938035643809, 1767225600000, 1790000000000000005",
    f"ORD-{VISA} A{VISA} {VISA}B {VISA}-01 0.{VISA} {VISA}.25",
    f"https://shop.example/p/{VISA}?t=07700900123",
    "550e8400-e29b-41d4-4111-111111111111",
    "1Z 999 AA1 01 2345 6784, RM 0123 4567 8GB",
    "DE89 3704 0044 0532 0130 01",
    "at 12 we had 1000000 reasons to leave the shop",
    "logo@2x.png, react@18.2.0, @support, 2@3.50",
    "I called 03.04.2026, called 2026-03-04 10:30, called 03/04/26 and call 0900-1700",
    "04.03.2026 10:29:31 and 01-02-2026 and 09.00-17.30",
    "The phone is 1 200 000, phone: 12345.67, phone 1299000 €",
    "Phone 10.0.19045.3803 at 192.168.100.200",
    "+1234567.89 and +10 000 000",
    "Order 020 7946 0018, invoice INV-0007341234, account 0612345678",
    f"The order with number {VISA}, tracking (DHL Express): {SPACED}",
    "I called about 123456789",
    "01/2026 - 03/2026, Boston MA 02134-1234",
    "Order no 9386011117947, ORDER NO 9386011117947, it should be 68539007547034",
    "ISBN 0-306-40615-2, 1234567890",
]


@pytest.mark.parametrize(
    ("kind", "marked"), [(kind, text) for kind, texts in MASKED.items() for text in texts]
)
def test_details_are_masked(kind, marked):
    parts = marked.replace("»", "«").split("«")
    text = "".join(parts)
    parts[1::2] = [PLACEHOLDERS[kind]] * (len(parts) // 2)
    assert mask(text, EVERYTHING) == mask(text, {kind}) == "".join(parts)
    if kind not in PAYMENT:
        assert mask(text, PAYMENT) == text


@pytest.mark.parametrize("text", KEPT)
def test_other_numbers_are_kept(text):
    assert mask(text, EVERYTHING) == text


@pytest.mark.parametrize(
    ("label", "text", "kinds"),
    [
        ("order_id", VISA, []),
        ("trackingNumber", SPACED, []),
        ("order_id", f"Paid with my card {VISA}", [Kind.CARD]),
        ("comment", VISA, [Kind.CARD]),
        ("card", "4111111111111112", [Kind.CARD]),
        ("phone_2", "2015550123", [Kind.PHONE]),
        ("text", "2015550123", []),
    ],
)
def test_a_label_counts_as_the_words_before(label, text, kinds):
    assert [kind for *_, kind in find(text, EVERYTHING, label)] == kinds


def test_a_placeholder_is_no_telling_word():
    text = "[card number] 4111111111111112 [phone number] 12345678"
    assert mask(text, EVERYTHING) == text


PIECES = [VISA, SPACED, IBAN, "4111111111111112", "020 7946 0018", "+44 20 7946 0018", "12345678"]
PIECES += ["a@example.com", "card", "order", "tel", "IBAN", "is my ", "www.", "12/29", "1", "４"]
PIECES += [*PLACEHOLDERS.values(), *"     \n,.-/@()+x"]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(PIECES) | st.text("aZ09é卡\0", max_size=2), max_size=12).map("".join),
    st.sampled_from(["", "order_id", "card", "phone"]),
)
def test_masking_again_or_in_steps_comes_to_the_same(text, label):
    payment, everything = mask(text, PAYMENT, label), mask(text, EVERYTHING, label)
    assert mask(payment, PAYMENT, label) == payment
    assert mask(payment, EVERYTHING, label) == everything
    assert mask(everything, EVERYTHING, label) == everything
    edges = [edge for span in find(text, EVERYTHING, label) for edge in span[:2]]
    assert all(first <= second for first, second in pairwise([0, *edges, len(text)]))


@pytest.mark.parametrize("unit", ["7", "4 ", "4111 ", "@", "a@", "a.", "\n", "+1"])
def test_repetitive_text_is_quick(unit):
    with within_cpu_seconds(2):
        mask("1234567@ " + unit * (100_000 // len(unit)), EVERYTHING)


def test_plain_text_loads_no_heavy_library():
    program = (
        "import sys; from feedback.text import masking;"
        "masking.mask('Order 402-7719354-0081127', masking.EVERYTHING);"
        "assert not {'django', 'schwifty', 'phonenumbers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
