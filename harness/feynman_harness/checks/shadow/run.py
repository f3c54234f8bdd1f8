"""The run: the traffic against old, a second old as the control, and new, all in step; then the comparison."""

import copy
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from feynman_harness.checks.shadow.causes import Causes
from feynman_harness.checks.shadow.coverage import Coverage
from feynman_harness.checks.shadow.plan import Plan
from feynman_harness.checks.shadow.replies import KEY_VARIABLE, PROVIDER_SECONDS, Player, Recorder, Recording
from feynman_harness.checks.shadow.settle import PATIENT_SECONDS, Settler
from feynman_harness.checks.shadow.side import Side
from feynman_harness.compare.comparer import Comparer
from feynman_harness.compare.noise import Noise
from feynman_harness.compare.observation import Observation
from feynman_harness.errors import Inconclusive, ServiceDied, UsageError
from feynman_harness.redaction import Redactor
from feynman_harness.scenario.case import Case, Response
from feynman_harness.scenario.traffic import Traffic
from feynman_harness.store import Spool
from feynman_harness.target.lab import Lab
from feynman_harness.values import parse_body


@dataclass
class Result:
    plan: Plan
    traffic: Traffic
    redactor: Redactor
    causes: Causes
    unstable: Causes
    """The differences between old and its control that are no noise of a known sort."""
    noise: Noise = field(default_factory=Noise)
    coverage: Coverage = field(default_factory=Coverage)
    effects: Counter[str] = field(default_factory=Counter)
    unanswered: int = 0
    """The old variant's model calls for which there was no reply."""
    quiet_seconds: float = 0
    was_hasty: bool = False


def run(lab: Lab, plan: Plan) -> Result:
    traffic = Traffic(plan.traffic)
    result = _attempt(lab, plan, traffic)
    is_left_to_us = not (plan.until or plan.quiet_seconds)
    has_strays = any(cause.example.kind in ("added", "removed") for cause in result.unstable.grouped())
    if is_left_to_us and result.causes.outcomes["different"] and (result.was_hasty or has_strays):
        # Work may have spilled into later cases, and not alike on all sides. The patient run alone counts.
        return _attempt(lab, replace(plan, quiet_seconds=max(result.quiet_seconds, PATIENT_SECONDS)), traffic)
    return result


def _attempt(lab: Lab, plan: Plan, traffic: Traffic) -> Result:
    causes = Causes(plan.expected, plan.ignore)
    result = Result(plan, traffic, Redactor(lab.secrets), causes, Causes([], plan.ignore))
    if not len(traffic):
        return result
    observed: Spool[tuple[Observation, Observation]] = Spool()
    serials = _observe(lab, result, observed)
    # Only now is all the noise known: two runs may agree by chance in one case and differ in the next.
    comparer = Comparer(result.noise, serials)
    for case, (old, new) in zip(traffic, observed, strict=True):
        causes.add(case, comparer.compare(old, new, case.route, parse_body(case.body)), new.status)
    return result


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
        replay = teardown.enter_context(_launched(lab, plan, [plan.old], Redactor(lab.secrets)))
        recorder = Recorder(replay.sides[0].stack.model, provider, key, file)
        for case, _ in replay.play(traffic, lambda _: None):
            recorder.write(case)
        file.close()
        draft.replace(path)


def _observe(lab: Lab, result: Result, observed: Spool[tuple[Observation, Observation]]) -> dict[str, str]:
    plan, noise = result.plan, result.noise
    recording = Recording(plan.replies) if plan.replies else None
    scripts = [*lab.target.model_replies, *(r for pack in lab.packs for r in pack.manifest.model_replies)]
    with _launched(lab, plan, [plan.old, plan.old, plan.new], result.redactor) as replay:
        sides = replay.sides
        players = [Player(side.stack.model, [s.when for s in scripts], bool(recording)) for side in sides]

        def cue(case: Case) -> None:
            recorded = recording.next(case) if recording else []
            for player in players:
                player.cue(case, recorded)

        learner = Comparer(noise, replay.serials, learning=True)
        for case, (old, control, new) in replay.play(result.traffic, cue):
            noise.note_heartbeats(sides[0].heartbeats, sides[1].heartbeats)
            result.unstable.add(case, learner.compare(old, control, case.route, parse_body(case.body)))
            result.coverage.add(case, old.status, old.body, old.headers.get("location", ""))
            covers = noise.heartbeats.covers
            rows = sum(not covers(*group, row) for group, written in old.writes.items() for row in written)
            result.effects.update(
                {"rows": rows, "model calls": len(old.model), "callbacks": len(old.callbacks)}
            )
            observed.append((old, new))
        result.coverage.saw_no_database = not any(side.activity.has_connected() for side in sides)
        result.coverage.unwatched = set().union(*(side.log.out_of_reach for side in sides))
        noise.slack += replay.slowest_case
        result.unanswered, result.quiet_seconds = players[0].unanswered, replay.settler.quiet
        result.was_hasty = replay.settler.was_hasty
        return replay.serials


class _Replay:
    def __init__(
        self, sides: list[Side], settler: Settler, pool: ThreadPoolExecutor, redactor: Redactor
    ) -> None:
        self.sides = sides
        self.settler = settler
        self.serials: dict[str, str] = sides[0].log.serial_columns()
        self.slowest_case = 0.0
        self._pool = pool
        self._redactor = redactor

    def play(self, traffic: Traffic, cue: Callable[[Case], None]) -> Iterator[tuple[Case, list[Observation]]]:
        self.settler.before_traffic()
        for number, case in enumerate(traffic, start=1):
            started = time.monotonic()
            cue(case)
            try:
                answers = self._send(case)
                self.settler.after_case(case.route, answers)
                if number == len(traffic):
                    self.settler.after_traffic()
            except (ServiceDied, Inconclusive) as error:
                raise self._blame(case, error) from None
            self.slowest_case = max(self.slowest_case, time.monotonic() - started)
            yield case, [side.finish(answer) for side, answer in zip(self.sides, answers, strict=True)]

    def _send(self, case: Case) -> list[Observation]:
        self._redactor.add([case.credentials, case.path, case.body])
        sent = list(self._pool.map(lambda side: side.send(case), self.sides))
        first = sent[0][1]
        for side, (_, response) in zip(self.sides, sent, strict=True):
            # With no recorded response, the traffic is taken to name things as the old variant does.
            if first and response and not case.recorded.has_values:
                side.client.learn(case, Response.of(first), response)
            side.begin()
        return [seen for seen, _ in sent]

    def _blame(self, case: Case, error: Exception) -> Exception:
        place = f"At {case.source} ({case.route})"
        if isinstance(error, Inconclusive):
            return Inconclusive(f"{place}: {error}")
        for side in self.sides[:2]:
            if any(process.died for process in side.stack.processes):
                return Inconclusive(
                    f"{place} the old variant died, so there is nothing to compare with: {error}"
                )
        return ServiceDied(f"{place} the new variant died, and the old one did not.\n{error}")


@contextmanager
def _launched(lab: Lab, plan: Plan, variants: Sequence[str], redactor: Redactor) -> Iterator[_Replay]:
    if lab.variant in variants and not plan.environments:
        lab = copy.copy(lab)
        lab.variant = None  # laid under the other one, it would make the two alike
    # The pool is left first, so that every launch has ended by the time that they are torn down.
    with ExitStack() as teardown, ThreadPoolExecutor(len(variants)) as pool:

        def launch(index: int, variant: str) -> Side:
            if variant in plan.environments:
                launched = lab.launch(env=plan.environments[variant])
            else:
                # Like new, the control is set up anew, so that ids and times in seeded rows show as noise.
                launched = lab.launch(variant, twin=index == 1)
            stack = teardown.enter_context(launched)
            if plan.prepare:
                plan.prepare(stack)
            return Side(variant, stack, redactor, plan.until, plan.ignore)

        sides = list(pool.map(launch, range(len(variants)), variants))
        patience = max(lab.target.patience_seconds, PROVIDER_SECONDS if len(sides) == 1 else 0)
        settler = Settler(sides, plan.quiet_seconds, patience)
        yield _Replay(sides, settler, pool, redactor)
