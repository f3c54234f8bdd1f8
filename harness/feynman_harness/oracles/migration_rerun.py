"""MIGRATION-RERUN: interrupted and run again, a migration ends as a clean run does."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from feynman_harness.oracles.violation import Effect, Violation
from feynman_harness.report.overview import plural
from feynman_harness.report.text import one_line, shorten
from feynman_harness.trial.migration_history import EndState, MigrationRun, TableDigest

RERUN = "MIGRATION-RERUN"
ALL_OR_NOTHING = (
    "Make the change and the note that it is done one transaction. "
    "What cannot be in a transaction must be harmless to repeat, as with IF NOT EXISTS."
)
INVALID_INDEX = (
    "Put DROP INDEX CONCURRENTLY IF EXISTS before the build. IF NOT EXISTS keeps the invalid index."
)


class RowDifference(NamedTuple):
    table: str
    column: str
    """Empty for the number of rows."""
    measure: str


def row_differences(clean: EndState, other: EndState) -> set[RowDifference]:
    """A transaction that is rolled back uses up values of a sequence, so other ids are no difference."""
    shared = {
        name: (table, other.tables[name]) for name, table in clean.tables.items() if name in other.tables
    }
    differing = {
        f"{name}.{column}"
        for name, (one, two) in shared.items()
        for column in one.values
        if one.values[column] != two.values.get(column)
    }
    shifted = {column for column, source in clean.serials.items() if source in differing}
    return {found for name, pair in shared.items() for found in _differences(name, *pair, shifted)}


def _differences(name: str, one: TableDigest, two: TableDigest, shifted: set[str]) -> Iterator[RowDifference]:
    if one.rows != two.rows:
        yield RowDifference(name, "", "rows")
        return
    has_same_keys = all(one.values[column] == two.values.get(column) for column in one.key)
    for column in one.values.keys() & two.values.keys():
        if one.filled.get(column) != two.filled.get(column):
            yield RowDifference(name, column, "nulls")
        elif f"{name}.{column}" not in shifted and (
            one.values[column] != two.values[column]
            or (has_same_keys and one.by_key.get(column) != two.by_key.get(column))
        ):
            yield RowDifference(name, column, "values")


def failed_again(interruption: str, rerun: MigrationRun, dirty_mark: str) -> Violation:
    statement = rerun.last_error
    if dirty_mark:
        what, cause = (
            f"finds its tool's dirty mark ({dirty_mark}) and refuses to run",
            f"dirty mark {dirty_mark}",
        )
        advice = f"Only a repair by hand clears the mark. {ALL_OR_NOTHING}"
    elif statement:
        what, cause = f"fails: {one_line(statement.error, 200)}", f"a second run fails at {statement.label}"
        advice = INVALID_INDEX if "concurrently" in statement.text.lower() else ALL_OR_NOTHING
    else:
        what, cause, advice = "fails", "a second run fails", ALL_OR_NOTHING
    lines = [
        f"Statement: {shorten(statement.text, 1000)}" if statement else "",
        f"Safe way: {advice}",
        rerun.failure,
    ]
    summary = f"After {interruption}, the next run {what}"
    return Violation(RERUN, summary, "\n".join(filter(None, lines)), "partial", frozenset({cause}))


def ended_otherwise(
    interruption: str, clean: EndState, end: EndState, differences: Collection[RowDifference]
) -> Violation | None:
    """`differences` are those in the rows that clean runs do not have among themselves."""
    start = f"After {interruption}, the next run succeeds"
    if clean.schema != end.schema:
        missing, extra = sorted(clean.schema - end.schema), sorted(end.schema - clean.schema)
        is_invalid = any(line.startswith("INVALID") for line in extra)
        return Violation(
            RERUN,
            f"{start} but leaves {'an invalid index' if is_invalid else 'another schema'}.",
            f"Safe way: {INVALID_INDEX if is_invalid else ALL_OR_NOTHING}",
            "partial",
            frozenset(
                {f"a second run ends {'with' if extra else 'without'} {one_line((extra or missing)[0], 120)}"}
            ),
            *(tuple(Effect("schema", line) for line in lines) for lines in (missing, extra)),  # type: ignore[arg-type]
        )
    if not differences:
        return None
    table, column, _ = min(differences)
    ours, theirs = end.tables[table].rows, clean.tables[table].rows
    place = f"{table}.{column}" if column else table
    what = f"other values in {place}" if column else f"{plural(ours, 'row')} in {place}, not {theirs}"
    return Violation(
        RERUN,
        f"{start} but leaves {what}.",
        f"Safe way: {ALL_OR_NOTHING}",
        "lost" if ours < theirs else "doubled" if ours > theirs else "partial",
        frozenset({f"a second run ends with other rows in {place}"}),
    )
