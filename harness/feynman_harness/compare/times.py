"""Whether two unequal times are the same but for when each side read its clock."""

from array import array
from bisect import bisect_right
from datetime import datetime

from feynman_harness.compare.context import Context
from feynman_harness.compare.observation import Window
from feynman_harness.store import Table
from feynman_harness.target.shadow_spec import Kind
from feynman_harness.values import Instant

# Coarse clocks tick every few milliseconds, and Node's lags by as much.
CLOCK_ERROR = 0.02
MILLISECOND = 0.0011
JITTERS = 4
RECALLED = "recalled"
A_YEAR = 366 * 86400
NO_WINDOW = Window(0, 0, 0)

_parse = datetime.fromisoformat


class Times:
    """A time that varies is the clock's reading during some case, plus a constant.

    The new side's must be its own clock's reading during the same case, plus the same constant. So the
    tolerance is how long that one case took, and a busy machine widens it only where it has to.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._noise = context.noise
        self._old = self._new = NO_WINDOW
        self._start: tuple[Window, Window] | None = None
        self._old_starts, self._new_starts = array("d"), array("d")
        self.pairs = Table()
        """For a time that is not the present, such as an expiry: the case that made it, and the new side's."""

    def begin(self, old: Window | None, new: Window | None) -> None:
        self._old, self._new = (old, new) if old and new else (NO_WINDOW, NO_WINDOW)
        if old and new and old.is_start:
            self._start = old, new
        elif old and new:
            self._old_starts.append(old.sent)
            self._new_starts.append(new.sent)

    def are_both_now(self, old: str, new: str, place: str) -> bool:
        """The commonest noise, settled with the least parsing."""
        is_utc = old[-6:] == new[-6:] == "+00:00" or old[-1:] == new[-1:] == "Z"
        if not (is_utc and new[10:20:9] == old[10:20:9] == "T.") or self._old.is_start:
            return False
        old_end, new_end = self._ends(place)
        try:
            is_now = (
                self._old.sent <= _parse(old).timestamp() <= old_end
                and self._new.sent <= _parse(new).timestamp() <= new_end
            )
        except ValueError:
            return False
        if is_now and self._context.learning:
            self._noise.note(place, "time")
        return is_now

    def judge(self, old: Instant, new: Instant, place: str) -> Kind | None:
        if old.style != new.style:
            return "format"
        context = self._context
        if context.learning:
            self._learn(old, new, place)
            return None
        if old.precise and context.tally((place, "precision"), not new.precise):
            return "format"
        if self._is_recalled(old, new) or self._is_same_case(old, new, place):
            return None
        if self._noise.samples.get(context.key(place, _name(old))) == RECALLED:
            context.chancy.add(place)
            return "value"
        loose = self._noise.places.get((context.scope(place), "loose time"))
        has_varied = self._noise.generated.get(_name(old))
        # Two runs agree on a millisecond by chance, but hardly on a microsecond.
        if not (
            has_varied
            or self._may_be_recent(old)
            or (old.resolution > MILLISECOND / 2 and (place, "time") in self._noise.places)
        ):
            return "value"
        misfit = self._misfit(old, new, place)
        if misfit and not (loose and self._are_from_the_start(old, new)):
            if loose or misfit < self._noise.slack:
                context.chancy.add(place)
            if not (loose and misfit <= JITTERS * loose.spread and loose.covers(context.labels())):
                return "value"
        self._remember(old, new)
        return None

    def _learn(self, old: Instant, new: Instant, place: str) -> None:
        context = self._context
        is_recalled = self._is_recalled(old, new)
        # Where every old run reads back what it stored, the new one must too. Seconds agree too often to tell.
        if self._old is not NO_WINDOW and old.resolution < MILLISECOND and self._earlier(old):
            context.need_matching()
            key = context.key(place, _name(old))
            always = is_recalled and self._noise.samples.get(key) in (None, RECALLED)
            self._noise.samples.put(key, RECALLED if always else "by chance")
        if not (is_recalled or self._is_same_case(old, new, place)):
            if misfit := self._misfit(old, new, place):
                context.need_matching()
                self._noise.note(context.scope(place), "loose time", misfit).label(context.labels())
            self._remember(old, new)
        self._noise.generated.put(_name(old), "yes")
        self._noise.note(place, "time")

    def _misfit(self, old: Instant, new: Instant, place: str) -> float:
        """By how many seconds the two are further apart than the present case explains."""
        gap = new.seconds - old.seconds
        if self._old is NO_WINDOW:
            return max(0, abs(gap) - self._noise.slack)
        error = max(old.resolution, new.resolution)
        old_end, new_end = self._ends(place)
        least, most = self._new.sent - old_end, new_end - self._old.sent
        misfit = max(0, least - gap - error - CLOCK_ERROR, gap - most - error - CLOCK_ERROR)
        # What an earlier case stored is not the present, however soon after it this one came.
        is_stored = self._old_starts and self._old_starts[0] <= old.seconds < self._old.sent - error
        is_present = self._new.sent <= new.seconds <= new_end
        return misfit or (new.seconds - self._new.sent if is_stored and is_present else 0)

    def _is_same_case(self, old: Instant, new: Instant, place: str) -> bool:
        """Whether each is a reading of its side's clock during one and the same case."""
        if self._old is NO_WINDOW:
            return False
        error = max(old.resolution, new.resolution)
        first = max(
            bisect_right(self._old_starts, old.seconds - error),
            bisect_right(self._new_starts, new.seconds - error),
        )
        last = min(
            bisect_right(self._old_starts, old.seconds + error),
            bisect_right(self._new_starts, new.seconds + error),
        )
        old_end, new_end = self._ends(place)
        is_past = old.seconds - error <= old_end and new.seconds - error <= new_end
        return is_past and max(first, 1) <= last

    def _may_be_recent(self, old: Instant) -> bool:
        """With no window there is no second look, so a time from this run to a year after it may vary."""
        is_recent = self._noise.started - 1 <= old.seconds <= self._noise.started + A_YEAR
        return self._old is NO_WINDOW and old.resolution > MILLISECOND / 2 and is_recent

    def _are_from_the_start(self, old: Instant, new: Instant) -> bool:
        """As the time at which the service was started is. One variant may take much longer over that."""
        windows = zip(self._start or (), (old, new), strict=False)
        return bool(self._start) and all(w.sent <= time.seconds <= w.ended for w, time in windows)

    def _is_recalled(self, old: Instant, new: Instant) -> bool:
        error = max(old.resolution, new.resolution, MILLISECOND)
        earlier = self._earlier(old)
        return bool(earlier) and min(earlier) - error <= new.seconds <= max(earlier) + error

    def _earlier(self, old: Instant) -> list[float]:
        """What stood for this time in an earlier case. An answer may have rounded what a row holds."""
        entry = self.pairs.get(_name(old)) or self.pairs.get(_name(old, -1)) or "-1"
        case, *times = entry.split()
        return list(map(float, times)) if int(case) < self._context.case else []

    def _remember(self, old: Instant, new: Instant) -> None:
        case, *times = (self.pairs.get(_name(old)) or f"{self._context.case}").split()
        if int(case) == self._context.case:
            seconds = [new.seconds, *map(float, times)]
            self.pairs.put(_name(old), f"{case} {min(seconds)} {max(seconds)}")

    def _ends(self, place: str) -> tuple[float, float]:
        """By when each side had the value at `place`."""
        old, new = self._old, self._new
        if rows := self._context.rows:
            start, old_row, new_row = rows
            column = place[start:]
            return old_row.seen_at.get(column, old.ended), new_row.seen_at.get(column, new.ended)
        return (old.answered, new.answered) if place[0] == "r" else (old.ended, new.ended)


def _name(time: Instant, shift: int = 0) -> str:
    return f"@{round(time.seconds * 10**6) // 1000 + shift}"
