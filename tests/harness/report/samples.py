"""Reports with every part filled in."""

from datetime import UTC, date, datetime

from feynman_harness.report.model import AcceptedCause, Finding, PartialRun, Report


def passing(text="An order is never stored without its lines"):
    return Report(
        verdict="PASS",
        reason="2 of 2 required clauses passed.",
        command="verify",
        started=datetime(2030, 1, 1, tzinfo=UTC),
        seconds=12,
        subject={
            "target": "orders",
            "target_file": "feynman.toml",
            "commit": "0a1b2c3d4e5f",
            "harness_version": "0.1.0",
            "contract_hash": "c0ffee" * 10,
            "seed": 7,
        },
        clauses=[
            _clause("ORD-10", "Orders §10", "passed", text),
            _clause("ORD-9", "Orders §9.1", "passed", text),
            _clause("ORD-STYLE", "Orders §9.2", "not_checked", text) | {"required": False, "checks": []},
        ],
        blind_spots=["State outside PostgreSQL is not seen."],
    )


def failing(text):
    """`text` stands wherever a report can hold words from outside."""
    example = {"source": "line 3", "request": text, "old": f"{text} 3", "new": f'{text} "3"'}
    cells = [
        {"fault": "error", "status": "passed"},
        {"fault": "kill", "status": "failed", "detail": text, "findings": ["F-1"]},
    ]
    report = passing(text).model_dump()
    report["subject"] |= {"target": text, "variant": text, "scope": text}
    report["clauses"] += [
        _clause("ORD-1", text, "failed", text),
        _clause("ORD-2", "Orders §2", "inconclusive", text),
        _clause("ORD-3", "Orders §2", "waived", text),
    ]
    waiver = {"clause": ["ORD-3"], "owner": text, "reason": text, "expires": date(2030, 2, 1)}
    finding = {"id": "F-1", "clause": "ORD-1", "summary": text, "detail": text, "log": text, "item": text}
    race = {
        "name": text,
        "sides": (text, "second"),
        "status": "failed",
        "schedules": 4,
        "preemption_bound": 1,
    }
    cause = {"outcome": "different", "where": [text, text], "change": "type", "summary": text, "cases": 2}
    expected = {"clause": text, "where": [text], "reason": text, "required": True}
    shadow = {"old": text, "new": text, "traffic": text, "cases": 4, "same": 1, "expected": 1, "different": 2}
    shadow |= {
        "causes": [cause | {"example": example, "finding": "F-1"}],
        "expectations": [
            expected | {"cases": 1, "example": example | {"old": None}},
            expected | {"cases": 0},
        ],
        "noise": [{"where": text, "treatment": "a time", "count": 3}],
        "skipped": [{"reason": text, "count": 5}],
    }
    since = {"started": report["started"], "verdict": "PASS", "commit": text, "contract_changed": True}
    report |= {
        "verdict": "FAIL",
        "reason": "1 of 5 required clauses failed.",
        "findings": [finding | {"seed": 7, "replay": "feynman replay F-1"}],
        "waivers": [waiver | {"state": state} for state in ("applied", "expired", "unused")],
        "blind_spots": [text],
        "sweeps": [
            {
                "operation": text,
                "steps": [{"sql": text, "cells": cells[1:]}, {"sql": "COMMIT", "cells": cells}],
            }
        ],
        "races": [race | {"trace": [{"side": 0, "sql": text, "note": text}, {"side": 1, "sql": "COMMIT"}]}],
        "shadows": [shadow],
        "stability": [{"clause": "ORD-1", "runs": 10, "failures": 2, "seeds": [7, 9]}],
        "since": since | {"changes": [{"clause": "ORD-1", "before": None, "after": "failed"}]},
    }
    return Report.model_validate(report)


def _clause(id, source, status, text):
    finding = "F-1" if status == "failed" else None
    check = {"clause": id, "name": text, "status": status, "detail": text, "finding": finding}
    words = dict.fromkeys(("says", "advice", "ruling", "reason"), text)
    return {"id": id, "source": source, "level": "frozen", "status": status, "checks": [check], **words}


COLUMNS = ", ".join(f"runs.column_{number} AS runs_column_{number}" for number in range(40))
LONG_SELECT = f"SELECT {COLUMNS} FROM runs WHERE runs.run_uuid = ?"


def with_causes():
    """Many harmless findings come first, as a frequent added field does, and the worst comes last."""
    report = failing("The old variant's behaviour is kept")

    def finding(number, harm, cause, **more):
        commands = {
            "replay": f"feynman replay F-{number}",
            "accept": f"feynman accept F-{number} --reason ''",
        }
        facts = {"clause": "ORD-1", "item": "item", "seed": 0, "harm": harm, "cause": cause, "summary": cause}
        return Finding(id=f"F-{number}", **commands, **facts, **more)

    report.findings = [
        *(finding(number, "added", f"Field {number} is added") for number in range(10, 30)),
        *(finding(number, "value", "The name differs") for number in (4, 5, 6)),
        finding(3, "status", "The status is 400, not 200"),
        finding(2, "lost", "A tag is lost", accepted="Tags are not used"),
        finding(1, "doubled", "A payment is doubled", extra=['payments {"id": 2}'], log="charged twice"),
    ]
    report.accepted = [
        AcceptedCause(clause="ORD-1", cause="A tag is lost", reason="Tags are not used", findings=["F-2"])
    ]
    report.subject.target, report.subject.variant = "orders", "legacy"
    report.subject.scope, report.waivers = "", []
    report.notices, report.left_out = ["A retry applies the request again"], ["The table job_log"]
    report.races[0].findings = ["F-1"]
    report.races[0].trace[0].sql = LONG_SELECT
    return report


def partial():
    report = passing()
    report.subject.scope = "only the sweep checks"
    report.partial = PartialRun(clauses_run=2, left_out=["ORD-20", "ORD-21", "ORD-22"], in_part=["ORD-9"])
    return report
