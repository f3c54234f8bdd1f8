"""The run: the traffic against old, a second old as the control, and new; then the comparison.

Two equal samples do not prove a constant. So before a difference is reported, the old variant runs again.
"""

import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from feynman_harness.checks.shadow.causes import Causes
from feynman_harness.checks.shadow.coverage import Coverage
from feynman_harness.checks.shadow.instance import Instance
from feynman_harness.checks.shadow.plan import Plan
from feynman_harness.checks.shadow.replay import Replay, launched
from feynman_harness.checks.shadow.replies import (
    KEY_VARIABLE,
    PROVIDER_SECONDS,
    Player,
    Recorder,
    SavedReplies,
)
from feynman_harness.checks.shadow.routes import Routes
from feynman_harness.checks.shadow.settle import NeverRests
from feynman_harness.checks.shadow.start import THE_START, Start, unwatched_digests
from feynman_harness.compare.comparer import Comparer
from feynman_harness.compare.heartbeats import Heartbeats
from feynman_harness.compare.noise import MOST_CONTROLS, Noise
from feynman_harness.compare.observation import Difference, Observation
from feynman_harness.errors import UsageError
from feynman_harness.redaction import Redactor
from feynman_harness.scenario.case import Case
from feynman_harness.scenario.traffic import Traffic
from feynman_harness.store import Spool
from feynman_harness.target.lab import Lab
from feynman_harness.trial.background import LONG_WATCH_SECONDS, Background
from feynman_harness.values import parse_body

PATIENT_SECONDS = 6.0
LONGEST_HEARTBEAT = 65
SURE_BEATS = 5


@dataclass
class Result:
    plan: Plan
    traffic: Traffic
    redactor: Redactor
    causes: Causes
    unstable: list[Causes] = field(default_factory=list)
    """For each further run of the old variant, its differences from the first that are no known noise."""
    noise: Noise = field(default_factory=Noise)
    coverage: Coverage = field(default_factory=Coverage)
    effects: Counter[str] = field(default_factory=Counter)
    unanswered: int = 0
    """The old variant's model calls for which there was no reply."""
    quiet_seconds: float = 0
    longest_wait: float = 0
    """Work that starts later than this after its request was not seen. 0 if there can be none."""


class Pair(NamedTuple):
    """One case, or the start, as the first old run and the new one had it."""

    route: str
    old: Observation
    new: Observation
    old_shape: Hashable = None


def run(lab: Lab, plan: Plan) -> Result:
    traffic = Traffic(plan.traffic, plan.declared)
    quick = comparison = _Comparison(lab, plan, traffic)
    if not len(traffic):
        return quick.result
    is_left_to_us = not (plan.until or plan.quiet_seconds)
    try:
        quick.observe()
        needs_patience = is_left_to_us and quick.was_hasty()
    except NeverRests:
        if not (needs_patience := is_left_to_us):
            raise
    if needs_patience:
        # Work may have spilled into later cases, and not alike on all sides. The patient run alone counts.
        comparison = _Comparison(lab, plan, traffic)
        comparison.observe(after=quick)
    comparison.confirm()
    return comparison.result


def record(lab: Lab, plan: Plan, provider: str, path: Path) -> None:
    """Replay the traffic against the old variant alone, with the real provider behind it."""
    traffic = Traffic(plan.traffic)
    draft = path.with_name(f"{path.name}.partial")  # a run that fails must not cost an earlier recording
    key = lab.secrets.add(os.environ.get(KEY_VARIABLE, "").strip())
    with ExitStack() as teardown:
        try:
            file = teardown.enter_context(draft.open("w", encoding="utf-8"))
        except OSError as error:
            raise UsageError(f"Cannot write the model replies to {path}: {error.strerror}") from error
        teardown.callback(draft.unlink, missing_ok=True)
        replay = teardown.enter_context(launched(lab, plan, [plan.old], PROVIDER_SECONDS))
        replay.settler.before_traffic()
        recorder = Recorder(replay.instances[0].stack.model, provider, key, file)
        routes = Routes(traffic)
        for number, case in enumerate(traffic, start=1):
            replay.play(case, routes.of(case), horizon=0 if number == len(traffic) else None)
            recorder.write(case)
        file.close()
        draft.replace(path)


@contextmanager
def played(lab: Lab, plan: Plan) -> Iterator[Instance]:
    """The old variant alone, once it has handled all the traffic."""
    traffic = Traffic(plan.traffic, plan.declared)
    with launched(lab, plan, [plan.old]) as replay:
        replay.settler.before_traffic()
        routes, (_, cue) = Routes(traffic), _Comparison(lab, plan, traffic).players(replay)
        for number, case in enumerate(traffic, start=1):
            cue(case)
            replay.play(case, routes.of(case), horizon=0 if number == len(traffic) else None)
        yield replay.instances[0]


class _Comparison:
    def __init__(self, lab: Lab, plan: Plan, traffic: Traffic) -> None:
        self.result = Result(plan, traffic, Redactor(lab.secrets), Causes(plan.expected, plan.ignore))
        self._lab, self._plan, self._traffic = lab, plan, traffic
        self._pairs: Spool[Pair] = Spool()
        self._start = Start(reads_tables=not plan.migrated or plan.migrated.compares_start)
        self._serials: dict[str, str] = {}
        self._chancy: set[str] = set()
        self._touches = Heartbeats()
        self._has_closed_too_soon = self._has_late_touches = False
        self._background = Background()
        self._lost_beats: list[Difference] = []
        self._seconds = self._ended = 0.0

    def observe(self, after: "_Comparison | None" = None) -> None:
        """Coming `after` a hasty run, it first takes the time to learn the slow loops and heartbeats."""
        plan, began = self._plan, time.monotonic()
        horizon = self._lab.target.background_seconds or (0 if plan.quiet_seconds else LONG_WATCH_SECONDS)
        with launched(self._lab, plan, [plan.old, plan.old, plan.new]) as replay:
            instances, settler, replay.has_new = replay.instances, replay.settler, True
            settler.before_traffic(horizon if after else 0)
            if after:
                slowest = max(p for instance in instances for p in (0, *instance.background.periods.values()))
                quiet = after.result.quiet_seconds
                settler.quiet = max(PATIENT_SECONDS, 0 if quiet <= 2 * slowest + 1 else quiet)
            unwatched = list(map(unwatched_digests, instances))
            self._play(replay, 0 if after or plan.until else horizon)
            self._note_coverage(instances, unwatched)
            self.result.quiet_seconds = settler.quiet
            self.result.longest_wait = max(settler.longest_wait, after.result.longest_wait if after else 0)
            self._has_closed_too_soon, self._background = settler.was_hasty, instances[0].background
            self._note_beats(instances)
        self._ended = time.monotonic()
        self._seconds = self._ended - began
        # Only now is all the noise known: two runs may agree by chance in one case and differ in the next.
        self._compare()

    def _play(self, replay: Replay, horizon: float) -> None:
        noise, routes, instances = self.result.noise, Routes(self._traffic), replay.instances
        self._serials = instances[0].rows.serial_columns()
        (players, cue), learn = self.players(replay), self._learner()
        for number, case in enumerate(chain([THE_START], self._traffic)):
            if case is THE_START:
                route, (old, control, new) = "", self._start.observe(instances)
            else:
                cue(case)
                route = routes.of(case)
                old, control, new = replay.play(
                    case, route, horizon=horizon if number == len(self._traffic) else None
                )
            noise.note_heartbeats(
                instances[0].heartbeats, instances[1].heartbeats, new=instances[2].heartbeats
            )
            learn(case, route, old, control)
            self._pairs.append(Pair(route, old, new, instances[0].shape))
            if case is not THE_START:
                self._count(case, old)
        self.result.unanswered = players[0].unanswered

    def _note_coverage(self, instances: Sequence[Instance], unwatched: Sequence[dict[str, str]]) -> None:
        coverage = self.result.coverage
        coverage.saw_no_database = not any(
            instance.stack.wire.backends or instance.writes for instance in instances
        )
        coverage.unwatched = set().union(*(instance.rows.out_of_reach for instance in instances))
        for before, after in zip(unwatched, map(unwatched_digests, instances), strict=True):
            coverage.written_unseen |= {name for name, _ in before.items() ^ after.items()}

    def _note_beats(self, instances: Sequence[Instance]) -> None:
        *olds, new = instances
        for instance in instances:
            self._has_late_touches |= 1.5 * instance.longest_pause_before_a_touch > self.result.quiet_seconds
            for pattern, values in instance.touches.items():
                self._touches.add(pattern, values)
        for pattern in self.result.noise.heartbeats:
            if all(old.writes[pattern] >= SURE_BEATS for old in olds) and not new.writes[pattern]:
                table = pattern.partition("(")[0].rpartition(":")[0]
                self._lost_beats.append(Difference(f"{table}:heartbeat", "removed", pattern, None))

    def was_hasty(self) -> bool:
        """Whether something differs that late work or a slow heartbeat could explain."""
        causes, unstable = self.result.causes.unexpected(), self.result.unstable[0].unexpected()
        has_strays = any(cause.example.kind in ("added", "removed") for cause in unstable)
        has_touches = self._has_late_touches and any(self._may_be_beats(cause.where) for cause in causes)
        return bool(causes) and (self._has_closed_too_soon or has_strays or has_touches)

    def confirm(self) -> None:
        """Run old again: once for any difference, and then twice more for those that chance may explain."""
        if causes := self.result.causes.unexpected():
            self._run_old_again(1, max(cause.last_case for cause in causes))
        if causes := [c for c in self.result.causes.unexpected() if not self._chancy.isdisjoint(c.where)]:
            self._run_old_again(MOST_CONTROLS - 2, max(cause.last_case for cause in causes))

    def _run_old_again(self, copies: int, last_case: int) -> None:
        plan, noise = self._plan, self.result.noise
        noise.is_rerun = True
        with launched(self._lab, plan, [plan.old] * copies) as replay:
            places = [place for cause in self.result.causes.unexpected() for place in cause.where]
            suspects = self._may_be_beats(places) if copies == 1 else ()
            replay.settler.before_traffic(min(self._seconds, LONGEST_HEARTBEAT) if suspects else 0, suspects)
            replay.settler.quiet = self.result.quiet_seconds
            for instance in replay.instances:
                noise.note_heartbeats(instance.heartbeats, new=self._touches)
                instance.background, instance.heartbeats = self._background, Heartbeats(noise.heartbeats)
            # Times in whole seconds must not agree with the first run's again.
            time.sleep(max(0, self._ended + 1 - time.monotonic()))
            _, cue = self.players(replay)
            learners = [self._learner() for _ in range(copies)]
            for case, pair in islice(self._cases(), last_case + 1):
                if case is THE_START:
                    controls = self._start.observe(replay.instances)
                else:
                    cue(case)
                    controls = replay.play(case, pair.route, like=pair.old_shape)
                for learn, control in zip(learners, controls, strict=True):
                    learn(case, pair.route, pair.old, control)
        self._compare()

    def _may_be_beats(self, places: Collection[str]) -> set[str]:
        """The updates at these places that may be heartbeats too slow to have shown before the traffic."""
        return {pattern for pattern in self._touches if pattern.partition("(")[0] in places}

    def _compare(self, drifts: Collection[Hashable] = ()) -> None:
        comparer = Comparer(self.result.noise, self._serials, drifts=drifts)
        causes = self.result.causes = Causes(self._plan.expected, self._plan.ignore)
        for case, pair in self._cases():
            differences = _differences(comparer, case, pair.route, pair.old, pair.new)
            if case is THE_START:
                differences += self._lost_beats
            causes.add(case, differences, pair.new.status)
        self._chancy = comparer.chancy
        if not drifts and (found := comparer.drifts()):
            self._compare(found)

    def _cases(self) -> Iterator[tuple[Case, Pair]]:
        return zip(chain([THE_START], self._traffic), self._pairs, strict=True)

    def _learner(self) -> Callable[[Case, str, Observation, Observation], None]:
        comparer = Comparer(self.result.noise, self._serials, learning=True)
        self.result.unstable.append(unstable := Causes([], self._plan.ignore))
        return lambda case, *observed: unstable.add(case, _differences(comparer, case, *observed))

    def players(self, replay: Replay) -> tuple[list[Player], Callable[[Case], None]]:
        """What answers each instance's model calls, and a function that tells them all of the next case."""
        lab = self._lab
        saved = SavedReplies(self._plan.replies) if self._plan.replies else None
        scripts = [*lab.target.model_replies, *(r for pack in lab.packs for r in pack.manifest.model_replies)]
        players = [Player(i.stack.model, [s.when for s in scripts], bool(saved)) for i in replay.instances]

        def cue(case: Case) -> None:
            recorded = saved.next(case) if saved else []
            for player in players:
                player.cue(case, recorded)

        return players, cue

    def _count(self, case: Case, old: Observation) -> None:
        self.result.coverage.add(case, old.status, old.body, old.headers.get("location", ""))
        covers = self.result.noise.heartbeats.covers
        rows = sum(not covers(*group, row) for group, written in old.writes.items() for row in written)
        self.result.effects.update(
            {"rows": rows, "model calls": len(old.model), "callbacks": len(old.callbacks)}
        )
        self.result.effects.update({f"calls to {name}": len(calls) for name, calls in old.calls.items()})


def _differences(
    comparer: Comparer, case: Case, route: str, old: Observation, new: Observation
) -> list[Difference]:
    return comparer.compare(old, new, route, parse_body(case.body), case.route)
