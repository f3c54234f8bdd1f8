"""The `shadow` fixture."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from feynman_harness.checks.migration.copies import copy_for_shadow
from feynman_harness.checks.shadow import run, verdict
from feynman_harness.checks.shadow.plan import PACK_FILE, make_plan, pack_shadow
from feynman_harness.errors import UsageError
from feynman_harness.report.evidence import Evidence
from feynman_harness.target.lab import Lab
from feynman_harness.target.stack import Stack


class ShadowRunner:
    def __init__(self, lab: Lab, evidence: Evidence) -> None:
        self._lab = lab
        self._evidence = evidence

    def compare(
        self,
        old: str,
        new: str,
        traffic: Path,
        *,
        clause: str,
        expected_clause: str,
        replies: Path | None = None,
        record_from: str | None = None,
    ) -> None:
        """Fail `clause` for each unexpected cause, and `expected_clause` for each expected one that is absent."""
        plan = make_plan(self._lab.target, self._lab.packs, old, new, traffic, replies)
        plan = replace(plan, migrated=copy_for_shadow(self._lab, old, new))
        if record_from and replies:
            run.record(self._lab, plan, record_from, replies)
        verdict.judge(run.run(self._lab, plan), self._evidence, clause, lambda _: expected_clause)

    def compare_corpus(
        self,
        pack_name: str,
        old: str,
        new: str,
        *,
        clause: str,
        environments: Mapping[str, Mapping[str, str]] | None = None,
        prepare: Callable[[Stack], None] | None = None,
    ) -> None:
        """Run a pack's shadow/shadow.yaml. Each of its expected differences tests the clause that it cites.

        `old` and `new` name variants, or keys of `environments`. `prepare` seeds each side before the traffic.
        """
        pack = self._lab.pack(pack_name)
        table, folder = pack_shadow(pack), (pack.folder / PACK_FILE).parent
        if not table.traffic:
            raise UsageError(f"{pack.folder / PACK_FILE} must set `traffic`.")
        replies = folder / table.replies if table.replies else None
        plan = make_plan(self._lab.target, [pack], old, new, folder / table.traffic, replies)
        # What the target expects of its own traffic is allowed here, and need not occur.
        required = range(len(plan.required), len(plan.expected))
        plan = replace(plan, required=required, environments=environments or {}, prepare=prepare)
        own = {known.id for known in pack.clauses}
        result = run.run(self._lab, plan)
        verdict.judge(result, self._evidence, clause, lambda e: e.clause if e.clause in own else clause)
