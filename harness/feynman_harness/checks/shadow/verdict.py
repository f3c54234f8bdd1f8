"""From a shadow run to checks, findings, and what the reviewer is shown."""

from collections.abc import Callable
from typing import Any

from feynman_harness.checks.shadow.causes import Cause
from feynman_harness.checks.shadow.run import Result
from feynman_harness.checks.shadow.start import THE_START
from feynman_harness.compare.noise import MEANING
from feynman_harness.compare.observation import START, TRANSIENT
from feynman_harness.redaction import Redactor, excerpts
from feynman_harness.report import shadow_records as records
from feynman_harness.report.evidence import Evidence
from feynman_harness.report.record import Harm
from feynman_harness.report.text import one_line
from feynman_harness.scenario.case import Case
from feynman_harness.target.shadow_spec import Expected
from feynman_harness.values import parse_body

MOST_NOISE = 300
MOST_ITEMS_TO_TRIM = 200
WORDS = {
    "value": "has another value",
    "type": "has another type",
    "reference": "refers to something else",
    "format": "has another format",
    "order": "are in another order",
}
HARMS: dict[str, Harm] = {"removed": "removed", "added": "added", "order": "order", "split": "partial"}
WRITES = {
    "insert": "row in",
    "update": "change to a row of",
    "delete": "deletion from",
    START: "row in",
    TRANSIENT: "short-lived row in",
    "heartbeat": "heartbeat in",
    "interim": "state on the way in",
}
THINGS = {"model": "model call", "callbacks": "callback"}


def judge(result: Result, evidence: Evidence, clause: str, clause_for: Callable[[Expected], str]) -> None:
    """`clause` says that nothing else differs. `clause_for` names the one that an expected difference tests."""
    plan, causes = result.plan, result.causes
    unexpected = causes.unexpected()
    shown = [_show(result, cause) for cause in unexpected]
    for found, cause in zip(unexpected, shown, strict=True):
        name = f"{cause.where[0]} {cause.change}"
        if cause.outcome == "different":
            cause.finding = evidence.failed(
                clause,
                cause.summary,
                _story(cause),
                name=name,
                focus={"cause": cause.summary.rpartition(", in ")[0]},
                harm=_harm(found),
                cause=_cause_name(found, name),
            ).id
        else:
            advice = f"Two runs of '{plan.old}' disagree there too. Make it repeatable, or add it to shadow.ignore."
            evidence.inconclusive(clause, f"{cause.summary} {advice}", name=name)
    doubt = result.coverage.doubt()
    faults = "; ".join(map(str, result.traffic.faults))
    for reason in filter(None, [doubt, _stale_recording(result), faults and f"Not replayed: {faults}."]):
        evidence.inconclusive(clause, reason)
    run = records.ShadowRun(
        old=plan.old,
        new=plan.new,
        traffic=result.traffic.path.name,
        cases=len(result.traffic),
        same=causes.outcomes["same"],
        expected=causes.outcomes["expected"],
        different=causes.outcomes["different"],
        compared=dict(result.effects),
        causes=shown,
        expectations=_judge_expectations(result, evidence, clause_for, doubt),
        noise=[
            records.ShadowNoise(where=result.redactor.plain(place), treatment=MEANING[sort], count=seen.count)
            for (place, sort), seen in sorted(result.noise.places.items())[:MOST_NOISE]
        ],
        skipped=[records.ShadowSkip(reason=str(skip), count=skip.count) for skip in result.traffic.skips],
    )
    if not shown and not doubt:
        evidence.passed(
            clause, f"{run.cases} cases: {run.same} the same, {run.expected} differing as expected."
        )
    evidence.attach(run)
    if plan.ignore:
        evidence.left_out(f"Shadow: not compared, by request: {', '.join(plan.ignore)}.")
    for spot in _blind_spots(result):
        evidence.blind_spot(f"Shadow: {spot}")


def _judge_expectations(
    result: Result, evidence: Evidence, clause_for: Callable[[Expected], str], doubt: str | None
) -> list[records.ShadowExpectation]:
    plan, shown = result.plan, []
    examples = {cause.expected: cause for cause in reversed(result.causes.grouped())}
    for index, (expected, cases) in enumerate(zip(plan.expected, result.causes.seen, strict=True)):
        # Other traffic than a pack's own need not reach all that the pack expects.
        required = index in plan.required or result.causes.is_provoked[index]
        clause, where = clause_for(expected), ", ".join(expected.where)
        name = f"expected {index + 1} {expected.where[0]}"
        if cases:
            evidence.passed(
                clause, f"{where} differs as {expected.clause} demands, in {cases} cases.", name=name
            )
        elif required and doubt:
            evidence.inconclusive(clause, doubt, name=name)
        elif required:
            summary = f"The difference that {expected.clause} demands at {where} never occurred."
            detail = (
                f"{expected.reason}\nEither '{plan.new}' lacks the change, or no case reaches it.".strip()
            )
            evidence.failed(clause, summary, detail, name=name, cause=f"{expected.clause} absent at {where}")
        facts = expected.model_dump(include={"clause", "where", "reason"})
        example = _example(examples[index], result.redactor) if cases else None
        shown.append(records.ShadowExpectation(**facts, cases=cases, required=required, example=example))
    return shown


def _show(result: Result, cause: Cause) -> records.ShadowCause:
    where, kind, *_ = cause.example
    # Chance explains a difference only about as often as it showed between the two old runs.
    by_chance = max(
        sum(other.cases for other in run.grouped() if where in other.where) for run in result.unstable
    )
    count = (
        "the starting state" if cause.case is THE_START else f"{cause.cases} of {len(result.traffic)} cases"
    )
    places = [result.redactor.plain(place) for place in cause.where]
    example = _example(cause, result.redactor)
    what = _what(places[0], kind, example.old, example.new)
    return records.ShadowCause(
        outcome="unstable" if by_chance and cause.cases <= 3 * by_chance + 2 else "different",
        where=places,
        change=kind,
        summary=f"{what}, in {count}.",
        cases=cause.cases,
        example=example,
    )


def _harm(cause: Cause) -> Harm:
    """A whole row or call that is missing or extra costs far more than a field does."""
    where, kind, *_ = cause.example
    write = where.rpartition(":")[2]
    is_call = where in THINGS or (where.startswith("calls.") and where.count(".") == 1)
    if kind == "removed" and (is_call or write in ("insert", "update", "delete", START)):
        return "lost"
    if kind == "added" and (is_call or write in ("insert", "delete")):
        return "lost" if write == "delete" else "doubled"
    return "status" if where == "response.status" else HARMS.get(kind, "value")


def _cause_name(cause: Cause, name: str) -> str:
    """The same in every run, so that a team can accept this one cause."""
    where, _, old, new = cause.example
    if where == "response.status":
        return f"{where} {old} to {new}"
    return f"{name} at the start" if cause.case is THE_START else name


def _example(cause: Cause, redactor: Redactor) -> records.ShadowExample:
    where, kind, old, new = cause.example
    if kind == "order" and len(old) <= MOST_ITEMS_TO_TRIM:
        old, new = ([_gist(item, others) for item in items] for items, others in ((old, new), (new, old)))
    old, new = excerpts(
        None if kind == "added" else redactor.text(old, where),
        None if kind == "removed" else redactor.text(new, where),
    )
    request = _request(cause.case, redactor)
    return records.ShadowExample(source=cause.case.source, request=request, old=old, new=new)


def _gist(item: Any, others: list[Any]) -> Any:
    """An item less the members that no item of the other side shares: ids and times would bury the order."""
    if not isinstance(item, dict):
        return item
    gist = {}
    for key, value in item.items():
        peers = [other[key] for other in others if isinstance(other, dict) and key in other]
        if isinstance(value, dict) or value in peers:
            gist[key] = _gist(value, peers)
    return gist or item


def _what(where: str, kind: str, old: str | None, new: str | None) -> str:
    if where == "response.status":
        return f"The status is {new}, not {old}"
    if kind == "split":
        return f"One transaction that writes to {where.rpartition(':')[0]} has become several"
    if kind in WORDS:
        return f"The items of {where} {WORDS[kind]}" if kind == "order" else f"{where} {WORDS[kind]}"
    table, _, operation = where.rpartition(":")
    thing = f"{WRITES[operation]} {table}" if operation in WRITES else THINGS.get(where)
    if where.startswith("calls.") and where.count(".") == 1:
        thing = f"call to {where.removeprefix('calls.')}"
    if thing:
        return f"There is an extra {thing}" if kind == "added" else f"A {thing} is missing"
    return f"Something is {'added' if kind == 'added' else 'missing'} at {where}"


def _request(case: Case, redactor: Redactor) -> str:
    if case is THE_START:
        return ""
    line = redactor.plain(f"{case.method} {case.path}")
    body = parse_body(case.body)
    text = redactor.plain(body) if isinstance(body, str) else redactor.text(body)
    return f"{one_line(line, 500)}\n{excerpts(text, None)[0]}".rstrip()


def _story(cause: records.ShadowCause) -> str:
    example = cause.example
    lines = [
        f"Where: {', '.join(cause.where)}",
        f"Smallest case: {', '.join(filter(None, [example.source, example.request]))}",
        f"Old: {example.old or '(nothing)'}",
        f"New: {example.new or '(nothing)'}",
    ]
    return "\n".join(lines)


def _stale_recording(result: Result) -> str | None:
    if result.plan.replies and result.unanswered:
        name = result.plan.replies.name
        return f"{name} has no reply for {result.unanswered} model calls. Record it again with --record-from."
    return None


def _blind_spots(result: Result) -> list[str]:
    spots = result.coverage.blind_spots()
    if skipped := sum(skip.count for skip in result.traffic.skips):
        spots.append(f"{skipped} records of {result.traffic.path.name} were skipped.")
    if result.unanswered and not result.plan.replies:
        spots.append(f"{result.unanswered} model calls had no scripted reply, and were answered with {{}}.")
    if varying := [place for place, sort in result.noise.places if sort not in ("id", "time")]:
        named = one_line(result.redactor.plain(", ".join(sorted(varying))), 300)
        spots.append(f"These vary between two old runs, so a change in them may be hidden: {named}.")
    if result.longest_wait:
        spots.append(f"Work that starts over {result.longest_wait:.3g} s after its request may not be seen.")
    return spots
