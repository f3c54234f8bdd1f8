"""Plants one drawn mutant in a copy of the engine, and runs the suites that bear on it until a check fails."""

import compileall
import shutil
from typing import Literal

from pydantic import BaseModel

from tests.mutants.catalogue import ENGINE
from tests.mutants.judging import judging, write_target
from tests.mutants.kills import DEATH, all_passed, is_timeout
from tests.mutants.sample.drawing import SUITES

PATIENCES = (20, 60)
SEARCHES = ("/crashes", "/races")


class Verdict(BaseModel):
    outcome: Literal["killed", "survived", "does not start", "undecided"]
    clause: str = ""
    item: str = ""
    says: str = ""


class Trials:
    def __init__(self, folder, server):
        self._unchanged, self._mutated, self._server = folder / "unchanged", folder / "mutated", server
        shutil.copytree(ENGINE, self._unchanged / ENGINE.name)
        compileall.compile_dir(self._unchanged, quiet=1)

    def judge(self, mutant):
        shutil.rmtree(self._mutated, ignore_errors=True)
        shutil.copytree(self._unchanged, self._mutated)
        (self._mutated / ENGINE.name / mutant.file).write_text(mutant.source(), encoding="utf-8")
        suites = SUITES[mutant.file].split()
        # A run puts its sweeps and races first, and they are the dearest, so they get a run of their own.
        searches = [suite for suite in suites if suite.endswith(SEARCHES)]
        for stage in filter(None, ([suite for suite in suites if suite not in searches], searches)):
            if verdict := self._first_trouble(stage):
                return verdict
        return Verdict(outcome="survived")

    def _first_trouble(self, suites):
        """A wait that ran out, or a failed start, counts only if the unchanged engine then passes that item."""
        for patience in PATIENCES:
            results = self._run(self._mutated, suites, patience)
            if all_passed(results):
                return None
            checks = [(result, check) for result in results.items for check in result.checks]
            result, check = min(
                checks, key=lambda pair: (pair[1].status != "failed", pair[1].status == "passed")
            )
            says = (result.findings[0].summary if result.findings else check.detail)[:300]
            seen = {"clause": check.clause, "item": result.item, "says": says}
            ran_out = check.status == "failed" and is_timeout(check.clause, says)
            if check.status == "failed" and not ran_out:
                return Verdict(outcome="killed", **seen)
            exits = result.cannot_start and DEATH.match(says)
            if (ran_out or exits) and all_passed(self._run(self._unchanged, [result.item], patience)):
                return Verdict(outcome="does not start" if exits else "killed", **seen)
        return Verdict(outcome="undecided", **seen)

    def _run(self, folder, items, patience):
        write_target(folder, patience)
        with judging(folder, self._server, items, "--exitfirst") as finish:
            return finish()
