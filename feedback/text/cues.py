"""Tells from the words beside a number what kind of number it is."""

import re
from enum import Enum
from typing import NamedTuple

# Stands where something is already masked. No rule looks past it, so masking twice adds nothing.
MASKED = "\0"


class Subject(Enum):
    NONE = "none"
    CARD = "card"
    BANK = "bank"
    PHONE = "phone"
    REFERENCE = "reference"  # An order, a parcel, a device: any number that must be kept.


class Cue(NamedTuple):
    subject: Subject
    direct: bool  # Only the likes of "number is" stand between the word and the number.


_WORDS = {
    # These cards have numbers of their own, but may be payment cards too.
    Subject.NONE: r"""(?:gift|loyalty|member(?:ship)?|sim|sd|id|rewards?|club)[ -]?cards?
        | cartes?\ (?:cadeau|de\ fid[eé]lit[eé]|sim) | tarjeta\ (?:de\ )?(?:regalo|sim)
        | (?:geschenk|gutschein|kunden|sim-?)karte(?:nnummer)?""",
    Subject.CARD: r"""(?:credit|debit|master|bank)?card(?:s|number|no|num)? | ccn? | pan | visa
        | amex | american\ express | maestro | diners | discover | jcb | unionpay | rupay
        | (?:kredit|bank|debit)?karte(?:n(?:nummer|nr)?)? | carte(?:\ bancaire|\ bleue)? | cb
        | tarjeta | carta | cart[aã]o | (?:credit)?(?:kaart|card|kort)nummer | kart[ayıi]?
        | карт[аыуеой]{1,2} | कार्ड | بطاقة | البطاقة""",
    Subject.BANK: r"iban | account | acct | routing | konto(?:nummer)? | compte | cuenta | conto",
    Subject.PHONE: r"""(?:tele|cell)?phone(?:s|d|number)? | tel | ph | mob(?:ile?)? | cell | fax
        | call(?:s|ed|ing|back)? | ring | rang | dial(?:l?ed)? | whatsapp | sms | text\ me
        | (?:reach|contact)(?:ed)? | (?:hot|help|land)line | my\ (?:new\ |old\ )?number
        | (?:telefon|telefoon|handy|mobil|ruf|fax)(?:nummer|nr|u)? | anrufen | rufen | erreichbar
        | t[eé]l(?:[eé]phone)? | portable | r?appele[rz] | joindre | joignable | mon\ num[eé]ro
        | tel[eé]fon[oe] | m[oó]vil | celular | cellulare | telem[oó]vel | ll[aá]m[ae](?:r|n?me)?
        | chiam(?:a|are|ate)(?:mi)? | lig(?:ue|ar) | m[ie]o?u?\ n[uú]mero | bel(?:len)?
        | тел(?:ефон[ау]?)? | п?о?звоните | फ़?ोन | मोबाइल | هاتف | الهاتف""",
    Subject.REFERENCE: r"""order(?:s|id|number|no)? | track(?:ing)?(?:id|number|no)? | parcels?
        | packages? | shipments? | consignment | waybill | awb | invoices? | ref(?:erence)?
        | serial | s/n | imei | iccid | ean | upc | gtin | isbn | sku | barcode | rma | timestamp
        | uid | uuid | (?:customer|member(?:ship)?|model|part)\ (?:number|no)
        | usps | ups | fedex | dhl | dpd | gls | hermes | evri | royal\ mail
        | (?:bestell|auftrag|sendung|rechnung|paket|serien|vorgang|buchung|artikel)\w{0,16}
        | (?:kunden|klant|order|factuur|zending|pakket)(?:nummer|nr) | bestel\w{0,8} | pakket
        | commandes? | suivi | colis | facture | r[eé]f[eé]rence | dossier | s[eé]rie
        | pedidos? | orden | seguimiento | env[ií]o | paquete | fac?t?tura | refer[eê]ncia
        | ordine | spedizione | tracciamento | pacco | encomenda | rastre(?:io|amento) | c[oó]digo
        | zam[oó]wieni[ae] | przesy[lł]k[ai] | sipari[sş] | takip
        | заказ[ау]? | трек | посылк[аи] | отправлени[ея] | ऑर्डर | आर्डर | طلب | الطلب""",
}
# Scripts that put no space before or after a word.
_UNSPACED = {
    Subject.CARD: "卡|カード|카드",
    Subject.PHONE: "电话|電話|手机|手機|携帯|連絡先|전화|휴대폰|연락처",
    Subject.REFERENCE: "订单|訂單|单号|單號|快递|注文|追跡|伝票|주문|송장",
}
_LETTER = "[a-zß-ɏа-я]"
# Too common in a sentence to say anything about a number further on.
_WEAK_REFERENCE = r"""receipt | tickets? | booking | reservation | confirmation | transactions?
    | txn | case | claim | item | product | voucher | coupon | code | policy | version | build
    | error | (?<!card\ )id"""
_CUE = re.compile(
    "|".join(
        f"(?P<{subject.name}>(?<!{_LETTER})(?:{words})(?!{_LETTER})"
        f"|{_UNSPACED.get(subject, '(?!)')})"
        for subject, words in _WORDS.items()
    )
    + f"|(?<!{_LETTER})(?P<weak>{_WEAK_REFERENCE})(?!{_LETTER})",
    re.VERBOSE,
)
_FILLERS = re.compile(
    rf"""(?:[\W_] | 号码|號碼|番号|번호|नंबर|संख्या|[号號是为為はがの는은]
    | (?:(?:with|mit|avec|con)\ (?:(?:the|der|le|el)\ )?(?=n[uú]m)\w+|express
      |numbers?|num|nos?|nr|n[oº]?|id|is|was|are|s|details|me|us|them|back|please|at
      |nummer|ist|lautet|sie|mich|unter|num[eé]ro|n[uú]mero|est|le|moi|au|de|di|do|es|el|al|[eèé]|il
      |cr[eé]dito?|d[eé]bito?|mij|op|numer|numaras[ıi]|номер|hai|رقم)(?!{_LETTER}))*+""",
    re.VERBOSE,
)
# "Refund the order to …" and "I called about …" lead away from the order and the phone.
_SUBJECT_CHANGES = {
    Subject.REFERENCE: re.compile(
        r"\b(?:to|with|using|used?|on|from|via|by|paid|pay|charged?|refund(?:ed)?|declined"
        r"|(?:enter|typ|accept)\w*|mit|auf|avec|sur|con|com|met)\b"
    ),
    Subject.PHONE: re.compile(r"\b(?:about|regarding|costs?|wegen|sobre)\b"),
}
# Up to the last number, wall or end of a sentence. Short words before a stop may be abbreviations.
_BREAK = re.compile(rf"(?s:.*)(?:[\d{MASKED}!?。]|\w{{4}}\.+\s|\n\s*\n)")
_LIST_GAP = re.compile(r"[\s,;/&#]{1,4}(?:(?:and|or|und|et|y|e|en) #?)?\Z")
_NAMED_AFTER = re.compile(r" (?:(?:is|was) (?:my|our)|ist meine|est mon|es mi) ")
_ZEROS = str.maketrans("123456789", "0" * 9)
_URL = re.compile(r"://|www\.|\.[a-z]{2,6}/")
_LAST_TOKEN = re.compile(r"[!-~]*")
_REACH = 48


def find_cue(text: str, start: int, end: int) -> Cue:
    """Finds the telling word in "… is my order number", or else the last one before the number."""
    after = text[end : end + _REACH].lower()
    if (link := _NAMED_AFTER.match(after)) and (word := _CUE.match(after, link.end())):
        return Cue(_subject(word), direct=True)
    before = _before_list(text, start, end)[-_REACH:].lower()
    if clause := _BREAK.match(before):
        before = before[clause.end() :]
    for word in reversed(list(_CUE.finditer(before))):
        subject, gap = _subject(word), before[word.end() :]
        if _FILLERS.fullmatch(gap.replace(" on ", " ") if subject is Subject.PHONE else gap):
            return Cue(subject, direct=True)
        if word.lastgroup != "weak" and not (
            subject in _SUBJECT_CHANGES and _SUBJECT_CHANGES[subject].search(gap)
        ):
            return Cue(subject, direct=False)
    return Cue(Subject.NONE, direct=False)


def in_url(text: str, start: int) -> bool:
    """Tells whether what begins at `start` is part of a web address."""
    token = _LAST_TOKEN.match(text[max(0, start - 300) : start][::-1])
    return bool(token and _URL.search(token[0][::-1]))


def _subject(word: re.Match[str]) -> Subject:
    return Subject.REFERENCE if word.lastgroup == "weak" else Subject[str(word.lastgroup)]


def _before_list(text: str, start: int, end: int) -> str:
    """Returns the text before a number, less the numbers of its shape that it is listed with."""
    shape = text[start:end].translate(_ZEROS)
    before = text[max(0, start - 200) : start].translate(_ZEROS)
    while gap := _LIST_GAP.search(before, max(0, len(before) - 9)):
        if not before.endswith(shape, 0, gap.start()):
            break
        before = before[: gap.start() - len(shape)]
    return before
