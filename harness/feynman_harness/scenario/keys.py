"""The keys under which a value that an answer gave is found again.

A text stands for itself. A small number does not: order 3, user 3 and a quantity of 3 are different things. So
its key is made of the number and of what it identifies.
"""

from feynman_harness.values import id_subject, is_plural, noun, words_of

COUNTERS = {"version", "revision", "rev", "generation", "etag", "number", "no", "seq", "code", "otp", "pin"}
OWN_ID = ("id", "ids", "pk", "iid", "nid", "uid")
PEOPLE = {"owner", "author", "assignee", "reviewer", "creator", "sender", "recipient", "member", "follower"}
RARE_FROM = 100
"""A number this large is seldom two things' id by chance."""
ANYTHING, UNNAMED = "*", "?"


def text_key(text: str) -> str:
    return f":{text}"


def is_small_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 10


def is_counter(name: str) -> bool:
    """Whether a number under this name is sent back under the same name, as a row's version is."""
    return _last_word(name) in COUNTERS


def created_key(number: str) -> str:
    """The key of whatever was last made with this id."""
    return f"{ANYTHING}:{number}"


def keys_of_number(number: str, name: str, subject: str, is_new: bool) -> list[str]:
    """The keys for a number that an answer gives under `name`, in an object or a route about `subject`."""
    keys = [f"#{_last_word(name)}:{number}"] if is_counter(name) else []
    named = "" if name.lower() in (*OWN_ID, "number") else id_subject(name)
    if named is None:
        return keys
    keys += [f"{word}:{number}" for word in _nouns(name if named else subject)]
    if is_new and not named:
        keys.append(created_key(number))
        if not is_plural(subject):  # `POST /submit` does not say what it made
            keys.append(f"{UNNAMED}:{number}")
    return keys


def keys_to_ask(number: str, name: str, subject: str, *, is_in_path: bool = False) -> list[str]:
    """The keys, best first, for a number that a request sends under `name`, to a route about `subject`."""
    if is_counter(name) and not is_in_path:
        return [f"#{_last_word(name)}:{number}"]
    is_own = name.lower() in OWN_ID or words_of(name)[:1] == ["parent"]
    nouns = _nouns(subject if is_own else name)
    if _last_word(name) in PEOPLE:
        nouns.append(noun("user"))
    keys = [f"{word}:{number}" for word in nouns]
    if is_in_path and noun(name) == noun("version"):
        keys.append(f"#version:{number}")
    if is_in_path or is_own or id_subject(name) is not None:
        keys.append(f"{UNNAMED}:{number}")
        says_nothing = not is_plural(name) if is_in_path else is_own
        if says_nothing or int(number) >= RARE_FROM:
            keys.append(created_key(number))
    return keys


def _nouns(name: str) -> list[str]:
    """`parentOrderId` may be about a parent order, or about any order."""
    words = _words(name)
    return list(dict.fromkeys([noun("".join(words)), noun(words[-1])])) if words else []


def _words(name: str) -> list[str]:
    return [word for word in words_of(name) if word not in OWN_ID]


def _last_word(name: str) -> str:
    return (_words(name) or [""])[-1]
