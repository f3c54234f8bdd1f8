"""Knowing that a case's background work is done, without being told what that work is.

The first time that a route's effects take some shape (so many writes of each sort, model calls and
callbacks, on each side), all sides must stay quiet for a while. From then on that shape is known to be
complete, and a case that reaches it ends as soon as every side is idle. The sides move in step, so work
that comes later than all this falls into the same later case on each of them, and is compared there.
"""

import time
from collections.abc import Callable, Collection, Hashable, Sequence

from feynman_harness.checks.shadow.instance import Instance
from feynman_harness.compare.observation import Observation
from feynman_harness.errors import Inconclusive

QUIET_SECONDS = 2.0
QUIET_SECONDS_WITH_UNTIL = 0.25
PATIENT_SECONDS = 6.0
IDLE_WATCHES = 3
MOST_ROUTES = 200
MOST_SHAPES = 20_000
FIRST_PAUSE, LONGEST_PAUSE = 0.0005, 0.03


class Settler:
    def __init__(self, instances: Sequence[Instance], quiet: float | None, patience: float) -> None:
        has_until = all(instance.until for instance in instances)
        self.quiet = quiet or (QUIET_SECONDS_WITH_UNTIL if has_until else QUIET_SECONDS)
        self.was_hasty = False
        """Some work came so late that an earlier case may have been closed before its own."""
        self._has_closed_work = False
        self._instances = instances
        self._has_until = has_until
        self._patience = patience
        self._complete: set[int] = set()
        self._pauses: dict[str, float] = {}

    def before_traffic(self) -> None:
        """Let the work of starting up pass. A sort of write that keeps on coming is a heartbeat."""
        earlier: list[set[str]] = [set() for _ in self._instances]
        for _ in range(IDLE_WATCHES):
            seen = self._watch_idle()
            if not any(seen):
                break
            for instance, before, now in zip(self._instances, earlier, seen, strict=True):
                for pattern in before & now:
                    if pattern.startswith("db."):
                        instance.take_for_heartbeat(pattern)
                before |= now
        self._forget_effects()

    def wait_for_heartbeats(self, patterns: Collection[str], seconds: float) -> None:
        """Before any request: those of these writes that come within so many seconds are heartbeats."""
        end = time.monotonic() + seconds
        for instance in self._instances:
            instance.begin()
            while time.monotonic() < end and not all(instance.counts[pattern] for pattern in patterns):
                time.sleep(LONGEST_PAUSE)
                instance.look()
            for pattern in instance.counts.keys() & patterns:
                instance.take_for_heartbeat(pattern)
        self._forget_effects()

    def _forget_effects(self) -> None:
        for instance in self._instances:
            instance.look_wider()
            instance.look()
            instance.finish(Observation(0))

    def after_case(self, route: str, answers: Sequence[Observation], like: Hashable = None) -> None:
        if route not in self._pauses and len(self._pauses) >= MOST_ROUTES:
            route = route.split()[0]
        usual_pause = self._pauses.get(route, 0)
        # No effect is the likely end of a read or a refusal, and a wrong guess is put right in a later case.
        is_harmless = route.startswith(("GET", "HEAD", "OPTIONS")) or all(
            str(answer.status)[0] == "4" for answer in answers
        )

        def shape() -> int:
            statuses: Hashable = tuple(answer.status for answer in answers)
            return hash((route, statuses, *(instance.shape for instance in self._instances)))

        def needed() -> float:
            if like is not None and all(instance.shape == like for instance in self._instances):
                return 0
            if shape() in self._complete or (
                is_harmless and not any(instance.counts for instance in self._instances)
            ):
                return 0 if self._has_until else min(1.5 * usual_pause, self.quiet)
            return self.quiet

        self._wait(needed)
        if len(self._complete) < MOST_SHAPES:
            self._complete.add(shape())
        self._pauses[route] = max(self._heed_pause(), 0.8 * usual_pause)
        self._has_closed_work |= any(instance.counts for instance in self._instances)

    def after_traffic(self) -> None:
        self._wait(lambda: 2 * self.quiet)
        self._heed_pause()

    def _heed_pause(self) -> float:
        pause = max(instance.longest_pause for instance in self._instances)
        if not self._has_until and 1.5 * pause > self.quiet:
            # This service's timers are long, so what looked complete may not have been.
            self.quiet = max(self.quiet, min(2 * pause, self._patience / 2))
            self._complete.clear()
            self.was_hasty |= self._has_closed_work
        return pause

    def _watch_idle(self) -> list[set[str]]:
        for instance in self._instances:
            instance.begin()
        end = time.monotonic() + self._patience
        while min(instance.idle for instance in self._instances) < self.quiet and time.monotonic() < end:
            time.sleep(LONGEST_PAUSE)
            for instance in self._instances:
                instance.look()
        return [set(instance.counts) for instance in self._instances]

    def _wait(self, needed: Callable[[], float]) -> None:
        started = time.monotonic()
        while True:
            for instance in self._instances:
                instance.look()
            enough = needed()
            waiting = [instance for instance in self._instances if instance.quiet <= enough]
            waiting = waiting or [instance for instance in self._instances if not instance.says_done()]
            if not waiting:
                # `until` may have become true through a write that came after the last look.
                if not self._has_more(is_thorough=enough >= self.quiet):
                    return
                continue
            waited = time.monotonic() - started
            if waited > self._patience + 10 * enough:
                raise Inconclusive(self._explain(waiting[0], waited))
            time.sleep(min(FIRST_PAUSE + waited / 10, LONGEST_PAUSE))

    def _has_more(self, *, is_thorough: bool) -> bool:
        found = [instance.look_wider() for instance in self._instances if is_thorough]
        if self._has_until:
            for instance in self._instances:
                instance.look()
        return any(found) or not all(instance.quiet for instance in self._instances)

    def _explain(self, instance: Instance, waited: float) -> str:
        start = f"The variant '{instance.name}' had not come to rest after {waited:.0f} s"
        if not instance.says_done():
            return f"{start}: `until` returns no row."
        busiest = ", ".join(f"{pattern} ({count} times)" for pattern, count in instance.counts.most_common(3))
        return f"{start}. Its effects: {busiest or 'none'}. Name tables that never rest in shadow.ignore."
