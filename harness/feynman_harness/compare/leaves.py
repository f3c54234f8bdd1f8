"""Whether two unequal strings or numbers are the same but for noise. Picks the judge that fits."""

from decimal import Decimal

from feynman_harness.compare.context import Context
from feynman_harness.compare.ids import Ids, is_uuid
from feynman_harness.compare.numbers import Number, Numbers
from feynman_harness.compare.observation import Window
from feynman_harness.compare.times import Times
from feynman_harness.compare.tokens import WORD, differing_tokens, is_number
from feynman_harness.store import Table
from feynman_harness.target.shadow_spec import Kind
from feynman_harness.values import epoch_instant, id_subject, instant, noun

SHORTEST_ID_OF_DIGITS = 6
A_DAY = 86400


class ValueJudge:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._noise = context.noise
        self._ids, self._times, self._numbers = Ids(context), Times(context), Numbers(context)
        self.pairs = self._ids.pairs
        self.tables: tuple[Table, ...] = (self.pairs, self._times.pairs, self._numbers.pairs)
        self.renumbered: dict[str, str] = {}
        """The serial columns whose numbers differ between the sides, each with its table's noun."""

    def begin(self, old: Window | None, new: Window | None) -> None:
        self._times.begin(old, new)
        seconds = max(old.ended - old.sent, new.ended - new.sent) if old and new else self._noise.slack
        self._numbers.milliseconds = 1000 * seconds

    def text(self, old: str, new: str, place: str) -> Kind | None:
        if len(old) == 36 and is_uuid(old) and is_uuid(new):
            return self._ids.judge(old, new, place, are_uuids=True)
        if self._times.are_both_now(old, new, place) or self.pairs.get(old) == new:
            return None
        if (old_time := instant(old)) and (new_time := instant(new)):
            return self._times.judge(old_time, new_time, place)
        if not self._context.learning and WORD.fullmatch(new) and self._noise.generated.get(old):
            return self._ids.judge(old, new, place)
        tokens = differing_tokens(old, new)
        if tokens is None:
            return self._opaque(old, new, place)
        # Every token is judged, so that the ids after a real difference are still paired.
        kinds = [self._token(a, b, place, position) for position, a, b in tokens]
        if len(tokens) == 1 and self.pairs.get(tokens[0][1]) == tokens[0][2] and WORD.fullmatch(old):
            self.pairs.put(old, new)  # with its prefix, which is how other rows refer to it
        return next(filter(None, kinds), None)

    def number(self, old: Number, new: Number, place: str, name: str) -> Kind | None:
        if type(old) is int and type(new) is int and (subject := id_subject(name)) is not None:
            sources = [source for source, table in self.renumbered.items() if table == subject]
            if sources:
                return None if any(self.serial(source, old) == new for source in sources) else "reference"
            if old == new or self._was_renumbered(old, new):
                return None
            return self._ids.judge(f"#{old}", f"#{new}", place)
        if old == new and type(old) is type(new):
            return None
        kind = self._quantity(old, new, place)
        return "type" if kind and old == new else kind and "value"

    def serial(self, source: str, old: int) -> int:
        """The new side's number for the row that has `old` in the serial column `source`."""
        paired = self.pairs.get(f"{source} {old}") if source in self.renumbered else None
        return old if paired is None else int(paired)

    def pair_serial(self, source: str, old: int, new: int) -> None:
        if old != new:
            self.renumbered[source] = noun(source.split(".")[-2])
            self.pairs.put(f"{source} {old}", str(new))

    def _was_renumbered(self, old: int, new: int) -> bool:
        return old != new and any(self.serial(source, old) == new for source in self.renumbered)

    def _token(self, old: str, new: str, place: str, position: int) -> Kind | None:
        if (old_time := instant(old)) and (new_time := instant(new)):
            return self._times.judge(old_time, new_time, place)
        if not (is_number(old) and is_number(new)):
            return self._ids.judge(old, new, place, are_uuids=bool(is_uuid(old) and is_uuid(new)))
        if "." in old + new:
            a, b = Decimal(old), Decimal(new)
            return "format" if a == b else self._quantity(a, b, f"{place} (word {position})")
        return self._integer(old, new, place, position)

    def _integer(self, old: str, new: str, place: str, position: int) -> Kind | None:
        a, b = int(old), int(new)
        if a == b:
            return "format"
        if self._was_renumbered(a, b):
            return None
        if self.pairs.get(f"#{a}"):
            return self._ids.judge(f"#{a}", f"#{b}", place)
        # A short hexadecimal id is now and then all digits, on any of the sides.
        is_long = min(len(old), len(new)) >= SHORTEST_ID_OF_DIGITS and not epoch_instant(a)
        if is_long if self._context.learning else self._noise.generated.get(old):
            return self._ids.judge(old, new, place)
        return self._quantity(a, b, f"{place} (word {position})")

    def _opaque(self, old: str, new: str, place: str) -> Kind | None:
        """Random bytes in an encoding with punctuation, which falls in other places each time."""
        if len(old) != len(new) or len(old) < 20 or not (old + new).isascii() or " " in old + new:
            return "value"
        return self._ids.judge(old, new, place)

    def _quantity(self, old: Number, new: Number, place: str) -> Kind | None:
        if (old_time := epoch_instant(old)) and (new_time := epoch_instant(new)):
            # A large random number can look like a time.
            is_random = self._context.learning or (self._context.scope(place), "number") in self._noise.places
            if not (is_random and abs(old_time.seconds - new_time.seconds) > A_DAY):
                return self._times.judge(old_time, new_time, place)
        return None if self._numbers.agree(old, new, place) else "value"
