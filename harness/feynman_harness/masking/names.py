"""Telling from the words in a name whether a field, column, header or variable holds a secret."""

import re
from functools import lru_cache

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These count inside a word too, as in `PGPASSWORD` and `csrfmiddlewaretoken`.
SECRET_STEM = re.compile(
    r"passw(or)?d|passphrase|passcode|(secret|token|credential|cookie|sessid)s?$"
    r"|(api|access|private|secret)key"
)
SECRET_WORD = re.compile(
    r"pwd|pw|authorization|bearer|jwt|[th]?otp|csrf|xsrf|cv[vc]|ssn|iban|signature|hmac|mnemonic"
)
SECRET_ENDING = re.compile(
    r"(^| )(pass|pin|sig|salt|auth|authentication|(pass|pin) (code|hash|number)|credit card"
    r"|(card|cc|account|passport|social security) (number|num|no)"
    r"|(api|access|private|secret|signing|encryption|license|auth|master|session|subscription) keys?( \w+)?"
    r"|(auth|access|backup|confirmation|invite|login|mfa|recovery|reset|security|sms|verification) codes?"
    r"|(mfa|factor|wallet) seed|seed phrase)$"
)
# `token_type` and `password_changed_at` describe a secret, and `api_key_id` only points at one.
DESCRIPTION = re.compile(
    r"id|ids|at|on|in|type|kind|name|count|length|size|limit|ttl|age|expires|expiry|seconds|version|status"
    r"|state|enabled|required|algorithm|alg|method|scope|scopes|url|uri|endpoint|file|path|header|error|usage"
)
ORDINARY = re.compile(r"idempotency|(page|continuation) token")
# A `session_id` or a `stripe_key` may be a credential or an ordinary id, so the value decides.
DOUBTFUL_SESSION = re.compile(r"(^| )(sid|j?sessionid|session( id)?)$")
DOUBTFUL_KEY = re.compile(r"(?<!primary)(?<!foreign)(?<!dedupe)(?<!dedup)(?<!event)(?<!cache) key$")
LONG_VALUE = re.compile(r"\S{16,}")
GENERATED_KEY = re.compile(r"(?![\da-f]{8}-)(?=.*\d)(?=.*[a-z])[\w+/=-]{24,}", re.IGNORECASE)


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """True for `password1`, `X-Api-Key` and `users.totp_seed`. False for `idempotency_key` and `token_type`."""
    phrase = words_of(name)
    words = phrase.split()
    if not words or DESCRIPTION.fullmatch(words[-1]) or ORDINARY.search(phrase):
        return False
    return bool(SECRET_ENDING.search(phrase)) or any(
        SECRET_WORD.fullmatch(word) or SECRET_STEM.search(word) for word in words
    )


@lru_cache(maxsize=4096)
def may_hold_secret(name: str) -> bool:
    phrase = words_of(name)
    return is_secret_name(name) or bool(DOUBTFUL_SESSION.search(phrase) or DOUBTFUL_KEY.search(phrase))


def holds_secret(name: str, value: str) -> bool:
    """Like `is_secret_name`, but the value settles the names that leave doubt."""
    phrase = words_of(name)
    if is_secret_name(name):
        return not ("tokens" in phrase.split() and value.isdigit())  # a model's usage
    if DOUBTFUL_SESSION.search(phrase):
        return bool(LONG_VALUE.fullmatch(value))
    return bool(
        DOUBTFUL_KEY.search(phrase) and not ORDINARY.search(phrase) and GENERATED_KEY.fullmatch(value)
    )


def describes_secret(name: str) -> bool:
    """True for the members that stay readable inside a secret object, such as its `id` and `expires_at`."""
    return bool(DESCRIPTION.fullmatch(words_of(name).rpartition(" ")[2]))


@lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    """The last part of a dotted name, in lower-case words: `body.newPassword2` gives `new password`."""
    return " ".join(WORD.findall(name.rpartition(".")[2])).lower()
