"""Knowing that a case's background work is done, without being told what that work is.

The first time that a route's effects take some shape (so many writes of each sort, model calls and
callbacks, on each side), all sides must stay quiet for a while. From then on that shape is known to be
complete, and a case that reaches it ends as soon as every side is idle. The sides move in step, so work
that comes later than all this falls into the same later case on each of them, and is compared there.
"""

import time
from collections.abc import Callable, Hashable, Sequence

from feynman_harness.checks.shadow.side import Side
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
    def __init__(self, sides: Sequence[Side], quiet: float | None, patience: float) -> None:
        has_until = all(side.until for side in sides)
        self.quiet = quiet or (QUIET_SECONDS_WITH_UNTIL if has_until else QUIET_SECONDS)
        self.was_hasty = False
        """Some work came so late that an earlier case may have been closed before its own."""
        self._has_closed_work = False
        self._sides = sides
        self._has_until = has_until
        self._patience = patience
        self._complete: set[int] = set()
        self._pauses: dict[str, float] = {}

    def before_traffic(self) -> None:
        """Let the work of starting up pass. A sort of write that keeps on coming is a heartbeat."""
        earlier: list[set[str]] = [set() for _ in self._sides]
        for _ in range(IDLE_WATCHES):
            seen = self._watch_idle()
            if not any(seen):
                break
            for side, before, now in zip(self._sides, earlier, seen, strict=True):
                for pattern in (before & now) - {"model", "callbacks"}:
                    side.take_for_heartbeat(pattern)
                before |= now
        for side in self._sides:
            side.look_wider()
            side.look()
            side.finish(Observation(0))

    def after_case(self, route: str, answers: Sequence[Observation]) -> None:
        if route not in self._pauses and len(self._pauses) >= MOST_ROUTES:
            route = route.split()[0]
        usual_pause = self._pauses.get(route, 0)
        # No effect is the likely end of a read or a refusal, and a wrong guess is put right in a later case.
        is_harmless = route.startswith(("GET", "HEAD", "OPTIONS")) or all(
            str(answer.status)[0] == "4" for answer in answers
        )

        def shape() -> int:
            statuses: Hashable = tuple(answer.status for answer in answers)
            return hash((route, statuses, *(side.shape for side in self._sides)))

        def needed() -> float:
            if shape() in self._complete or (is_harmless and not any(side.counts for side in self._sides)):
                return 0 if self._has_until else min(1.5 * usual_pause, self.quiet)
            return self.quiet

        self._wait(needed)
        if len(self._complete) < MOST_SHAPES:
            self._complete.add(shape())
        self._pauses[route] = max(self._heed_pause(), 0.8 * usual_pause)
        self._has_closed_work |= any(side.counts for side in self._sides)

    def after_traffic(self) -> None:
        self._wait(lambda: 2 * self.quiet)
        self._heed_pause()

    def _heed_pause(self) -> float:
        pause = max(side.longest_pause for side in self._sides)
        if not self._has_until and 1.5 * pause > self.quiet:
            # This service's timers are long, so what looked complete may not have been.
            self.quiet = max(self.quiet, min(2 * pause, self._patience / 2))
            self._complete.clear()
            self.was_hasty |= self._has_closed_work
        return pause

    def _watch_idle(self) -> list[set[str]]:
        for side in self._sides:
            side.begin()
        end = time.monotonic() + self._patience
        while min(side.idle for side in self._sides) < self.quiet and time.monotonic() < end:
            time.sleep(LONGEST_PAUSE)
            for side in self._sides:
                side.look()
        return [set(side.counts) for side in self._sides]

    def _wait(self, needed: Callable[[], float]) -> None:
        started = time.monotonic()
        while True:
            for side in self._sides:
                side.look()
            enough = needed()
            waiting = [side for side in self._sides if side.quiet <= enough]
            waiting = waiting or [side for side in self._sides if not side.says_done()]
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
        found = [side.look_wider() for side in self._sides if is_thorough]
        if self._has_until:
            for side in self._sides:
                side.look()
        return any(found) or not all(side.quiet for side in self._sides)

    def _explain(self, side: Side, waited: float) -> str:
        start = f"The variant '{side.name}' had not come to rest after {waited:.0f} s"
        if not side.says_done():
            return f"{start}: `until` returns no row."
        busiest = ", ".join(f"{pattern} ({count} times)" for pattern, count in side.counts.most_common(3))
        return f"{start}. Its effects: {busiest or 'none'}. Name tables that never rest in shadow.ignore."
