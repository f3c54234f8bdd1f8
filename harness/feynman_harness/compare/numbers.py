"""Whether two unequal numbers are the same but for noise, as durations and random draws are."""

from decimal import Decimal

from feynman_harness.compare.context import CONVINCING, Context
from feynman_harness.compare.noise import Variation
from feynman_harness.store import Table

Number = int | float | Decimal

GAPS = 4
"""A number may miss the old ones by so many times the widest gap between them."""
STRAY, FAR = 10, 50
MOST_STEPS_FOR_A_TIE = 200
DISTINCTIVE_DIGITS = 4
LARGEST = 10**300


class Numbers:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._noise = context.noise
        self.milliseconds = 0.0
        """How long the case took. A number below that may be a duration, which a busy machine stretches."""
        self.pairs = Table()
        """For a distinctive number and the one that stood for it, the case in which it first did."""

    def agree(self, old: Number, new: Number, place: str) -> bool:
        context = self._context
        if not (-LARGEST < old < LARGEST and -LARGEST < new < LARGEST):
            return False
        is_recalled = int(self.pairs.get(f"{old} {new}") or context.case) < context.case
        if not is_recalled and _digits(old) >= DISTINCTIVE_DIGITS:
            self.pairs.put(f"{old} {new}", str(context.case))
        if context.learning:
            # Two numbers that lie close together also meet again by chance.
            self._learn(old, new, place, is_recalled and abs(float(old) - float(new)) > FAR * _step(old, new))
            return True
        seen = self._noise.places.get((context.scope(place), "number"))
        if seen and self._fits(old, new, place, seen, is_recalled):
            return True
        if seen or self._may_be_duration(old, new) or abs(float(new) - float(old)) <= 1:
            context.chancy.add(place.partition(" ")[0])
        return False

    def _learn(self, old: Number, new: Number, place: str, is_recalled: bool) -> None:
        context = self._context
        context.need_matching()
        a, b, key = float(old), float(new), context.key_in_row(place, old)
        sample = self._noise.samples.get(key)
        low, high, always_recalled = map(float, sample.split()) if sample else (a, a, 1)
        self._noise.samples.put(key, f"{min(low, b)} {max(high, b)} {always_recalled and int(is_recalled)}")
        variation = self._noise.note(context.scope(place), "number", abs(a - b))
        variation.count -= bool(sample)  # it counts values, however many runs differ on each
        variation.widen(a, b)
        variation.label(context.labels())

    def _fits(self, old: Number, new: Number, place: str, seen: Variation, is_recalled: bool) -> bool:
        context, scope = self._context, self._context.scope(place)
        if (new < 0 <= seen.low) or (seen.high < 0 <= new):
            return False
        is_duration = self._may_be_duration(old, new)
        sample = self._noise.samples.get(context.key_in_row(place, old))
        if not sample:
            return self._may_be_a_tie(old, new, scope, seen, is_duration)
        low, high, always_recalled = map(float, sample.split())
        if always_recalled:  # the old runs read back what they had stored
            return is_recalled
        weight = _oddness(float(new), low, high, seen.spread, _step(old, new), is_duration)
        labels = context.labels()
        # A row's own sort is judged apart, or a second sort of varying row would outvote it.
        sorts = [(scope, name, labels[name]) for name in seen.labels or () if name in labels]
        context.at_least(scope, seen.count)
        refusals = [context.tally(scope, weight), *(context.tally(sort, min(weight, 1)) for sort in sorts)]
        return not any(refusals)

    def _may_be_a_tie(self, old: Number, new: Number, scope: str, seen: Variation, is_duration: bool) -> bool:
        """The old runs agree on this number. They may have by chance, as on a duration of 3 ms."""
        context = self._context
        is_coarse = seen.spread <= MOST_STEPS_FOR_A_TIE * _step(old, seen.low, seen.high)
        is_near = abs(float(new) - float(old)) <= GAPS * seen.spread
        is_slow = is_duration and seen.count >= CONVINCING and old <= seen.high
        if not (is_slow or (is_coarse and is_near)):
            return False
        # By chance, the new side is the odd one out no more often than an old one is.
        context.at_least((scope, "tie"), seen.count)
        return seen.covers(context.labels()) and not context.tally((scope, "tie"), 1)

    def _may_be_duration(self, old: Number, new: Number) -> bool:
        return 0 <= old <= self.milliseconds and 0 <= new <= self.milliseconds


def _oddness(new: float, low: float, high: float, spread: float, step: float, is_duration: bool) -> int:
    """0 if `new` is like the old runs' numbers from `low` to `high`, 1 for a stray, CONVINCING for a far one."""
    least = 0 if low <= 0 <= high else min(abs(low), abs(high))
    smaller, larger = least / (abs(new) + step), abs(new) / (max(abs(low), abs(high)) or step)
    if is_duration:  # faster code is no fault, and one slow request proves nothing
        return CONVINCING if smaller > FAR else int(max(smaller, larger) > STRAY)
    gaps = max(low - new, new - high) / (spread or step)
    return (
        CONVINCING if max(smaller, larger, gaps) > FAR else int(max(smaller, larger) > STRAY or gaps > GAPS)
    )


def _step(*numbers: Number) -> float:
    """What the last digit of the finest of them is worth."""
    exponents = [Decimal(str(number)).normalize().as_tuple().exponent for number in numbers]
    return 10.0 ** max(-300, min(0, *(exponent for exponent in exponents if isinstance(exponent, int))))


def _digits(number: Number) -> int:
    return len(str(number).replace(".", "").strip("-0"))
