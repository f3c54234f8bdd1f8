"""The race search: every schedule of two requests, or two workers, up to a number of preemptions."""

from collections import Counter, deque
from dataclasses import dataclass, field

from feynman_harness.channels.step import Step
from feynman_harness.errors import Inconclusive
from feynman_harness.faults import processes
from feynman_harness.faults.judge import LIVENESS, Breach
from feynman_harness.faults.recording import IDLE_SECONDS, Recording
from feynman_harness.faults.runs import Run, Runs
from feynman_harness.faults.schedule import STALL_SECONDS, Course, Schedule, Scheduler, Workers
from feynman_harness.faults.turnstile import Turnstile
from feynman_harness.target.service_process import ServiceProcess

MOST_SCHEDULES = 2000
MOST_STALLS = 2
TRIES = 3
STALLED = (
    "One side made no progress while the other was stopped, and the server says that no lock held it. It waits "
    "inside the process (a mutex, one thread, one connection), where no order can be forced (see docs/faults.md)"
)


@dataclass
class Outcome:
    schedule: Schedule
    course: Course
    breaches: dict[str, Breach]


@dataclass
class Terms:
    preemptions: int = 1
    symmetric: bool = False
    of_workers: bool = False
    until_claimed: bool = False
    """A worker's turn ends with its first committed write."""
    blocking: str | None = None
    """The clause that fails if one worker's poll waits for the other's lock."""
    holds_background: bool = True
    """In a race of requests, whether the service's loops wait until it is over."""


@dataclass
class Search:
    runs: Runs
    recording: Recording
    terms: Terms
    findings: dict[str, Outcome] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    schedules: int = 0
    _workers: Workers | None = None
    _twin: ServiceProcess | None = None

    def run(self) -> None:
        """Breadth first, so that a finding has the fewest preemptions that can show it."""
        terms = self.terms
        queue = deque(Schedule(first) for first in range(1 if terms.symmetric else 2))
        while queue and len(self.doubts) < MOST_STALLS:
            if self.schedules == MOST_SCHEDULES:
                self.doubts.append(f"There are more than {MOST_SCHEDULES} schedules. Lower `preemptions`")
                return
            schedule = queue.popleft()
            course = self._judge(schedule).course
            if not schedule.switches and not course.choices and not course.stalled:
                self.doubts.append(
                    "The side that went first ran no SQL of its own, so there was nothing to order"
                )
            if course.reached and len(schedule.switches) < terms.preemptions:
                queue += [Schedule(schedule.first, (*schedule.switches, choice)) for choice in course.choices]

    def replay(self, schedule: Schedule) -> None:
        self.schedules += 1
        outcome = self._thoroughly(schedule)
        self._keep(outcome)
        if not outcome.course.reached:
            raise Inconclusive(
                "The service no longer runs the SQL of this schedule. Search again with `feynman race`."
            )

    def dismiss_twin(self) -> None:
        if self._twin:
            self._twin.kill()

    def _judge(self, schedule: Schedule) -> Outcome:
        runs = self.runs
        self.schedules += 1
        for _ in range(TRIES):
            outcome = self._try(schedule, runs.first_patience)
            if outcome.course.reached or outcome.course.stalled:
                break
        news = outcome.breaches.keys() - runs.failed
        if news & LIVENESS or (news and not runs.operation.own_ids):
            patience = runs.first_patience
            for _ in range(TRIES):
                proof = self._thoroughly(schedule)
                if not (lost := news - proof.breaches.keys()) or news & LIVENESS or runs.slowest > patience:
                    break
            else:
                self.doubts.append(f"{', '.join(sorted(lost))} broke once, but never again on a new service")
            outcome = proof
        self._keep(outcome)
        if not outcome.course.reached and not outcome.course.stalled:
            earlier = self._try(Schedule(schedule.first, schedule.switches[:-1]), runs.patience)
            if schedule.switches[-1] in earlier.course.choices:
                self.doubts.append(
                    f"A schedule could not be forced: it never came to {schedule.switches[-1].sql}"
                )
        return outcome

    def _keep(self, outcome: Outcome) -> None:
        for clause in outcome.breaches.keys() - self.runs.failed:
            self.findings[clause] = outcome
            self.runs.failed.add(clause)
        if outcome.course.stalled:
            last = outcome.course.trace[-1].sql if outcome.course.trace else "the start"
            self.doubts.append(f"{STALLED}. It stalled after: {last}")

    def _thoroughly(self, schedule: Schedule) -> Outcome:
        self.runs.reboot()
        return self._try(schedule, self.runs.patience)

    def _try(self, schedule: Schedule, patience: float) -> Outcome:
        if self.terms.of_workers:
            self._muster_workers()
        with self.runs.start(patience) as run:
            turnstile = run.tap.gate = Turnstile(
                self._is_background, self._workers.poll if self._workers else None
            )
            try:
                course, was_holding = self._follow(run, turnstile, schedule), run.tap.held_count
            finally:
                turnstile.open()
            run.end_holds()
            for client in run.clients:
                client.allow_retries()
            for work in run.works[len(run.clients) :] if course.stalled and not schedule.switches else ():
                run.send(work)
            run.settle(hurried=True)
            if course.blocked_poll and self.terms.blocking:
                run.judge.report(self.terms.blocking, Breach("One worker's claim waited for the other's"))
        if course.stalled and (was_holding or not schedule.switches) and self.terms.holds_background:
            self.terms.holds_background = False  # the request may need a loop, or a loop its connection
            return self._try(schedule, patience)
        return Outcome(schedule, course, run.judge.breaches)

    def _follow(self, run: Run, turnstile: Turnstile, schedule: Schedule) -> Course:
        run.tap.on_commit = run.judge.at_a_commit
        if workers := self._workers:
            client = run.send(run.works[0])
            if not run.wait(lambda: client.answered and len(turnstile.polls) >= workers.count):
                raise Inconclusive(f"Two workers did not both look for work with: {workers.poll}")
        elif self.terms.holds_background:
            # Workers that acted on one side's writes would make each run different.
            # A queue that is left running, though, needs its notifications.
            run.stack.wire.hold_notifications(not self.runs.operation.unordered)
            run.tap.hold(self._is_held)
            run.bench.wait_for_rest()
        usual = Counter(step.sql for step in self.recording.steps)
        return Scheduler(run, turnstile, usual, workers).follow(schedule)

    def _is_background(self, sql: str) -> bool:
        operation = self.runs.operation
        return sql in self.runs.habits.idle_sql or operation.ignores(sql) or operation.leaves_unordered(sql)

    def _is_held(self, step: Step) -> bool:
        return self._is_background(step.sql) and not self.runs.operation.leaves_unordered(step.sql)

    def _muster_workers(self) -> None:
        """Find the workers' poll, and start a twin of the process that runs it."""
        runs = self.runs
        runs.make_fresh()
        stack = runs.bench.stack
        if self._twin in stack.running and self._workers:
            return
        poll, original = self._find_poll()
        self._twin = runs.bench.start_twin(original)
        self._workers = Workers(poll, self._count_loops(poll), self.terms.until_claimed)

    def _find_poll(self) -> tuple[str, ServiceProcess]:
        """With the loops held until the request is answered, it is the first statement to find the work."""
        runs, habits = self.runs, self.runs.habits
        with runs.start(runs.patience) as run:
            run.stack.wire.hold_notifications(True)
            run.tap.hold(self._is_held)
            client = run.send(run.works[0])
            run.wait(lambda: client.answered, max(STALL_SECONDS, 2 * runs.slowest))
            start = len(run.tap.log)
            run.end_holds()
            run.settle()
            for step in run.tap.log[start:]:
                is_find = (step.wrote and step.sql not in habits.heartbeats) or (
                    step.rows and step.sql not in habits.productive
                )
                if step.opens and is_find and not runs.operation.ignores(step.sql):
                    return step.sql, processes.owners(run.stack, [step.client_port])[0]
        raise Inconclusive("No worker took anything from the database after the request was answered.")

    def _count_loops(self, poll: str) -> int:
        runs = self.runs
        with runs.start(runs.patience) as run:
            run.tap.hold(lambda step: step.sql == poll)
            run.send(run.works[0])
            if not run.wait(lambda: run.tap.held_count > 1):
                raise Inconclusive(
                    f"The second worker never looked for work with: {poll}\n{run.stack.describe()}"
                )
            if not self.terms.until_claimed:  # each further loop's poll would look like the end of a turn
                run.bench.watch_idle(IDLE_SECONDS)
            count = run.tap.held_count
            run.end_holds()
            run.settle()
        return count
