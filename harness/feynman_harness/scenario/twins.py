"""A request's twin: the same request under another key. Which field is the key shows only by trying."""

import re
import string
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice

from feynman_harness.masking import is_secret_name
from feynman_harness.scenario.case import CREDENTIAL, Case
from feynman_harness.scenario.fields import Field, fields_of, rewrite
from feynman_harness.target.placeholders import names_in
from feynman_harness.values import UUID, id_subject, instant

MOST_FIELDS = 7
LIKELY_KEYS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"idempoten|dedup|nonce",
        r"^key$|(request|event|message|delivery|webhook|transaction|client|external)[-_]?id$",
        r"^(uu)?id$|key$",
        r"ref(erence)?$|slug$|code$|sku$|number$",
        r"name$|e-?mail$|handle$|login$|title$",
    )
]
KEY_HEADER = re.compile(r"idempoten|dedup|nonce|[-_](key|id|delivery)$")
# Each character moves on within its own run, so digits stay digits and hexadecimal stays hexadecimal.
RUNS = ("0", "123456789", "abcdef", "ABCDEF", string.ascii_lowercase[6:], string.ascii_uppercase[6:])
NEXT = str.maketrans("".join(RUNS), "".join(run[1:] + run[0] for run in RUNS))


def candidates(case: Case) -> Iterator[tuple[str, Case]]:
    """Each twin with the name of the field that differs, likeliest key first; last, all text at once."""
    changeable = [field for field in dict.fromkeys(fields_of(case)) if _may_be_key(field, case)]
    by_name: dict[str, list[Field]] = defaultdict(list)
    for field in sorted(changeable, key=_order):
        by_name[field.within + field.name].append(field)
    for name, fields in islice(by_name.items(), MOST_FIELDS):
        yield name, _twin(case, fields)
    texts = [field for field in changeable if isinstance(field.value, str)]
    if len(texts) > 1:
        yield "every text field", _twin(case, texts)


def _twin(case: Case, changed: Collection[Field]) -> Case:
    return rewrite(case, lambda field: _another(field.value) if field in changed else field.value)


def _may_be_key(field: Field, case: Case) -> bool:
    text = str(field.value)
    if not text or field.place == "key" or CREDENTIAL.search(field.name) or instant(text) or "://" in text:
        return False
    if is_secret_name(field.name) or text in case.carried or names_in(text) & case.placeholders.keys():
        return False
    if field.place == "header":
        return bool(KEY_HEADER.search(field.name))
    if field.place == "path":
        return bool(re.search(r"\d", text)) and not re.fullmatch(r"v?[\d.]*\.\d+|v\d+", text)
    is_named_as_key = _rank(field) <= len(LIKELY_KEYS)
    return is_named_as_key or (isinstance(field.value, str) and bool(field.name))


def _order(field: Field) -> tuple[bool, int, int]:
    """Those named like keys first, and of those the outer ones: a tag's `key` is not the request's."""
    rank = _rank(field)
    return rank > len(LIKELY_KEYS), field.within.count("."), rank


def _rank(field: Field) -> int:
    for rank, pattern in enumerate(LIKELY_KEYS):
        if pattern.search(field.name):
            return rank
    return len(LIKELY_KEYS) + (id_subject(field.name) is None)


def _another(value: str | int) -> str | int:
    """A value of the same form and, where it can be, of the same length."""
    if isinstance(value, int):
        return value + 1
    # The domain of an address may be checked, and so may the digits that give a UUID's version.
    end = value.index("@") if "@" in value else 8 if re.fullmatch(UUID, value) else len(value)
    head = value[:end]
    last = re.search(r"[0-9A-Za-z](?=[^0-9A-Za-z]*$)", head)
    if not last:
        return f"{head}2{value[end:]}"
    character = "1" if last[0] == "0" else last[0].translate(NEXT)
    return value[: last.start()] + character + value[last.end() :]
