"""The gate that every result passes on its way out: to another process, a file or the terminal."""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

from feynman_harness.masking import Secrets, untagged
from feynman_harness.report.record import Record
from feynman_harness.report.text import printable, shorten

R = TypeVar("R", bound=Record)

LONGEST_TEXT = 20_000
# A replay needs these exactly as they are, or their author wrote them for the report's reader.
VERBATIM = frozenset(
    {"id", "clause", "item", "finding", "focus", "replay", "accept", "target_file", "variant", "arguments"}
    | {"says", "advice", "owner", "waived", "target", "commit", "contract_hash"}
)


def masked(record: R, secrets: Secrets) -> R:
    """A copy with no secret in it. It is read twice, so a secret is masked also where it came unnamed first."""
    _map_texts(record, secrets.mask)
    return _map_texts(record, lambda text: printable(secrets.mask(text)))


def fit_to_show(record: R, secrets: Secrets) -> R:
    """Masked, and only then cut to a length that a person can read."""
    return _map_texts(masked(record, secrets), lambda text: shorten(text, LONGEST_TEXT))


def _map_texts(record: R, change: Callable[[str], Any]) -> R:
    change = cache(change)

    def visit(value: Any) -> Any:
        if isinstance(value, Record):
            texts = {name: visit(getattr(value, name)) for name in _free_fields(type(value))}
            if isinstance(cause := texts.get("cause"), str):
                texts["cause"] = untagged(cause)  # it must be the same in the next run
            return value.model_copy(update=texts)
        if isinstance(value, list | tuple):
            return type(value)(map(visit, value))
        if isinstance(value, dict):
            return {visit(key): visit(item) for key, item in value.items()}
        return change(value) if isinstance(value, str) else value

    changed: R = visit(record)
    return changed


@cache
def _free_fields(model: type[Record]) -> list[str]:
    """A status stays `failed` even if that is somebody's password."""

    def is_choice(annotation: Any) -> bool:
        return get_origin(annotation) is Literal or any(map(is_choice, get_args(annotation)))

    fields = model.model_fields
    return [name for name in fields if name not in VERBATIM and not is_choice(fields[name].annotation)]
