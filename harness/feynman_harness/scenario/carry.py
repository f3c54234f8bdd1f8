"""Values that an answer gave, put into later requests in place of the recorded ones."""

import base64
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from urllib.parse import quote, unquote

from feynman_harness.scenario.case import CREDENTIAL, Case, Response
from feynman_harness.scenario.embedded import LONGEST_TEXT, from_base64, looks_generated
from feynman_harness.scenario.fields import Field, rewrite
from feynman_harness.scenario.keys import is_small_number, keys_to_ask, text_key
from feynman_harness.scenario.offers import offers
from feynman_harness.store import Table
from feynman_harness.values import UUID

# From coarse to fine: an id is looked for whole before it is taken for several words.
PIECES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"[\w.~+/%-]{6,}=*",
        r"[\w.%-]{6,}",
        r"[\w-]{6,}",
        rf"{UUID}|(?:(?!{UUID})\w){{6,}}",
        r"[A-Za-z0-9]{6,}",
    )
]
# `/orders/3`, `Order:3`, `orderId=3` and `closeTask(id: "3")`.
NUMBER_IN_TEXT = re.compile(
    r"""(?<!\w)(?:(?P<call>\w++)\(\s*)?(?P<name>[A-Za-z]\w*+)(?P<sign>/|["']?\s?[:=]\s?["']?|>)"""
    r"(?P<number>\d{1,9})(?![\w-]|\.\d)"
)
PAGING = re.compile(r"page|cursor|next|continuation|sync", re.IGNORECASE)
# These describe the client or the body, and hold nothing that an answer gave.
PLAIN_HEADER = re.compile(r"accept.*|content-.*|user-agent|sec-.*|cache-control|priority|origin")
UNKNOWN_CREDENTIAL = "replaced"
MOST_ENCODINGS = 3

Lookup = Callable[[str], str | None]


class Carrier:
    """This run's own value for each recorded one."""

    def __init__(self, base: "Carrier | None" = None) -> None:
        self._values: Table = Table(base._values if base else None)

    def learn(self, case: Case, recorded: Response, actual: Response) -> None:
        for key, own, replaces in offers(case, recorded, actual):
            if replaces or self._values.get(key) is None:
                self._values.put(key, own)
        self._values.keep()

    def own(self, recorded: str) -> str | None:
        return self._values.get(text_key(recorded))

    def carry(self, case: Case) -> Case:
        return carry(case, self._values.get)


def carry(case: Case, lookup: Lookup) -> Case:
    """The case as this run must send it. Of its credentials, only those that this run issued remain."""
    substitution = Substitution(lookup, case.subject)

    def change(field: Field) -> str | int:
        own = substitution.field(field)
        if own is None and field.place == "query" and _is_recorded_credential(field, case):
            return UNKNOWN_CREDENTIAL
        if own is None:
            return field.value
        return int(own) if isinstance(field.value, int) and re.fullmatch(r"[0-9]{1,30}", own) else own

    issued = {}
    for name, value in case.credentials.items():
        scheme, space, secret = value.rpartition(" ")
        if name != "cookie" and (own := lookup(text_key(secret)) or _issued_basic(secret, lookup)):
            issued[name] = scheme + space + own
    return replace(rewrite(case, change), credentials=issued)


def _issued_basic(secret: str, lookup: Lookup) -> str | None:
    """HTTP Basic credentials whose secret half this run issued, as with a client's id and secret."""
    user, colon, password = (from_base64(secret) or "").partition(":")
    own_user, own_password = (lookup(text_key(half)) if half else None for half in (user, password))
    if not colon or not (own_password if password else own_user):
        return None
    return base64.b64encode(f"{own_user or user}:{own_password or ''}".encode()).decode()


def _is_recorded_credential(field: Field, case: Case) -> bool:
    is_credential = CREDENTIAL.search(field.name) and not PAGING.search(field.name)
    return bool(is_credential) and field.value not in case.stand_ins


class Substitution:
    """Each method returns the text with this run's values in it, or None if it holds no value that is known."""

    def __init__(self, lookup: Lookup, subject: str, depth: int = 0) -> None:
        self._lookup = lookup
        self._subject = subject
        self._depth = depth

    def field(self, field: Field) -> str | None:
        text = str(field.value)
        if field.place == "header" and PLAIN_HEADER.fullmatch(field.name):
            return None
        if is_small_number(text):
            name = "version" if field.name == "if-match" else field.name
            around = field.within.rstrip(".").rpartition(".")[2]
            keys = keys_to_ask(text, name, self._subject, is_in_path=field.place == "path")
            if around and name.lower() == "id":  # `{"order": {"id": 3}}`
                keys = keys_to_ask(text, around, "") + keys
            return self._first(keys)
        if field.place == "key" and not looks_generated(text):
            return None
        return self._text(text)

    def _text(self, text: str) -> str | None:
        if (own := self._lookup(text_key(text))) is not None or len(text) > LONGEST_TEXT:
            return own
        known: list[str] = []
        # The numbers first, since those in a value of this run need no change.
        numbered = NUMBER_IN_TEXT.sub(lambda match: self._number(match, known), text)
        changed = self._pieces(numbered, 0, known)
        return changed if known else None

    def _pieces(self, text: str, level: int, known: list[str]) -> str:
        def piece(match: re.Match[str]) -> str:
            own = self._lookup(text_key(match[0])) if looks_generated(match[0]) else None
            own = own or self._encoded(match[0])
            if own is not None:
                known.append(own)
                return own
            return self._pieces(match[0], level + 1, known) if level + 1 < len(PIECES) else match[0]

        return PIECES[level].sub(piece, text)

    def _encoded(self, text: str) -> str | None:
        if self._depth == MOST_ENCODINGS:
            return None
        inner = Substitution(self._lookup, self._subject, self._depth + 1)
        if (decoded := unquote(text)) != text:
            own = inner._text(decoded)
            return text if own == decoded else own and quote(own, safe="/" * ("/" in text))
        if (plain := from_base64(text)) is None or (own := inner._text(plain)) is None:
            return None
        encode = base64.urlsafe_b64encode if re.search("[_-]", text) else base64.b64encode
        encoded = encode(own.encode(errors="replace")).decode()
        return encoded.rstrip("=") if len(text) % 4 else encoded

    def _number(self, match: re.Match[str], known: list[str]) -> str:
        own = self._first(keys_to_ask(match["number"], match["name"], match["call"] or self._subject))
        if own is None:
            return match[0]
        known.append(own)
        return match[0].removesuffix(match["number"]) + own

    def _first(self, keys: Iterable[str]) -> str | None:
        return next(filter(None, map(self._lookup, keys)), None)
