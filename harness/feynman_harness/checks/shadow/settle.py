"""Knowing that a case's background work is done, without being told what that work is.

The first time that a route's effects take some shape (so many writes of each sort and calls to each upstream,
on each instance), all instances must stay quiet for a while. From then on that shape is known to be complete,
and a case that reaches it ends as soon as every instance is idle. Work that comes later than all this is
compared in a later case.
"""

import time
from collections.abc import Callable, Collection, Hashable, Sequence

from feynman_harness.checks.shadow.instance import Instance
from feynman_harness.compare.observation import Observation
from feynman_harness.errors import Inconclusive
from feynman_harness.trial.background import JITTER_SECONDS

QUIET_SECONDS = 2.0
QUIET_SECONDS_WITH_UNTIL = 0.25
SHORTEST_WATCH_OF_WRITES = 1
MOST_LATE_STAGES = 3
MOST_ROUTES = 200
MOST_SHAPES = 20_000
FIRST_PAUSE, LONGEST_PAUSE = 0.0005, 0.03


class NeverRests(Inconclusive):
    """A variant goes on having effects."""


class Settler:
    def __init__(self, instances: Sequence[Instance], quiet: float | None, patience: float) -> None:
        self._has_until = all(instance.until for instance in instances)
        self.quiet = quiet or (QUIET_SECONDS_WITH_UNTIL if self._has_until else QUIET_SECONDS)
        self.was_hasty = False
        """Some work came so late that an earlier case may have been closed before its own."""
        self.longest_wait = 0.0
        """How late work could have come and still been seen. 0 if none could have come."""
        self._has_closed_work = False
        self._instances = instances
        self._patience = patience
        self._complete: set[int] = set()
        self._pauses: dict[str, float] = {}
        self._last_new_shape = 0.0

    def before_traffic(self, seconds: float = 0, suspects: Collection[str] = ()) -> None:
        """Let the work of starting up pass, and learn what each instance does with no request.

        It watches for `seconds` at least, or until it has seen every one of the `suspects`, which are writes.
        """
        instances, began = self._instances, time.monotonic()
        for instance in instances:
            instance.begin()

        def has_seen_enough() -> bool:
            waited = time.monotonic() - began
            if suspects:
                return waited > seconds or all(i.counts[write] for i in instances for write in suspects)
            if seconds:
                is_repeating = any(instance.may_repeat_soon() for instance in instances)
                return waited > seconds and (waited > 2.2 * seconds + 1 or not is_repeating)
            longest = max(3 * self.quiet, SHORTEST_WATCH_OF_WRITES)
            return waited > self._patience or all(i.quiet > self.quiet or i.idle > longest for i in instances)

        self._watch(has_seen_enough)
        for instance in instances:
            instance.look_wider()
            instance.look()
            instance.learn_background(suspects)
            instance.finish(Observation(0))

    def after_case(self, route: str, answers: Sequence[Observation], like: Hashable = None) -> None:
        """`like` is the shape that the case had in an earlier run of the same variant."""
        instances = self._instances
        if route not in self._pauses and len(self._pauses) >= MOST_ROUTES:
            route = route.split()[0]
        usual_pause = self._pauses.get(route, 0)
        # No effect is the likely end of a read or a refusal, and a wrong guess is put right in a later case.
        is_harmless = route.startswith(("GET", "HEAD", "OPTIONS")) or all(
            str(answer.status)[0] == "4" for answer in answers
        )

        def shape() -> int:
            statuses: Hashable = tuple(answer.status for answer in answers)
            return hash((route, statuses, *(instance.shape for instance in instances)))

        def needed() -> float:
            if like is not None and all(instance.shape == like for instance in instances):
                return 0
            if shape() in self._complete or (is_harmless and not any(i.counts for i in instances)):
                return 0 if self._has_until else min(1.5 * usual_pause, self.quiet)
            return self._thorough(self.quiet)

        self._wait(needed, lambda: shape() not in self._complete)
        if shape() not in self._complete and len(self._complete) < MOST_SHAPES:
            self._complete.add(shape())
            self._last_new_shape = max(instance.answered_at for instance in instances)
        self._pauses[route] = max(self._heed_pause(), 0.8 * usual_pause)
        self._has_closed_work |= any(instance.counts for instance in instances)

    def after_traffic(self, horizon: float) -> None:
        """Each sort of case gets `horizon` seconds for a slow poll or a timer, and so does what that starts."""
        self._wait(lambda: self._thorough(2 * self.quiet))
        if self._may_act_later():
            self.longest_wait = max(horizon, 2 * self.quiet)
        began = self._last_new_shape
        for _ in range(MOST_LATE_STAGES):
            self._watch(lambda: time.monotonic() > began + horizon)  # noqa: B023 - it is called at once
            late = [i.paused_at for i in self._instances if 1.5 * i.longest_pause > self.quiet]
            if max(late, default=0) <= began:
                break
            began = max(late)
        self._wait(lambda: self._thorough(self.quiet))
        self._heed_pause()

    def _thorough(self, quiet: float) -> float:
        """The quiet that a new shape needs: long enough for each loop that could take up its writes."""
        if self._has_until:
            return quiet
        if all(instance.quiet for instance in self._instances) and not self._may_act_later():
            return 0
        periods = [period for instance in self._instances for period in instance.silent_loops()]
        return max(quiet, 1.5 * max(periods, default=0) + JITTER_SECONDS * bool(periods))

    def _may_act_later(self) -> bool:
        return any(instance.may_act_later() for instance in self._instances)

    def _heed_pause(self) -> float:
        # Waiting for a loop that is known is no sign of a timer.
        pauses = [i.longest_pause for i in self._instances if i.longest_pause > i.longest_period()]
        if not self._has_until and 1.5 * max(pauses, default=0) > self.quiet:
            # This service's timers are long, so what looked complete may not have been.
            self.quiet = max(self.quiet, min(2 * max(pauses), self._patience / 2))
            self._complete.clear()
            self.was_hasty |= self._has_closed_work
        return max(instance.longest_pause for instance in self._instances)

    def _watch(self, has_seen_enough: Callable[[], bool]) -> None:
        while not has_seen_enough():
            time.sleep(LONGEST_PAUSE)
            for instance in self._instances:
                instance.look()
            if all(instance.quiet for instance in self._instances) and not self._may_act_later():
                return

    def _wait(self, needed: Callable[[], float], is_new_shape: Callable[[], bool] = lambda: True) -> None:
        started = time.monotonic()
        while True:
            for instance in self._instances:
                instance.look()
            enough = needed()
            waiting = [instance for instance in self._instances if instance.quiet <= enough]
            waiting = waiting or [instance for instance in self._instances if not instance.says_done()]
            if not waiting:
                # `until` may have become true through a write that came after the last look.
                if not self._has_more(is_thorough=is_new_shape()):
                    return
                continue
            waited = time.monotonic() - started
            if waited > self._patience + 10 * enough:
                raise self._explain(waiting[0], waited)
            time.sleep(min(FIRST_PAUSE + waited / 10, LONGEST_PAUSE))

    def _has_more(self, *, is_thorough: bool) -> bool:
        found = [
            instance.look_wider()
            for instance in self._instances
            if is_thorough or instance.may_have_new_tables
        ]
        if self._has_until:
            for instance in self._instances:
                instance.look()
        return any(found) or not all(instance.quiet for instance in self._instances)

    def _explain(self, instance: Instance, waited: float) -> Inconclusive:
        start = f"The variant '{instance.name}' had not come to rest after {waited:.0f} s"
        if not instance.says_done():
            return Inconclusive(f"{start}: `until` returns no row.")
        busiest = ", ".join(f"{pattern} ({count} times)" for pattern, count in instance.counts.most_common(3))
        return NeverRests(
            f"{start}. Its effects: {busiest or 'none'}. Name tables that never rest in shadow.ignore."
        )
