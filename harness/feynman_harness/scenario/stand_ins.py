"""Made-up values that take the place of secrets in a recording, and the way back to the real ones.

A stand-in has its secret's form, so a password that the traffic itself sets works as it is. A secret that the
service knows beforehand must be put back. It is found in the target's own files, or in a private file outside
the project.
"""

import base64
import hashlib
import json
import os
import re
import string
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from feynman_harness.errors import UsageError
from feynman_harness.masking import Secrets, is_secret_name
from feynman_harness.masking.scanning import passes_luhn
from feynman_harness.scenario.case import Case
from feynman_harness.scenario.embedded import from_base64
from feynman_harness.scenario.fields import Field, rewrite
from feynman_harness.target.spec import Target
from feynman_harness.values import UUID

VARIABLE = "FEYNMAN_TRAFFIC_SECRETS"
SHORTEST_UNIQUE = 6
"""A shorter stand-in could be part of any text, so it counts only as a whole secret field."""
ALPHABETS = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
HEXADECIMAL = (string.digits, "abcdef", "ABCDEF")
ATOM = re.compile(r"(?P<escape>%[0-7][0-9A-Fa-f]|&(?:#\d+|#x\w\w|amp|quot);|\\u00[0-7]\w|\\[nr])|[^\W_]")
ADDRESS = re.compile(r"([\w.%+-]+)(@|%40)[\w.-]+\.[A-Za-z]+")
LITERAL = re.compile(r"""(?='([^'\n]+)')|(?="([^"\n]+)")|(?<![\w@.+/-])([\w@.+/-]+)""")
PUBLIC_KEY = ""
"""For a secret that is in the target's files: anyone who has those can work out its stand-in."""


def stand_in(secret: str, key: str) -> str:
    """A value with the secret's length, punctuation and sorts of characters, which the key and secret decide.

    Escapes stay as they are, so a secret's URL-encoded form gets the URL-encoded form of its stand-in.
    """
    address = ADDRESS.fullmatch(secret)
    text, letters = address[1] if address else secret, essence(secret)
    noise = iter(hashlib.shake_256(f"{key}\0{letters}".encode()).digest(len(text)))
    alphabets = HEXADECIMAL if re.fullmatch(r"[0-9a-fA-F]{16,}", letters) else ALPHABETS

    def drawn(atom: re.Match[str]) -> str:
        if atom["escape"]:
            return atom[0]
        alphabet = next((one for one in alphabets if atom[0] in one), string.ascii_lowercase)
        return alphabet[next(noise) % len(alphabet)]

    made = ATOM.sub(drawn, text)
    if address:
        return f"{made}{address[2]}example.com"
    if re.fullmatch(UUID, secret):  # its version and variant
        return made[:14] + secret[14] + made[15:19] + secret[19] + made[20:]
    if re.fullmatch(r"[0-9][0-9 -]{11,}[0-9]", secret) and passes_luhn(secret):
        return next(filter(passes_luhn, (secret[0] + made[1:-1] + digit for digit in string.digits)))
    # A number must keep its length when it is written as one.
    return "1" + made[1:] if made.isdigit() and made[0] == "0" else made


def essence(secret: str) -> str:
    """Its letters and digits, which are the same however its punctuation is escaped."""
    return "".join(atom[0] for atom in ATOM.finditer(secret) if not atom["escape"])


def literals_of(target: Target) -> set[str]:
    """The words and quoted texts of the target file and its seeds, which are committed with the traffic."""
    seeds = {seed for variant in (None, *target.variants) for seed in target.service_for(variant).seed}
    files = [target.path, *(target.folder / seed for seed in seeds)]
    texts = (file.read_text(encoding="utf-8", errors="replace") for file in files)
    return {"".join(groups) for text in texts for groups in LITERAL.findall(text)}


def private_file(traffic: Path) -> Path:
    name = hashlib.sha256(os.fsencode(traffic.resolve())).hexdigest()[:16]
    return _private_folder() / f"{name}.json"


def read_private(text: str, source: object) -> dict[str, str]:
    with suppress(ValueError):
        originals = json.loads(text)
        if isinstance(originals, dict) and all(isinstance(value, str) for value in originals.values()):
            return originals
    raise UsageError(f"{source} must hold the JSON object of secrets that `feynman record` wrote.")


def _private_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "feynman/traffic-secrets"


class Originals:
    """Puts the real secrets back into recorded requests. One that it cannot find stays a stand-in."""

    def __init__(self, target: Target, secrets: Secrets) -> None:
        self._target = target
        self._secrets = secrets
        self._found: dict[str, str] = {}

    def restore(self, recorded: Case, sent: Case) -> Case:
        """`sent` is `recorded` after carrying, which has left out every credential that was not issued."""
        if not recorded.stand_ins:
            return sent
        originals = {made: self._original(made) for made in recorded.stand_ins}
        unique = sorted((made for made in originals if len(made) >= SHORTEST_UNIQUE), key=len, reverse=True)
        pattern = re.compile("|".join(map(re.escape, unique)) or "(?!)")

        def text(value: str, is_secret: bool = True) -> str:
            if is_secret and value in originals:
                return originals[value]
            return pattern.sub(lambda match: originals[match[0]], value)

        def field(field: Field) -> str | int:
            value = text(str(field.value), is_secret_name(field.name))
            return int(value) if isinstance(field.value, int) and re.fullmatch(r"-?\d+", value) else value

        credentials = {}
        for name, value in recorded.credentials.items():
            scheme, space, secret = value.rpartition(" ")
            halves = (from_base64(secret) or "").split(":", 1) if scheme.lower() == "basic" else []
            if any(half in originals for half in halves):
                credentials[name] = "Basic " + base64.b64encode(":".join(map(text, halves)).encode()).decode()
            elif name != "cookie" and (secret in originals or pattern.search(value)):
                credentials[name] = text(scheme + space) + text(secret)
        user = sent.user and text(sent.user, False)
        return replace(rewrite(sent, field), credentials=credentials | sent.credentials, user=user)

    def _original(self, made: str) -> str:
        if made not in self._found:
            like = (word for word in self._literals if len(word) == len(made) or "@" in word)
            committed = (word for word in like if stand_in(word, PUBLIC_KEY) == made)
            self._found[made] = self._secrets.add(self._private.get(made) or next(committed, made))
        return self._found[made]

    @cached_property
    def _literals(self) -> list[str]:
        return sorted(literals_of(self._target))

    @cached_property
    def _private(self) -> dict[str, str]:
        if text := os.environ.get(VARIABLE, "").strip():
            return read_private(text, VARIABLE)
        # All of them, since a recording may have been moved or renamed. The newest wins.
        originals: dict[str, str] = {}
        for file in sorted(_private_folder().glob("*.json"), key=lambda file: file.stat().st_mtime):
            originals |= read_private(file.read_text(encoding="utf-8", errors="replace"), file)
        return originals
