"""The `shadow` fixture."""

from pathlib import Path

from feynman_harness.errors import NotSupported
from feynman_harness.shadow import run, verdict
from feynman_harness.shadow.plan import PACK_FILE, make_plan, pack_shadow
from feynman_harness.signoff.evidence import Evidence
from feynman_harness.target.lab import Lab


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
        if record_from and replies:
            run.record(self._lab, plan, record_from, replies)
        verdict.judge(run.run(self._lab, plan), self._evidence, clause, lambda _: expected_clause)

    def compare_corpus(self, pack_name: str, *, clause: str, old_against_old: bool = False) -> None:
        """Run a pack's shadow/shadow.yaml. Each of its expected differences tests the clause that it cites."""
        pack = self._lab.pack(pack_name)
        table, target = pack_shadow(pack), self._lab.target
        if not (table.old and table.new and table.traffic):
            raise NotSupported(f"The pack's {PACK_FILE} must set old, new and traffic.")
        if missing := [name for name in (table.old, table.new) if name not in target.variants]:
            raise NotSupported(f"The shadow run needs [variants.{missing[0]}] in the target file.")
        folder = (pack.folder / PACK_FILE).parent
        new = table.old if old_against_old else table.new
        replies = folder / table.replies if table.replies else None
        plan = make_plan(target, self._lab.packs, table.old, new, folder / table.traffic, replies)
        own = {known.id for known in pack.clauses}
        result = run.run(self._lab, plan)
        verdict.judge(result, self._evidence, clause, lambda e: e.clause if e.clause in own else clause)
