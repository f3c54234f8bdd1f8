"""Finding secrets in text that nobody has named to us: by their shape, or by the name that stands before them."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from feynman_harness.masking.names import describes_secret, holds_secret, may_hold_secret, words_of

Span = tuple[int, int]

URL_PASSWORD = re.compile(r"://[^\s/:@]{0,200}:([^\s/?#\"']{1,200})@")
# The group of each pattern is the secret. Each starts only where a word starts, which keeps the scan linear.
SHAPES = [
    URL_PASSWORD,
    re.compile(r"(?<![\w-])(eyJ[\w-]{5,}\.[\w-]{5,}(?:\.[\w-]*)*)", re.ASCII),
    re.compile(
        r"(?<![\w-])((?:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|AIza"
        r"|ya29\.|shp(?:at|ss)_)[\w-]{12,}|(?:npm|hf)_[A-Za-z\d]{30,}|SG\.[\w-]{16,}\.[\w-]{16,}"
        r"|A[KS]IA[A-Z\d]{16})",
        re.ASCII,
    ),
    re.compile(
        r"((?:\$(?:2[abxy]|argon2id?|scrypt|[56y])|\bpbkdf2_sha\d+|SCRAM-SHA-256)\$[\w$./+=,:-]{16,})"
    ),
    re.compile(r"PRIVATE KEY-----((?:[\w+/=\s\\:,]|-(?!-)){16,})", re.ASCII),
    re.compile(r"\b[Bb]earer (?=[A-Za-z]*[\d_~+/=-])([\w.~+/=-]{8,})", re.ASCII),
    re.compile(r"\bBasic (?=[A-Za-z]*[\d+/=])([A-Za-z\d+/]{12,}={0,2})"),
    re.compile(r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{16,})", re.ASCII),
    re.compile(  # an email address, also percent-encoded or after an escaped line break
        r"(?:(?<=\\[nrt])|(?<![\w.%+\\-])(?<!://))([\w.%+-]{1,64}(?:@|%40)(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24})"
        r"(?![A-Za-z\d-])"
    ),
]
CARD = re.compile(
    r"(?<![\w.-])(?<![iI]d\": )(?:(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d\d([ -]?)\d{4}\1\d{4}\1\d{4}"
    r"|3[04678]\d\d([ -]?)\d{6}\2\d{4,5}|62\d{15,17})(?![\w-])",
    re.ASCII,
)
QUOTE = r"""\\{0,7}["']"""
NAME = re.compile(
    rf"""(?<![\w.%\[\]-])(?P<name>[\w.%\[\]-]{{1,80}}+)
    (?: (?P<quoted>{QUOTE})?[ ]{{0,2}}(?P<sign>=>|:(?!:)|=(?!=))(?P<gap>[ \t]{{0,20}})   # JSON, forms, headers, logs
      | (?P<field>{QUOTE}(?:\ value=|,\ ?{QUOTE}value{QUOTE}:\ ?))                # HTML inputs, name-value lists
      | (?P<line>"(?:\r?\n|\\r\\n){{2}}|>(?=[^<\n]{{0,4096}}+</))                           # multipart forms, XML
      | (?P<key>\)=\()                                                           # PostgreSQL's `Key (a)=(b)`
      | (?P<option>\ )(?<=(?i:password)\ ) )                                     # `--password x`, `PASSWORD 'x'`
    """,
    re.VERBOSE | re.ASCII,
)
STRING = re.compile(r"""b?(\\{0,7}["'])((?:(?!\1)(?:\\.|[^\n]))*+)(?:\1|$)""", re.MULTILINE)
COLLECTION = re.compile(r"""[\[{]((?:"[^"\n]{0,4096}"|'[^'\n]{0,4096}'|[^\]}]){0,500}+)""")
# A key whose value is no string is matched too, or its closing quote would be taken for an opening one.
MEMBER = re.compile(
    rf"""{QUOTE}[\w-]{{1,80}}+{QUOTE}:(?! ?{QUOTE})|(?:([\w-]{{1,80}}+)(?:{QUOTE})?: ?)?({QUOTE})([^"'\n]*?)\2(?!:)"""
)
PARAMETER_VALUE = re.compile(r"""[^\s&"'<>\\]{1,4096}""")
BARE_VALUE = re.compile(r"""[^\s&"'<>\\,;)}]{1,4096}""")
REST_OF_LINE = re.compile(r"""(?:(?!\\[rn])[^\r\n"'<]){1,8192}""")
KEY_VALUE = re.compile(r"[^)\n]{1,4096}")
SCHEME = re.compile(r"(?:bearer|basic|token|digest|apikey) +", re.IGNORECASE)
COOKIE = re.compile(r"(?:^|[;,] ?)(?!(?:path|domain|expires|max-age|samesite)=)[^\s;,=]+=([^\s;,]+)", re.I)
# What stands where a secret would, in SQL, in source code and in messages about one.
STAND_IN = re.compile(
    r"\?(::\w+)?|\$\d+(::\w+)?|%s|%\(\w*(\)s)?|\$?\{[\w.]*\}?|(?-i:\$[A-Z_]+)|<\w+>|\*+|\.\.\.|…|excluded\.\w+|null|none|nil|true|false"
    r"|undefined|default|required|missing|invalid|expired|str|string|bearer",
    re.IGNORECASE,
)
CODE = re.compile(r"[A-Za-z_][\w.]*[(\[].*")
ATTRIBUTE = re.compile(r"[a-z_]+(\.[a-z_]+)+")
ERROR_CODE = re.compile(r"[a-z]+(_[a-z]+)+", re.IGNORECASE)


def secret_spans(text: str) -> Iterator[Span]:
    for shape in SHAPES:
        yield from (match.span(1) for match in shape.finditer(text) if not STAND_IN.fullmatch(match[1]))
    yield from (match.span() for match in CARD.finditer(text) if passes_luhn(match[0]))
    yield from named_spans(text)


def named_spans(text: str) -> Iterator[Span]:
    done = 0
    for label in NAME.finditer(text):
        if label.start() >= done:  # what looks like a name inside a secret is part of it
            for span in _secrets_after(text, label):
                done = span[1]
                yield span


def spans_of_value(name: str, value: str) -> Iterator[Span]:
    """The secret parts of a value whose name is known. `Bearer` and a cookie's name and attributes are none."""
    return _secret_parts(value, name, (0, len(value)))


def _secrets_after(text: str, label: re.Match[str]) -> Iterator[Span]:
    name = unquote(label["name"])
    if _is_secret_parameter(text, label):
        yield from _secret_parts(text, "secret", _span(PARAMETER_VALUE, text, label.end()))
    elif may_hold_secret(name):
        for span in _values_after(text, label, name):
            yield from _secret_parts(text, name, span)


def _secret_parts(text: str, name: str, span: Span) -> Iterator[Span]:
    start, end = span
    value = text[start:end]
    if not value or STAND_IN.fullmatch(value) or not holds_secret(name, value):
        return
    if "cookie" in words_of(name) and (cookies := list(COOKIE.finditer(value))):
        yield from ((start + cookie.start(1), start + cookie.end(1)) for cookie in cookies)
    else:
        yield start + _span(SCHEME, value, 0)[1], end


def _is_secret_parameter(text: str, label: re.Match[str]) -> bool:
    """`key` and `code` are credentials in a URL or a form. Elsewhere they name a row or an error."""
    if label[0].lower() not in ("key=", "code="):
        return False
    start, end = _span(PARAMETER_VALUE, text, label.end())
    before, after = text[label.start() - 1 : label.start()], text[end : end + 1]
    is_whole_form = before in "\n\"'" and after in "\n\"'" and end - start > len("23505")
    is_in_form = before in ("?", "&") or after == "&" or is_whole_form
    return is_in_form and not (label["name"] == "code" and ERROR_CODE.fullmatch(text, start, end))


def _values_after(text: str, label: re.Match[str], name: str) -> Iterator[Span]:
    start = label.end()
    if label["line"] or label["key"]:
        yield _span(KEY_VALUE if label["key"] else REST_OF_LINE, text, start)
    elif string := STRING.match(text, start):
        if not label["option"] or string[1] == "'" or name.startswith("--"):
            yield string.span(2)
    elif label["option"]:
        if name.startswith("--"):
            yield _span(BARE_VALUE, text, start)
    elif label["sign"] == "=" and _is_in_form(text, label):
        yield _span(PARAMETER_VALUE, text, start)
    elif collection := COLLECTION.match(text, start):
        yield from _members(text, label, collection)
    elif (
        label["sign"] == ":" and not label["quoted"] and words_of(name).endswith(("authorization", "cookie"))
    ):
        yield _span(REST_OF_LINE, text, start)
    elif _is_bare_value(text, label, span := _span(BARE_VALUE, text, start)):
        yield span


def _is_in_form(text: str, label: re.Match[str]) -> bool:
    end = _span(PARAMETER_VALUE, text, label.end())[1]
    return text[label.start() - 1 : label.start()] in ("?", "&") or text[end : end + 1] == "&"


def _members(text: str, label: re.Match[str], collection: re.Match[str]) -> Iterator[Span]:
    """The strings of a list or object that stands under a secret's name."""
    if label[0].endswith(":") and not label["quoted"] and collection[0].startswith("["):
        yield collection.span(1)  # Go prints a map of headers with no quotes
        return
    for member in MEMBER.finditer(text, *collection.span(1)):
        if member[2] and not describes_secret(member[1] or ""):
            yield member.span(3)


def _is_bare_value(text: str, label: re.Match[str], span: Span) -> bool:
    """Tells `password: hunter2` from a sentence such as "bad token: it has expired", and from source code."""
    value = text[span[0] : span[1]]
    if CODE.fullmatch(value) or value.rpartition(".")[2] == label["name"].rpartition(".")[2]:
        return False
    if label["sign"] == "=" and not label["gap"]:
        return True
    if label["name"] == "PASS" or ATTRIBUTE.fullmatch(value):  # a verdict, or a line of a traceback
        return False
    is_word = value.rstrip(".").isalpha() and value[1:].islower()
    return not (is_word and text[span[1] : span[1] + 1] == " ") and label["sign"] != "=>"


def _span(pattern: re.Pattern[str], text: str, start: int) -> Span:
    match = pattern.match(text, start)
    return start, match.end() if match else start


def passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
