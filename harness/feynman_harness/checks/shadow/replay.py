"""Traffic sent to several launched variants in step: each case ends on all of them before the next begins."""

import copy
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from feynman_harness.checks.shadow.instance import Instance
from feynman_harness.checks.shadow.plan import Plan
from feynman_harness.checks.shadow.settle import Settler
from feynman_harness.compare.observation import Observation
from feynman_harness.errors import Inconclusive, ServiceDied
from feynman_harness.postgres.successors import Renames
from feynman_harness.redaction import Redactor
from feynman_harness.scenario.case import Case, Response
from feynman_harness.target.lab import Lab


class Replay:
    def __init__(
        self, instances: list[Instance], settler: Settler, pool: ThreadPoolExecutor, redactor: Redactor
    ) -> None:
        self.instances = instances
        self.settler = settler
        self.has_new = False
        """Whether the last instance is the new variant's."""
        self._pool = pool
        self._redactor = redactor

    def play(
        self, case: Case, route: str, *, horizon: float | None = None, like: Hashable = None
    ) -> list[Observation]:
        """The last case has a `horizon` for late work. `like` is the shape of its effects in an earlier run."""
        try:
            answers = self._send(case)
            self.settler.after_case(route, answers, like)
            if horizon is not None:
                self.settler.after_traffic(horizon)
        except (ServiceDied, Inconclusive) as error:
            raise self._blame(case, error) from None
        return [instance.finish(answer) for instance, answer in zip(self.instances, answers, strict=True)]

    def _send(self, case: Case) -> list[Observation]:
        self._redactor.add([case.credentials, case.path, case.body])
        sent = list(self._pool.map(lambda instance: instance.send(case), self.instances))
        first = sent[0][1]
        for instance, (_, response) in zip(self.instances, sent, strict=True):
            # With no recorded response, the traffic is taken to name things as the old variant does.
            if first and response and not case.recorded.has_values:
                instance.client.learn(case, Response.of(first), response)
            instance.begin()
        return [seen for seen, _ in sent]

    def _blame(self, case: Case, error: Exception) -> Exception:
        place = f"At {case.source} ({case.route})"
        if isinstance(error, Inconclusive):
            return type(error)(f"{place}: {error}")
        olds = self.instances[:-1] if self.has_new else self.instances
        if any(process.died for instance in olds for process in instance.stack.processes):
            return Inconclusive(f"{place} the old variant died, so there is nothing to compare with: {error}")
        return ServiceDied(f"{place} the new variant died, and the old one did not.\n{error}")


@contextmanager
def launched(lab: Lab, plan: Plan, variants: Sequence[str], patience: float = 0) -> Iterator[Replay]:
    redactor = Redactor(lab.secrets)
    if lab.variant in (plan.old, plan.new) and not plan.environments:
        lab = copy.copy(lab)
        lab.variant = None  # laid under the other one, it would make the two alike
    # The pool is left first, so that every launch has ended by the time that they are torn down.
    with ExitStack() as teardown, ThreadPoolExecutor(len(variants)) as pool:

        def launch(index: int, variant: str) -> Instance:
            renames = Renames()
            # Like new, the control is set up anew, so that ids and times in seeded rows show as noise.
            if variant in plan.environments:
                launching = lab.launch(env=plan.environments[variant], wire=True)
            elif migrated := plan.migrated if variant == plan.new else None:
                launching, renames = (
                    lab.launch(migrated.variant, template=migrated.template, wire=True),
                    migrated.renames,
                )
            else:
                launching = lab.launch(variant, twin=index == 1, wire=True)
            stack = teardown.enter_context(launching)
            if plan.prepare:
                plan.prepare(stack)
            return Instance(variant, stack, redactor, plan.until, plan.ignore, renames)

        instances = list(pool.map(launch, range(len(variants)), variants))
        settler = Settler(instances, plan.quiet_seconds, max(patience, lab.target.patience_seconds))
        yield Replay(instances, settler, pool, redactor)
