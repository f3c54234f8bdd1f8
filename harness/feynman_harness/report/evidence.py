"""What one pytest item tells the report."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping

from pydantic import JsonValue

from feynman_harness.errors import UsageError, suggest
from feynman_harness.masking import untagged
from feynman_harness.report.model import Attachment, Check, Finding
from feynman_harness.report.record import Harm, Record, Status

# A report's reader has no such option to give.
PYTEST_HINTS = re.compile(r"\n.*Use -v to get more diff$|, use '?-vv'? to show$", re.MULTILINE)


class ItemResult(Record):
    item: str
    repeat: int = 0
    checks: list[Check] = []
    findings: list[Finding] = []
    attachments: list[Attachment] = []
    blind_spots: list[str] = []
    left_out: list[str] = []
    notices: list[str] = []
    notes: list[str] = []
    cannot_start: str | None = None


class Evidence:
    """The `evidence` fixture. A plain assertion needs none of it: the item's outcome is its clauses' status.

    It is for an item that judges several clauses, or goes on after a failure. A marked clause that it
    records nothing for takes the item's own outcome.
    """

    def __init__(
        self,
        item: str,
        known_clauses: Collection[str],
        seed: int = 0,
        repeat: int = 0,
        focus: Mapping[str, JsonValue] | None = None,
        replayed_clause: str | None = None,
    ) -> None:
        self.seed = seed
        self.focus = dict(focus or {})
        """In a replay, the finding's focus: the one fault or schedule to repeat. Otherwise empty."""
        self.replayed_clause = replayed_clause
        self.result = ItemResult(item=item, repeat=repeat)
        self._known_clauses = known_clauses

    def passed(self, clause: str, detail: str = "", *, name: str = "") -> None:
        self.record(clause, "passed", detail, name=name)

    def inconclusive(self, clause: str, reason: str, *, name: str = "") -> None:
        self.record(clause, "inconclusive", reason, name=name)

    def failed(
        self,
        clause: str,
        summary: str,
        detail: str = "",
        *,
        name: str = "",
        focus: Mapping[str, JsonValue] | None = None,
        log: str = "",
        harm: Harm = "",
        cause: str = "",
        operation: str = "",
        missing: Iterable[str] = (),
        extra: Iterable[str] = (),
    ) -> Finding:
        """Record a failure. The finding's id is the same in every run that fails in the same place."""
        place = untagged(json.dumps([self.result.item, clause, name, focus or {}], sort_keys=True))
        finding = Finding(
            id="F-" + hashlib.sha256(place.encode()).hexdigest()[:8],
            clause=clause,
            summary=summary,
            detail=PYTEST_HINTS.sub("", detail),
            log=log,
            item=self.result.item,
            seed=self.seed,
            focus=dict(focus or {}),
            harm=harm,
            cause=cause,
            operation=operation,
            missing=list(missing),
            extra=list(extra),
        )
        self.record(clause, "failed", summary, name=name).finding = finding.id
        self.result.findings.append(finding)
        return finding

    def record(self, clause: str, status: Status, detail: str = "", *, name: str = "") -> Check:
        if clause not in self._known_clauses:
            raise UsageError(f"There is no clause '{clause}'. {suggest(clause, self._known_clauses)}")
        item = self.result.item
        check = Check(
            clause=clause,
            name=f"{item} {name}" if name else item,
            status=status,
            detail=detail,
            repeat=self.result.repeat,
        )
        self.result.checks.append(check)
        return check

    def note(self, text: str) -> None:
        """Something that was seen, shown to the reviewer beside the check."""
        self.result.notes.append(text)

    def attach(self, attachment: Attachment) -> None:
        self.result.attachments.append(attachment)

    def blind_spot(self, text: str) -> None:
        """Something that this run could not see."""
        self.result.blind_spots.append(text)

    def left_out(self, text: str) -> None:
        """Something that was left out by design, such as an ignored table. It gets a line in every summary."""
        self.result.left_out.append(text)

    def notice(self, text: str) -> None:
        """Something that fails nothing but that a reviewer should know. It gets a line in every summary."""
        self.result.notices.append(text)
