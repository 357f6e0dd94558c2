"""Details that masking misses, numbers that it masks wrongly, and how often mail is folded.

The planted details and the sentences around them are model-written and generated from a seed.
"""

import argparse
import csv
import random
import string
import time
import uuid
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import phonenumbers
from schwifty import IBAN

from benchmarks import datasets
from feedback.text import cards, mail, masking
from feedback.text.masking import EVERYTHING, PAYMENT, Kind

Maker = Callable[[], str]

# The same cases on every run.
RANDOM = random.Random(0)
NEUTRAL = ["{}", "Here it is: {}", "It was {} I think.", "See {}, thanks.", "Es geht um {}."]
TELLING = {
    Kind.CARD: [
        "My card number is {}.",
        "I paid for the order with {} exp 04/29",
        "Please refund my order to {}",
        "Visa {} 11/28 123",
        "Kartennummer: {}",
        "我的卡号是{}请退款",
        "The one I have on file with you ({}) was billed twice.",
    ],
    Kind.IBAN: ["IBAN: {}", "Send the refund to {} as soon as you can", "Mein Konto {} bitte"],
    Kind.EMAIL: ["Write to {}.", "Pat <{}>", "我的邮箱是{}谢谢"],
    Kind.PHONE: [
        "Call me on {} after 5pm.",
        "Tel: {}",
        "My number is {}",
        "Rufen Sie mich unter {} an.",
        "You can get hold of me at {} most days.",
    ],
}
REFERENCE = [
    "Order {} never came.",
    "The tracking number is {}.",
    "Ref: {}",
    "I paid by card for order #{}",
    "Meine Sendungsnummer lautet {}",
    "Mi pedido {} no llega",
    "订单号{}还没到",
    "The parcel you sent last week, {}, is lost.",
    "{} is my order number",
]
ISSUERS = [("4", 16), ("4", 16), ("51", 16), ("55", 16), ("2221", 16), ("37", 15), ("6011", 16)]
ISSUERS += [("3530", 16), ("62", 16), ("62", 19), ("36", 14), ("6521", 16)]
COUNTRIES = ["DE", "GB", "FR", "ES", "IT", "NL", "BE", "PL", "CH", "AT", "NO", "MT", "AE", "BR"]
REGIONS = ["US", "GB", "DE", "FR", "ES", "IT", "NL", "IN", "BR", "AU", "JP", "CN", "PL", "MX"]
NASTY = ["7", "4 ", "4111 ", "+1 ", "DE89 ", ">", "> a\n", "@", "a@", "\n", "a", "Thanks\n"]
NASTY += ["From: a\n", "4111-4111 ", "4111 1111 1111 1111, ", "020 7946 0018, "]


def fill(pattern: str) -> str:
    """Replaces each # with a digit and each ? with a capital."""
    choices = {"#": string.digits, "?": string.ascii_uppercase}
    return "".join(RANDOM.choice(choices.get(mark, mark)) for mark in pattern)


def with_luhn(digits: str) -> str:
    return next(digits + last for last in string.digits if cards.passes_luhn(digits + last))


def in_fours(characters: str, gap: str = " ") -> str:
    return gap.join(characters[start : start + 4] for start in range(0, len(characters), 4))


def card() -> str:
    prefix, length = RANDOM.choice(ISSUERS)
    digits = with_luhn(fill(prefix.ljust(length - 1, "#")))
    gap = RANDOM.choice(["", "", " ", " ", "-", ".", "\xa0"])
    if length < 16:
        return gap.join([digits[:4], digits[4:10], digits[10:]])
    return in_fours(digits, gap)


def mistyped_card() -> str:
    number = card()
    place = RANDOM.choice([place for place, mark in enumerate(number) if mark.isdigit()])
    wrong = RANDOM.choice(string.digits.replace(number[place], ""))
    return number[:place] + wrong + number[place + 1 :]


def iban() -> str:
    number = str(IBAN.random(RANDOM.choice(COUNTRIES), random=RANDOM))
    return in_fours(RANDOM.choice([number, number, number.lower()]), RANDOM.choice(["", " "]))


def address() -> str:
    name = RANDOM.choice(["pat", "Pat.Lee", "p_lee##", "pat+shop", "o'neil", "jürgen", "#########"])
    return fill(f"{name}@{RANDOM.choice(['example.com', 'mail.example.co.uk', 'my-shop.example'])}")


def phone(style: int) -> str:
    """Varies the last digits of the phonenumbers library's example for a region."""
    lines = phonenumbers.PhoneNumberType
    line = RANDOM.choice([lines.MOBILE, lines.FIXED_LINE])
    example = phonenumbers.example_number_for_type(RANDOM.choice(REGIONS), line)
    assert example
    digits = phonenumbers.national_significant_number(example)
    number = phonenumbers.parse(fill(f"+{example.country_code}{digits[:-4]}####"))
    written = phonenumbers.format_number(number, style)
    return RANDOM.choice([written, written, "".join(filter("+0123456789".__contains__, written))])


OTHER_NUMBERS: dict[str, Maker] = {
    "Amazon order": lambda: fill("###-#######-#######"),
    "16 random digits": lambda: fill("#" * 16),
    "16 digits in fours": lambda: in_fours(fill("#" * 16)),
    "8 to 12 digits": lambda: fill("#" * RANDOM.randint(8, 12)),
    "USPS": lambda: in_fours(fill("9400" + "#" * 18), RANDOM.choice(["", " "])),
    "FedEx": lambda: in_fours(fill("#" * RANDOM.choice([12, 15, 20])), RANDOM.choice(["", " "])),
    "DHL": lambda: fill(RANDOM.choice(["#" * 10, "0034" + "#" * 16, "JJD" + "#" * 18])),
    "DPD": lambda: in_fours(fill("#" * 14), RANDOM.choice(["", " "])),
    "UPS": lambda: fill(RANDOM.choice(["1Z?##?##########", "1Z ?## ?## ## #### ####"])),
    "Royal Mail": lambda: fill(RANDOM.choice(["??#########GB", "?? #### #### #GB"])),
    "IMEI": lambda: with_luhn(fill(RANDOM.choice(["35", "86", "01"]) + "#" * 12)),
    "EAN": lambda: fill("#" * 13),
    "time in ms, tweet id": lambda: fill("1" + "#" * RANDOM.choice([12, 18])),
    "UUID": lambda: str(uuid.UUID(int=RANDOM.getrandbits(128))),
    "URL": lambda: fill("https://shop.example/p/" + "#" * RANDOM.choice([10, 16])),
    "decimal, price": lambda: fill(RANDOM.choice(["0." + "#" * 16, "1 ### ###,## €", "$#####.##"])),
    "date, version": lambda: fill(
        RANDOM.choice(["0#.0#.202# 1#:3#", "202#-0#-1#", "1#.#.####.##"])
    ),
}


def real_texts(data: Path) -> dict[str, list[str]]:
    answers = []
    for path in sorted(data.glob("exports/*.csv")):
        if not path.name.startswith("reviews_"):
            with path.open(encoding="utf-8", errors="replace", newline="") as file:
                answers += [cell for row in csv.reader(file) for cell in row if cell.strip()]
    return {
        "cfpb": [text for text, _ in datasets.cfpb(data)],
        "banking77": [text for text, _ in datasets.banking77(data)],
        "fabsa": datasets.fabsa(data)[0],
        "Play reviews": datasets.play(data),
        "survey cells": list(dict.fromkeys(answers)),
    }


def plant(make: Maker, sentences: list[str], hosts: list[str]) -> tuple[str, int, int]:
    """Returns a real text with a detail in it, and where the detail is."""
    before, after = RANDOM.choice(sentences).split("{}")
    before = f"{RANDOM.choice(hosts)} {before}"
    detail = make()
    return f"{before}{detail}{after} {RANDOM.choice(hosts)}", len(before), len(before + detail)


def missed(kind: Kind, make: Maker, sentences: list[str], hosts: list[str], count: int) -> float:
    """Gives the share of details of which any part is left after masking."""
    misses = 0
    for text, start, end in (plant(make, sentences, hosts) for _ in range(count)):
        spans = masking.find(text, PAYMENT if kind in PAYMENT else EVERYTHING)
        misses += not any(first <= start and end <= last for first, last, _ in spans)
    return misses / count


def mistaken(make: Maker, sentences: list[str], hosts: list[str], count: int) -> list[float]:
    """Returns the share masked as each kind."""
    kinds: Counter[Kind] = Counter()
    for text, start, end in (plant(make, sentences, hosts) for _ in range(count)):
        spans = masking.find(text, EVERYTHING)
        kinds.update({kind for first, last, kind in spans if first < end and start < last})
    return [kinds[kind] / count for kind in Kind]


def microseconds(work: Callable[[str], object], texts: list[str]) -> float:
    """Returns the least CPU time a text of three rounds."""
    times = []
    for _ in range(3):
        started = time.process_time()
        for text in texts:
            work(text)
        times.append(time.process_time() - started)
    return min(times) / len(texts) * 1e6


def report_planted(hosts: list[str], count: int) -> None:
    styles = phonenumbers.PhoneNumberFormat
    details: dict[str, tuple[Kind, Maker]] = {
        "card": (Kind.CARD, card),
        "card, a digit mistyped": (Kind.CARD, mistyped_card),
        "IBAN": (Kind.IBAN, iban),
        "e-mail address": (Kind.EMAIL, address),
        "phone, international": (Kind.PHONE, partial(phone, styles.INTERNATIONAL)),
        "phone, national": (Kind.PHONE, partial(phone, styles.NATIONAL)),
    }
    print(f"{'missed':24}{'in context':>12}{'bare':>12}")
    for name, (kind, make) in details.items():
        shares = [missed(kind, make, around, hosts, count) for around in [TELLING[kind], NEUTRAL]]
        print(f"{name:24}" + "".join(f"{share:12.1%}" for share in shares))

    print(f"\n{'masked wrongly':24}{'with a telling word':>32}{'bare':>32}")
    print(" " * 24 + "".join(f"{kind:>8}" for kind in Kind) * 2)
    for name, make in OTHER_NUMBERS.items():
        shares = mistaken(make, REFERENCE, hosts, count) + mistaken(make, NEUTRAL, hosts, count)
        print(f"{name:24}" + "".join(f"{share:8.2%}" for share in shares))


def report_real(corpora: dict[str, list[str]], show: bool) -> None:
    works: dict[str, Callable[[str], object]] = {
        "payment": partial(masking.mask, kinds=PAYMENT),
        "everything": partial(masking.mask, kinds=EVERYTHING),
        "mail": mail.split,
    }
    columns = ["texts", *Kind, "folded", *(f"µs {name}" for name in works)]
    print(f"\n{'real texts':14}" + "".join(f"{column:>14}" for column in columns))
    for name, texts in corpora.items():
        found = [(text, *span) for text in texts for span in masking.find(text, EVERYTHING)]
        folded = [rest for _, rest in map(mail.split, texts) if rest]
        kinds = Counter(kind for *_, kind in found)
        counts = [len(texts), *(kinds[kind] for kind in Kind), len(folded)]
        times = [f"{microseconds(work, texts):.1f}" for work in works.values()]
        print(f"{name:14}" + "".join(f"{cell:>14}" for cell in [*counts, *times]))
        if show:
            for text, start, end, kind in found:
                print(f"    {kind} {text[start:end]!r} in {text[max(0, start - 40) : end + 20]!r}")
            for rest in folded:
                print(f"    folded {rest[:200]!r}")

    print("\nslowest of the repetitive texts, ms for 10,000 and 100,000 characters")
    for name, work in works.items():
        pairs = {
            unit: [
                microseconds(work, [f"a:\n{unit * (size // len(unit))}a"]) / 1000
                for size in [10_000, 100_000]
            ]
            for unit in NASTY
        }
        unit = max(pairs, key=lambda unit: pairs[unit][1])
        print(f"{name:14}{pairs[unit][0]:8.0f}{pairs[unit][1]:8.0f}  {unit!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets' folder")
    parser.add_argument("--cases", type=int, default=2000, help="generated cases for each figure")
    parser.add_argument("--show", action="store_true", help="print what is found in real texts")
    arguments = parser.parse_args()
    corpora = real_texts(arguments.data)
    report_planted(corpora["fabsa"] + corpora["banking77"], arguments.cases)
    report_real(corpora, arguments.show)


if __name__ == "__main__":
    main()
