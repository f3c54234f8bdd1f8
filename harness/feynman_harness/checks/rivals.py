"""What to race when nothing is declared: which operations meet, and which field of a request is its key."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from feynman_harness.channels.postgres.sql import names
from feynman_harness.checks.scenarios import Subject, operation_of, trials_of
from feynman_harness.compare.observation import row_of
from feynman_harness.oracles import bookkeeping, outcomes
from feynman_harness.postgres.changes import Key, net_effect
from feynman_harness.scenario import twins
from feynman_harness.scenario.case import Case
from feynman_harness.scenario.scenario import Scenario
from feynman_harness.trial.background import table_words, touches_data
from feynman_harness.trial.history import History
from feynman_harness.trial.plans import Clean
from feynman_harness.trial.service import LiveService

Row = tuple[str, str]
"""A table, and the values of a row's key."""


def likely_pairs(subjects: Sequence[Subject], keys: Sequence[Key]) -> list[tuple[Subject, Subject]]:
    """The pairs whose tables say that they may meet. Those that need the same earlier requests come first."""

    def closeness(one: Subject, other: Subject) -> int:
        a, b = one.footprint, other.footprint
        parents = [{k.identifies for k in keys if k.table in each.written} for each in (a, b)]
        reads_each_other = table_words(a.written) & b.words and table_words(b.written) & a.words
        is_unknown = any(each.is_declared for each in (one, other))  # its request may have met the other's
        meets = (
            a.written & (b.written | parents[1]) or b.written & parents[0] or reads_each_other or is_unknown
        )
        instances = nearest_instances(one.scenario, other.scenario)
        return 1 + _shared(*instances) + len(a.written & b.written) if meets and instances else 0

    ranked = [(closeness(*pair), pair) for pair in combinations(subjects, 2)]
    return [pair for rank, pair in sorted(ranked, key=lambda entry: -entry[0]) if rank]


def nearest_instances(one: Scenario, other: Scenario) -> tuple[Scenario, Scenario] | None:
    """A request of each kind, about the same things if the traffic has such. Neither may need the other first."""
    pairs = product((one, *one.others), (other, *other.others))
    free = [(a, b) for a, b in pairs if a.request not in b.given and b.request not in a.given]
    return max(free, key=lambda pair: _shared(*pair), default=None)


def merged_given(one: Scenario, other: Scenario) -> list[Case]:
    """What both need, each request once, and in the order of the traffic if they come from there."""
    given = [*one.given, *(case for case in other.given if case not in one.given)]
    earlier = one.earlier if len(one.earlier) > len(other.earlier) else other.earlier
    places = {case.source: place for place, case in enumerate(earlier)}
    if all(case.source in places for case in given):
        given.sort(key=lambda case: places[case.source])
    return given


def touch_the_same_rows(one: History, other: History, keys: Sequence[Key]) -> bool:
    """Whether one changes a row that the other changes or refers to, or each reads a table that the other writes."""
    (changed, referred), (other_changed, other_referred) = _rows(one, keys), _rows(other, keys)
    if changed & (other_changed | other_referred) or other_changed & referred:
        return True
    return _reads_from(one, other) and _reads_from(other, one)


def find_twin(subject: Subject, service: LiveService) -> tuple[str, Case] | None:
    """The request under another key, and the key's name, if sending it twice does no more than sending it once.

    The key is the field whose change makes the second request count: best by having effects, or else by taking
    another way through the service, as when it is refused for another reason.
    """
    baseline, scenario = subject.baseline(service), subject.scenario
    twice = baseline.runs_of(outcomes.TWICE)[0]
    if outcomes.repeat_differs(baseline, twice) and _ways(twice)[0] == _ways(twice)[1]:
        return None
    next_best = None
    for field, twin in twins.candidates(scenario.request):
        operation = operation_of(subject.name, scenario.given, [scenario.request, twin], ())
        trials = trials_of(service, operation, [subject], baseline.pace)
        both = trials.run(Clean((0, 1)))
        if len(both.attempts) < 2 or not both.attempts[1]:
            continue
        is_like_a_repeat = (both.statuses, _ways(both)[1]) == (twice.statuses, _ways(twice)[1])
        if both.attempts[1][-1].is_success and not is_like_a_repeat:
            return field, twin
        if not (next_best or is_like_a_repeat) and trials.run(Clean((1,))).attempts[0][-1].is_success:
            next_best = field, twin
    return next_best


def _ways(run: History) -> tuple[list[object], list[object]]:
    """The steps that the service took while it answered each of two requests."""

    def steps(index: int) -> Iterator[object]:
        attempts = run.attempts[index] if index < len(run.attempts) else ()
        for step in run.points.values() if attempts else ():
            if attempts[0].sent_at < step.finished_at < attempts[-1].answered_at:
                yield step.sql
        if attempts and not attempts[-1].is_success:
            yield attempts[-1].text

    return list(steps(0)), list(steps(1))


def _shared(one: Scenario, other: Scenario) -> int:
    return sum(case in other.given for case in one.given)


def _rows(run: History, keys: Sequence[Key]) -> tuple[set[Row], set[Row]]:
    """The rows that were there before and that it changes, and those that it refers to."""
    changed, referred = set[Row](), set[Row]()
    for change in net_effect(run.changes):
        if bookkeeping.queue_of(change.table):
            continue
        values, own = row_of(change).values, [key for key in keys if key.table == change.table]
        for key in own:
            row = key.identifies, repr(sorted(str(values.get(column)) for column in key.columns))
            referred.add(row)
            if change.before and key.identifies == change.table:
                changed.add(row)
        if not any(key.identifies == change.table for key in own):  # with no key, any row may be the same one
            (changed if change.before else referred).add((change.table, ""))
    return changed, referred


def _reads_from(reader: History, writer: History) -> bool:
    written = table_words(change.table for change in writer.changes)
    reads = (step.sql for step in reader.steps if touches_data(step))
    return any(
        names(sql) & written and (sql[:6].lower() != "insert" or "select" in sql.lower()) for sql in reads
    )
