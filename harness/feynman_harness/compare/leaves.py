"""Whether two unequal strings or numbers are the same but for noise, with ids renamed one to one."""

import re
from decimal import Decimal
from string import digits

from feynman_harness.compare.noise import Noise
from feynman_harness.store import Table
from feynman_harness.target.shadow_spec import Kind
from feynman_harness.values import (
    HTTP_TIME,
    ISO_TIME,
    UUID,
    Instant,
    epoch_instant,
    id_subject,
    instant,
    noun,
)

Number = int | float | Decimal

# Things with punctuation inside, which must not be cut into words. The last two are base64 and bcrypt.
WHOLE = re.compile(
    f"({UUID}|{re.sub(r'[(](?![?])', '(?:', ISO_TIME)}|{HTTP_TIME}"
    r"|(?<![\w+/])[A-Za-z0-9+/]{20,}={1,2}(?!\w)|\$2[aby]\$\d\d\$[./A-Za-z0-9]{53})",
    re.ASCII,
)
WORD = re.compile(r"([\w-]+)", re.ASCII)
PREFIX = re.compile(r"[A-Za-z0-9]{2,}[_-]")
SUFFIX = re.compile(r"[_-][A-Za-z0-9]{2,}$")
PLACEHOLDER = re.compile(r"null|none|nil|nan|undefined|unknown|true|false|[0-]{8,}", re.IGNORECASE)

_is_uuid = re.compile(UUID).fullmatch
_is_integer = re.compile(r"-?[0-9]{1,30}").fullmatch
_looks_random = re.compile(r"[0-9]|^[a-f]{6,}$|.{20}").search

ENOUGH_TO_FIX_A_LENGTH = 20
SHORTEST_ID_OF_DIGITS = 6
A_YEAR = 366 * 86400


class Leaves:
    """While `learning`, what could be noise is noted as noise. Afterwards only that is let through."""

    def __init__(self, noise: Noise, *, learning: bool) -> None:
        self.noise = noise
        self.learning = learning
        self.pairs = Table()
        self.renumbered: dict[str, str] = {}
        """The serial columns whose numbers differ between the sides, each with its table's noun."""

    def text(self, old: str, new: str, place: str) -> Kind | None:
        if not self.learning and (self._is_same_second(old, new, place) or self.pairs.get(old) == new):
            return None
        if (old_time := instant(old)) and (new_time := instant(new)):
            return self._time(old_time, new_time, place)
        if not self.learning and WORD.fullmatch(new) and self.noise.generated.get(old):
            return self._id(old, new, place, is_generated=True)
        tokens = _differing_tokens(old, new)
        if tokens is None:
            return self._opaque(old, new, place)
        # Every token is judged, so that the ids after a real difference are still paired.
        kinds = [self._token(a, b, place, position) for position, a, b in tokens]
        return next(filter(None, kinds), None)

    def number(self, old: Number, new: Number, place: str, name: str) -> Kind | None:
        if type(old) is int and type(new) is int and (subject := id_subject(name)) is not None:
            sources = [source for source, table in self.renumbered.items() if table == subject]
            if sources:
                return None if any(self.serial(source, old) == new for source in sources) else "reference"
            if old == new or self._was_renumbered(old, new):
                return None
            return self._id(f"#{old}", f"#{new}", place)
        if old == new and type(old) is type(new):
            return None
        return self._quantity(old, new, place) and ("value" if old != new else "type")

    def serial(self, source: str, old: int) -> int:
        """The new side's number for the row that has `old` in the serial column `source`."""
        paired = self.pairs.get(f"{source} {old}") if source in self.renumbered else None
        return old if paired is None else int(paired)

    def pair_serial(self, source: str, old: int, new: int) -> None:
        if old != new:
            self.renumbered[source] = noun(source.split(".")[-2])
            self.pairs.put(f"{source} {old}", str(new))

    def _is_same_second(self, old: str, new: str, place: str) -> bool:
        """The commonest noise, settled without parsing: only the fraction of a noisy time differs."""
        return (
            old[19:20] == "."
            and old[:20] == new[:20]
            and old[20:].lstrip(digits) == new[20:].lstrip(digits)
            and (place, "time") in self.noise.places
        )

    def _was_renumbered(self, old: int, new: int) -> bool:
        return old != new and any(self.serial(source, old) == new for source in self.renumbered)

    def _token(self, old: str, new: str, place: str, position: int) -> Kind | None:
        if (old_time := instant(old)) and (new_time := instant(new)):
            return self._time(old_time, new_time, place)
        if not (_is_integer(old) and _is_integer(new)):
            return self._id(old, new, place)
        a, b = int(old), int(new)
        if a == b:
            return "format"
        if self._was_renumbered(a, b):
            return None
        if self.pairs.get(f"#{a}"):
            return self._id(f"#{a}", f"#{b}", place)
        # A short hexadecimal id is now and then all digits, on any of the three sides.
        is_long = min(len(old), len(new)) >= SHORTEST_ID_OF_DIGITS and not epoch_instant(a)
        if is_long if self.learning else self.noise.generated.get(old):
            return self._id(old, new, place)
        return self._quantity(a, b, f"{place} (word {position})")

    def _id(self, old: str, new: str, place: str, *, is_generated: bool = False) -> Kind | None:
        noise = self.noise
        paired = self.pairs.get(old)
        fits = paired == new or (paired is None and self.pairs.get(f"<{new}") is None)
        if self.learning:
            # "pending" against "done" is a race in the service, and must not pass for a pair of ids.
            if not (_looks_random(old) or _looks_random(new) or (place, "id") in noise.places):
                return "value"
            for value in (old,) if fits else (old, new):  # from a small set, two runs often draw the same
                noise.generated.put(value, "yes")
            noise.note(place, "id" if fits else "random", abs(len(old) - len(new)))
        elif not (is_generated or noise.generated.get(old)):
            return "value"
        elif (place, "random") in noise.places:
            return None if self._same_form(old, new, place) and not PLACEHOLDER.fullmatch(new) else "format"
        elif PLACEHOLDER.fullmatch(new):
            return "value"
        elif not fits:
            return "reference"
        if fits and paired is None:
            self.pairs.put(old, new)
            self.pairs.put(f"<{new}", old)
            if not (self.learning or self._same_form(old, new, place)):
                return "format"
        return None

    def _same_form(self, old: str, new: str, place: str) -> bool:
        if len(old) == 36 and _is_uuid(old):
            return bool(_is_uuid(new))
        if old[0] == "#" or len(old) == len(new) or (old + new).isdigit():
            return True
        seen = self.noise.places.get((place, "id")) or self.noise.places.get((place, "random"))
        spread = seen.spread if seen else 0
        is_fixed = seen and not spread and seen.count >= ENOUGH_TO_FIX_A_LENGTH and len(old) > 6
        return abs(len(old) - len(new)) <= (0 if is_fixed else 2 + 2 * spread)

    def _opaque(self, old: str, new: str, place: str) -> Kind | None:
        """Random bytes in an encoding with punctuation, which falls in other places each time."""
        if len(old) != len(new) or len(old) < 20 or not (old + new).isascii() or " " in old + new:
            return "value"
        return self._id(old, new, place)

    def _quantity(self, old: Number, new: Number, place: str) -> Kind | None:
        if (old_time := epoch_instant(old)) and (new_time := epoch_instant(new)):
            return self._time(old_time, new_time, place)
        if self.learning:
            self.noise.note(place, "number").signs.update((old < 0, new < 0))
            return None
        seen = self.noise.places.get((place, "number"))
        return None if seen and (new < 0) in seen.signs else "value"

    def _time(self, old: Instant, new: Instant, place: str) -> Kind | None:
        if old.style != new.style:
            return "format"
        noise, gap = self.noise, abs(old.seconds - new.seconds)
        if self.learning:
            noise.note(place, "time", gap)
            return None
        if seen := noise.places.get((place, "time")):
            return None if gap <= noise.slack + 2 * seen.spread else "value"
        # Two runs can agree by chance on a whole second, though not on one that had passed before they began.
        is_coarse = not (old.precise or new.precise)
        is_recent = noise.started - 1 <= old.seconds <= noise.started + A_YEAR
        return None if is_coarse and is_recent and 0 < gap <= noise.slack else "value"


def _differing_tokens(old: str, new: str) -> list[tuple[int, str, str]] | None:
    """The words and times that differ, by position. None if the text around them differs too."""
    old_parts, new_parts = _parts(old), _parts(new)
    if len(old_parts) != len(new_parts) or old_parts[::2] != new_parts[::2]:
        return None
    pairs = enumerate(zip(old_parts[1::2], new_parts[1::2], strict=True), start=1)
    return [(position, *_cores(a, b)) for position, (a, b) in pairs if a != b]


def _parts(text: str) -> list[str]:
    """Punctuation and tokens by turns."""
    parts: list[str] = []
    for index, piece in enumerate(WHOLE.split(text)):
        parts += [piece] if index % 2 else WORD.split(piece)
    return parts


def _cores(old: str, new: str) -> tuple[str, str]:
    """`ar_x1` and `ar_y2` hold the ids `x1` and `y2`, which may also stand alone elsewhere."""
    if WHOLE.fullmatch(old):
        return old, new
    while (match := PREFIX.match(old)) and new.startswith(match[0]) and match[0] not in (old, new):
        old, new = old[match.end() :], new[match.end() :]
    while (match := SUFFIX.search(old)) and new.endswith(match[0]) and match[0] not in (old, new):
        old, new = old[: match.start()], new[: -len(match[0])]
    return old, new
