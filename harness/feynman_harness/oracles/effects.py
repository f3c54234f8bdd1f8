"""A history's effects as the comparer takes them: its rows and its calls, less what no outcome depends on."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import parse_qsl

from feynman_harness.channels.http.calls import MODEL, OutboundCall
from feynman_harness.compare.observation import Observation, Row, row_of
from feynman_harness.oracles import bookkeeping
from feynman_harness.postgres.changes import Change, net_effect
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.history import History
from feynman_harness.trial.plans import Restart
from feynman_harness.values import parse_body, unix_time

NOW = "(now)"
CLOCK_SLACK = 2
CALLS, AT_LEAST_ONE = "calls to ", "any "
"""These begin the names of the tables that calls are compared as, and of those in which only a lack counts."""


class Effects:
    """Reads every history of one comparison in the same way."""

    def __init__(self, baseline: Baseline, *, after_restart: bool = False) -> None:
        self._baseline = baseline
        unprompted = list(baseline.pace.background.changes)
        if after_restart:
            unprompted += [change for run in baseline.runs if run.plan == Restart() for change in run.changes]
        self._beating = {(c.table, column) for c in unprompted for column in row_of(c).changed}
        self._unprompted: dict[tuple[str, str], dict[str, Any]] = {}
        """For each sort of insert or delete that needs no request, the words that all such rows have."""
        for change in unprompted:
            if change.operation != "update":
                words = {k: v for k, v in row_of(change).values.items() if isinstance(v, str) and _is_word(v)}
                shared = self._unprompted.setdefault((change.table, change.operation), words)
                self._unprompted[change.table, change.operation] = dict(shared.items() & words.items())

    def of(self, history: History) -> Observation:
        writes: dict[tuple[str, str], list[Row]] = {}
        for change in net_effect(history.changes):
            if row := self._row(change, history.span):
                writes.setdefault((change.table, change.operation), []).append(row)
            elif change.operation == "insert" and self._is_a_job_left_waiting(change.table):
                writes[f"{AT_LEAST_ONE}job in {change.table}", "insert"] = [Row({})]
        for call in _distinct(history.calls):
            if call.upstream == MODEL:
                writes[f"{AT_LEAST_ONE}call to the model", "insert"] = [Row({})]
            else:
                values = {"request": f"{call.method} {call.path}", "body": _body(call)}
                writes.setdefault((CALLS + call.upstream, "insert"), []).append(
                    Row(_timeless(values, history.span))
                )
        return Observation(0, writes=writes)

    def left_out(self, history: History) -> Iterator[str]:
        """One line for each table and column that this history wrote and that is not compared."""
        for change in history.changes:
            table = change.table
            if queue := bookkeeping.queue_of(table):
                is_key = table.startswith("redis.")
                yield (
                    f"{queue}'s own keys in Redis"
                    if is_key
                    else f"{table}, since it holds {queue}'s own records"
                )
            elif table.startswith(bookkeeping.RATE_LIMITERS):
                yield f"{table}, since a rate limiter counts requests there"
            elif (table, change.operation) in self._unprompted:
                yield f"rows of {table} like those that the service also {change.operation}s when it is idle"
        for table, column in self._beating:
            if not bookkeeping.queue_of(table):
                yield f"{table}.{column}, since the service also writes it when it is idle"
        for pattern in self._baseline.bookkeeping:
            yield f"{pattern}, which is declared to be bookkeeping"

    def _row(self, change: Change, span: tuple[float, float]) -> Row | None:
        table, declared = change.table, self._baseline.bookkeeping
        if bookkeeping.queue_of(table) or bookkeeping.is_declared(declared, table):
            return None
        if table.startswith(bookkeeping.RATE_LIMITERS):
            return None
        row = row_of(change)
        words = self._unprompted.get((table, change.operation))
        if words is not None and all(row.values.get(column) == word for column, word in words.items()):
            return None
        values = {
            column: _timeless(value, span)
            for column, value in row.values.items()
            if (table, column) not in self._beating
            and not bookkeeping.is_declared(declared, f"{table}.{column}")
        }
        if change.operation == "update":
            # To move a time on to the present says nothing, and services often do it only now and then.
            before = row_of(Change(table, None, change.before)).values
            changed = row.changed & values.keys()
            if all(values[column] == NOW and unix_time(before.get(column)) for column in changed):
                return None
        return Row(values)

    def _is_a_job_left_waiting(self, table: str) -> bool:
        """With no worker running, the job in the queue is the only sign that the work was not lost."""
        return bool(bookkeeping.queue_of(table)) and not self._baseline.pace.has_background_work


def _distinct(calls: Iterable[OutboundCall]) -> Sequence[OutboundCall]:
    """The calls that had an effect, with each repeat that the receiver can recognise counted once."""
    kept: dict[object, OutboundCall] = {}
    for number, call in enumerate(calls):
        if not call.accepted or call.method in ("GET", "HEAD", "OPTIONS"):
            continue
        resource = call.upstream, call.path
        if call.method == "DELETE" and resource in kept and kept[resource].method == "PUT":
            del kept[resource]  # it takes the other back
        elif call.method in ("PUT", "DELETE"):
            kept[resource] = call
        else:
            kept.setdefault((resource, call.idempotency_key or number), call)
    return list(kept.values())


def _body(call: OutboundCall) -> Any:
    body = parse_body(call.body)
    is_form = isinstance(body, str) and "urlencoded" in call.headers.get("content-type", "")
    return dict(parse_qsl(body, keep_blank_values=True)) if is_form else body


def _timeless(value: Any, span: tuple[float, float]) -> Any:
    """The value with each time at which the service was running replaced by one word."""
    if isinstance(value, dict):
        return {key: _timeless(item, span) for key, item in value.items()}
    if isinstance(value, list):
        return [_timeless(item, span) for item in value]
    seconds = unix_time(value)
    return NOW if seconds and span[0] - CLOCK_SLACK <= seconds <= span[1] + CLOCK_SLACK else value


def _is_word(text: str) -> bool:
    return not any(character.isdigit() for character in text)
