"""MIGRATION-DATA: no row, value or constraint is lost, and the migration gets through the rows."""

import re
from collections.abc import Iterator, Mapping

from feynman_harness.oracles.violation import Effect, Violation
from feynman_harness.postgres.catalogue import Catalogue, Column, Constraint
from feynman_harness.postgres.lost_rows import Loss
from feynman_harness.postgres.successors import Successor
from feynman_harness.report.overview import plural
from feynman_harness.report.text import one_line, shorten
from feynman_harness.trial.migration_history import Executed, MigrationRun

DATA = "MIGRATION-DATA"
KINDS = {"u": "unique", "f": "foreign-key", "c": "check", "x": "exclusion"}
REFUSED_BY_THE_ROWS = ("22", "23")
"""The SQLSTATE classes of a bad value and of a broken constraint."""
MOST_STATEMENTS = 3
IF_MEANT = "If the loss is meant, accept this finding."
SAFE_WAYS = {
    "table": f"Copy its rows to where they now belong, or rename it. {IF_MEANT}",
    "rows": f"Narrow the statement, and mind ON DELETE CASCADE. {IF_MEANT}",
    "column": f"RENAME COLUMN and ALTER COLUMN … TYPE keep the values. {IF_MEANT}",
    "values": f"Change the column in place, to a type that holds every value, and fill in only nulls. {IF_MEANT}",
}


def failures(run: MigrationRun) -> Iterator[Violation]:
    """Some commands carry on after an error and report success, as psql does by default."""
    failed = [s for s in run.statements if s.changes_schema and s.sqlstate.startswith(REFUSED_BY_THE_ROWS)]
    if run.failure and (statement := run.last_error):
        yield _failure(statement, "The migration fails", run.failure)
    elif run.failure:
        yield Violation(
            DATA, "The migration fails.", run.failure, "error", frozenset({"the migration fails"})
        )
    elif failed:
        yield _failure(failed[0], "The command reports success, but the migration fails", "")


def _failure(statement: Executed, what: str, log: str) -> Violation:
    on_rows = statement.sqlstate.startswith(REFUSED_BY_THE_ROWS)
    lines = [
        f"Statement: {shorten(statement.text, 1000) or 'the commit'}",
        on_rows and "Safe way: Repair or fill in the rows that are there, in a step before this one.",
        log,
    ]
    return Violation(
        DATA,
        f"{what}{' on the rows' * on_rows}: {one_line(statement.error, 300)}",
        "\n".join(line for line in lines if line),
        "error",
        frozenset({f"the migration fails at {statement.label}"}),
    )


def lost_rows(loss: Loss, run: MigrationRun) -> Violation:
    place = ".".join(filter(None, [loss.table, loss.column]))
    what, cause = {
        "table": (f"The table {place} is gone, with {plural(loss.count, 'row')}.", "dropped"),
        "rows": (f"{place} has lost {plural(loss.count, 'row')}.", "loses rows"),
        "column": (f"The column {place} is gone, with {plural(loss.count, 'value')}.", "dropped"),
        "values": (f"{place} has {plural(loss.count, 'value')} changed or emptied.", "values changed"),
    }[loss.kind]
    detail = f"{statements_about(run, loss.table, loss.column)}\nSafe way: {SAFE_WAYS[loss.kind]}"
    missing, extra = (tuple(Effect(loss.table, row) for row in rows) for rows in (loss.examples, loss.now))
    return Violation(DATA, what, detail, "lost", frozenset({f"{place} {cause}"}), missing, extra)


def lost_constraints(
    before: Catalogue, after: Catalogue, heirs: Mapping[int, Successor], run: MigrationRun
) -> Iterator[Violation]:
    """One that went with its table or column is not named, since nothing is left for it to guard."""

    def violation(table: str, name: str, what: str) -> Violation:
        advice = "Add its replacement in the same migration. If it is meant to go, accept this finding."
        detail = f"{statements_about(run, table, name)}\nSafe way: {advice}"
        return Violation(DATA, what, detail, "rule", frozenset({f"{table} loses its constraint on {name}"}))

    for heir in heirs.values():
        for old, new in heir.columns.items():
            if old.not_null and not _refuses_nulls(after, heir, new):
                yield violation(heir.old.name, old.name, f"{heir.old.name}.{old.name} is no longer NOT NULL.")
    for constraint in before.constraints:
        owner = heirs.get(constraint.owner)
        if owner and owner.new and not _is_kept(constraint, after, heirs):
            kind, definition = KINDS[constraint.kind], one_line(constraint.definition, 200)
            what = (
                f"The {kind} constraint {constraint.name} of {owner.old.name} is gone or looser: {definition}"
            )
            yield violation(owner.old.name, constraint.name, what)


def _refuses_nulls(after: Catalogue, heir: Successor, column: Column) -> bool:
    return column.not_null or any(
        heir.new and c.owner == heir.new.oid and c.columns == [column.number] and _is_not_null(c)
        for c in after.constraints
    )


def _is_not_null(constraint: Constraint) -> bool:
    return bool(re.fullmatch(r'\((\w+|"[^"]+") IS NOT NULL\)', constraint.condition))


def _is_kept(old: Constraint, after: Catalogue, heirs: Mapping[int, Successor]) -> bool:
    owner, parent = heirs[old.owner], heirs.get(old.parent)
    columns = owner.numbers(old.columns)
    parent_columns = parent.numbers(old.parent_columns) if parent and parent.new else None
    if columns is None or (old.kind == "f" and parent_columns is None):
        return True
    touched = [(was, now) for was, now in owner.columns.items() if was.number in old.columns]
    if _is_not_null(old) and all(now.not_null for _, now in touched):
        return True
    # A change of type makes a constraint anew, under its name and with other casts in its text.
    is_reworded = any(was.type != now.type or was.name != now.name for was, now in touched)
    for new in after.constraints:
        if owner.new and (new.owner, new.kind) == (owner.new.oid, old.kind):
            has_its_condition = new.condition == old.condition or (is_reworded and new.name == old.name)
            if old.kind == "u":  # unique in fewer columns, or in more rows, is stricter
                is_heir = set(new.columns) <= set(columns) and (has_its_condition or not new.condition)
            elif old.kind == "f":
                pairs = set(zip(new.columns, new.parent_columns, strict=True))
                is_heir = bool(parent and parent.new and new.parent == parent.new.oid)
                needed = set(zip(columns, parent_columns or (), strict=True))
                # More columns are stricter too, unless a null in one of them turns the check off.
                required = {column.number for column in owner.new.columns if column.not_null}
                is_heir &= needed <= pairs and all(own in required for own, _ in pairs - needed)
            else:
                is_heir = has_its_condition
            if is_heir or new.oid == old.oid:
                return True
    return False


def statements_about(run: MigrationRun, table: str, part: str = "") -> str:
    """The statements that name a thing, or else those that touched its table."""

    def names(statement: Executed, name: str) -> bool:
        word = re.escape(name.rpartition(".")[2])
        return bool(re.search(rf"(?<!\w){word}(?!\w)", statement.text, re.IGNORECASE))

    changing = [statement for statement in run.statements if statement.changes]
    found = (
        [s for s in changing if part and names(s, part) and names(s, table)]
        or [s for s in changing if part and names(s, part)]
        or [s for s in changing if table and names(s, table)]
        or [s for s in changing if any(use.table == table for use in s.uses)][:1]
        or changing
    )
    texts = list(dict.fromkeys(shorten(statement.text, 500) for statement in found))
    more = [f"and {len(texts) - MOST_STATEMENTS} more"] * (len(texts) > MOST_STATEMENTS)
    return "\n".join([*(f"Statement: {text}" for text in texts[:MOST_STATEMENTS]), *more])
