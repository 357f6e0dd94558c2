"""Patterns for what mail programs, helpdesks and letter writers add, in lower case."""

import re


def _any(*patterns: str) -> str:
    return "(?:" + "|".join(patterns) + ")"


# "On 3 March, Pat wrote:". German, Dutch and the Nordic languages put the name after the verb.
ATTRIBUTION = re.compile(
    r"(?:\b(?:wrote|a écrit|escribió|ha scritto|escreveu|napisał(?:\(a\)|a)?|yazdı|пишет|писал"
    r"|написал(?:\(а\)|а)?|ने लिखा)|写道|寫道|書きました|작성"
    r"|\b(?:schrieb|schreef|geschreven|skrev)\b.{0,120}|\d:\d\d.{0,80}@[\w.-]+>)\s?[:：]$"
)
ATTRIBUTION_START = re.compile(r"(?:on|am|le|el|il|em|op|den|w dniu) |在|\d")

_REPLY_MARKER = _any(
    "(?:please )?(?:(?:type|write|enter) your )?(?:reply|respond|response|write)"
    " (?:only )?above this line(?: to [a-z ]{1,40})?",
    "(?:please )?do not (?:write|type|reply) below this line",
    "(?:bitte|antwort).{0,40} (?:über|oberhalb) dieser (?:zeile|linie)[a-z ]{0,15}",
    "(?:veuillez|merci|répond).{0,40} au-dessus de cette ligne",
    "(?:por favor|escrib|respond).{0,40} (?:encima de esta línea|acima desta linha)",
    "(?:digita|scrivi|rispondi).{0,40} sopra questa (?:riga|linea)",
    "(?:typ|antwoord).{0,40} boven deze (?:regel|lijn)",
)
# Lines with nothing but someone else's mail below them.
DIVIDER = re.compile(
    r"[-_=*# ]{2,80}+"
    + _any(
        "original (?:message|e-?mail)|forwarded message|reply message",
        "(?:ursprüngliche|original|weitergeleitete)[ -]?nachricht",
        "message (?:d['’]origine|original|transféré)|mensaje (?:original|reenviado)",
        "messaggio (?:originale|inoltrato)|mensagem (?:original|encaminhada)",
        "(?:oorspronkelijk|origineel|doorgestuurd) bericht|wiadomość oryginalna",
        "(?:исходное|пересылаемое) сообщение|原始邮件|元のメッセージ",
    )
    + r"[-_=*# ]*|begin forwarded message:|anfang der weitergeleiteten nachricht:"
    + r"|[\W_]{0,80}+"
    + _REPLY_MARKER
    + r"[\W_]*"
)


def _field(names: str) -> re.Pattern[str]:
    return re.compile(rf"\*{{0,2}}(?:{names})\s?[:：]")


FROM = _field("from|von|de|da|van|od|från|fra|от|kimden|发件人|寄件者|差出人|보낸 사람")
DATE = _field(
    "sent|date|gesendet|datum|envoyé|enviad[oa](?: el| em)?|fecha|inviato|data|verzonden|wysłano"
    "|skickat|sendt|отправлено|дата|gönderildi|发送时间|日期|送信日時|보낸 날짜"
)
SUBJECT = _field(
    "subject|betreff|objet|asunto|oggetto|assunto|onderwerp|temat|ämne|emne|тема|konu|主题|主旨"
    "|件名|제목"
)
# The writer says that the quoted mail holds their answers.
INLINE = re.compile(
    r"\b(?:answers?|replies|responses?|comments) (?:are )?(?:below|in-?line|in red)"
)

_DEVICE = _any(
    "iphone|ipad|android|samsung|galaxy|huawei|xiaomi|pixel|blackberry|xperia|windows|verizon",
    "t-mobile|outlook|yahoo|gmail|aol|proton|e?-?mail|gmx|web.de|(?:smart)?phone|mobile?|tablet",
    r"device|wireless|app|for|für|pour|para|per|voor|on|ios|4g|5g|lte|pro|[a-z]?\d{1,2}",
)
_APP = _any(
    _any(
        "sent (?:from|via|with|using)(?: my| the)?|envoyé (?:de|depuis)(?: mon)?",
        "enviado (?:desde|do|de)(?: mi| meu)?|inviato da(?:l mio)?|wysłane z(?: mojego)?",
        "(?:verstuurd|verzonden) (?:vanaf|met)(?: mijn)?|skickat från min|sendt fra min",
        "gesendet (?:von|mit)(?: meinem| der)?|отправлено (?:с|из)(?: моего)?",
        "(?:get|télécharger|obtener|obter|scarica)(?= outlook)",
    )
    + rf"(?:[ ,]{{1,2}}{_DEVICE}){{1,8}}",
    rf"von meinem(?:[ /]{_DEVICE}){{1,4}} gesendet",
    "发自我的 ?i(?:phone|pad)|從我的 ?i(?:phone|pad) ?傳送|i(?:phone|pad)から送信",
)
APP = re.compile(rf"{_APP}\.?(?: ?<http\S+>)?")

# Only letters end like this.
_FORMAL = _any(
    "(?:with )?(?:(?:kind(?:est)?|best|warm(?:est)?|many) )?regards|best wishes",
    "thanks? (?:you )?(?:and|&) (?:best |kind )?regards",
    "(?:yours )?(?:sincerely|faithfully)|sincerely yours|yours truly|respectfully",
    "mit (?:freundlichen|besten) grü(?:ß|ss)en|mit freundlichem gru(?:ß|ss)|mfg",
    "(?:viele|beste|liebe|freundliche|schöne|herzliche) grü(?:ß|ss)e",
    "(?:bien )?cordialement|bien à vous|(?:sincères|meilleures) salutations",
    "atentamente|saludos(?: cordiales)?|un (?:cordial )?saludo|(?:cordiali|distinti) saluti",
    "atenciosamente|(?:com os melhores )?cumprimentos|(?:met )?vriendelijke groet(?:en)?",
    "z poważaniem|pozdrawiam|med vänliga? hälsning(?:ar)?|med ven+lig hilsen|saygılarımla",
    "с уважением|सादर|भवदीय|此致|敬具",
)
# Reviews say these too, so they count only above a name.
_CASUAL = _any(
    "(?:many )?thanks(?: again| in advance)?|thank you|cheers|all the best|best(?=,)",
    "danke|vielen dank|gru(?:ß|ss)|grü(?:ß|ss)e|lg|vg|merci|gracias|grazie|saluti|obrigad[oa]",
    "groet(?:en|jes)|bedankt|спасибо|धन्यवाद",
)
FORMAL_CLOSING = re.compile(rf"{_FORMAL}(?:[,.!]?$|, (?=\w))")
CASUAL_CLOSING = re.compile(rf"{_CASUAL}[,.!]?$")
GREETING = re.compile(
    r"(?:dear|hi|hello|hallo|sehr geehrte|bonjour|hola|gentile|olá|beste)\b[^.!?]{0,30},$"
    r"|thanks? (?:you )?for (?:contacting|reaching out|getting in touch)"
)
POSTSCRIPT = re.compile(r"p\.? ?(?:p\.? ?)?[sd]\b")

_DISCLAIMER = _any(
    "confidentiality (?:notice|note|statement)|(?:legal )?disclaimer|(?:important )?notice",
    "this (?:e-?mail|message|communication|transmission)|the (?:information|contents?) ",
    "if you (?:are not the|have received this)|diese (?:e-?mail|nachricht)",
    "ce (?:message|courriel|mail)|cet e-?mail|est[ea] (?:mensaje|correo|e-?mail|mensagem)",
    "quest[oa] (?:messaggio|e-?mail)|le informazioni|dit (?:bericht|e-?mail)|de informatie",
)
DISCLAIMER = re.compile(rf"[*_ ]{{0,4}}{_DISCLAIMER}")
# A disclaimer has two of these three.
LEGAL_TERMS = [
    re.compile("confiden[tcz]i[ae]l|privileged|vertraulich|riservat|vertrouwelijk"),
    re.compile(
        "(?:intended|named) (?:recipient|solely|only)|addressee"
        "|to whom (?:it is|they are) addressed|adressat|empfänger|destinat[aá]i?r|geadresseerde"
    ),
    re.compile(
        "(?:notify|inform|contact) the sender|received (?:this|it).{0,20} in error|prohibited"
        "|irrtümlich|par erreur|por error|por engano|per errore|abusievelijk"
    ),
]
FIRST_PERSON = re.compile(r"\b(?:i(?= (?:am|have|was|had|did|do)\b|['’]m)|my|ich|je|j['’]ai)\b")

# Words that make a short line a remark, and not a name or a job title.
REMARK = re.compile(
    r"\b(?:i|it|is|are|was|not|no|never|nothing|still|very|too|you|your|my|this|but|please|again"
    r"|help|fix|refund|cancel|urgent|broken|bad|worst|terrible|awful|useless|avoid|scam|good|great"
    r"|disappoint\w*|rubbish|poor|rude|slow|unacceptable|ridiculous|horrible|excellent|nice|love"
    r"|late|wrong|missing|damaged|error|fail\w*|crash\w*|works?|waiting|stars?|order|edit|update"
    r"|nicht|nichts|kein\w*|kaputt|pas|rien|nada|nunca|non|niente|não|niet)\b"
)

# How a line starts if it can be folded with no colon anywhere in the text.
OPENING = re.compile(
    rf"\n[^\S\n]*+(?:[-_=*#>~<\[]|{_APP}|{_FORMAL}|{_CASUAL}|{_DISCLAIMER}|{_REPLY_MARKER})"
)

FORWARD = re.compile("forwarded|weitergeleitet|transféré|reenviado|inoltrato|encaminhada")
COVER_NOTE = re.compile(
    r"\b(?:fyi|fwd?|forward(?:ing|ed)|see below|from a customer|z\.? ?k|zur (?:info|kenntnis)"
    r"|siehe unten|pour info|ci-dessous|para tu información)\b"
)

_TIME = r"(?:\W{0,2}[\d:./ -]{4,20}(?:[ap]m)?\W{1,3})?"
_NAME = r"(?: ?[(\[]?[\w.]{1,20}(?: \w{1,20})?[)\]]?)?"
CUSTOMER_TURN = re.compile(
    rf"{_TIME}(?:customer|visitor|user|client|guest|kund(?:e|in)|besucher"
    rf"|cliente|visiteur)\b{_NAME} ?: "
)
COMPANY_TURN = re.compile(
    rf"{_TIME}(?:(?:agent|support|(?:chat)?bot|operator|advis[eo]r|assistant|system|mitarbeiter"
    rf"|berater|agente|conseiller)\b{_NAME} ?: |.{{0,40}} (?:joined|left) the chat\W*$)"
)
