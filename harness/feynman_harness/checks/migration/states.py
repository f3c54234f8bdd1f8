"""Reading how a migration left a database."""

from psycopg.sql import SQL, Composable, Identifier

from feynman_harness.postgres.capture import SERIALS
from feynman_harness.postgres.catalogue import Catalogue, Table, read_catalogue
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.lost_rows import digest
from feynman_harness.postgres.version_tables import DIRTY_MARKS
from feynman_harness.trial.migration_history import EndState, TableDigest


def end_state(db: Database) -> EndState:
    catalogue = read_catalogue(db)
    tables = {table.name: _digest(db, table) for table in catalogue.whole_tables}
    return EndState(catalogue.description, tables, {row["name"]: row["source"] for row in db.rows(SERIALS)})


def _digest(db: Database, table: Table) -> TableDigest:
    names = [column.name for column in table.columns]
    key = [column.name for column in table.columns if column.number in table.key] or names[:1]
    keyed = SQL(", ").join([*map(Identifier, key), SQL("")])
    values: list[Composable] = [Identifier(name) for name in names]
    values += [SQL("row({}{})").format(keyed, Identifier(name)) for name in names]
    values += [SQL("case when {} is null then 0 end").format(Identifier(name)) for name in names]
    rows, *sums = digest(db, table, values)
    plain, by_key, filled = (dict(zip(names, sums[part * len(names) :], strict=False)) for part in range(3))
    return TableDigest(int(rows), plain, by_key, filled, tuple(key))


def dirty_mark(db: Database, catalogue: Catalogue) -> str:
    """The `table.column` in which a migration tool has noted that a run is unfinished, if there is one."""
    for table in catalogue.version_tables:
        for column in table.columns:
            if condition := DIRTY_MARKS.get(column.name.lower()):
                query = SQL("select from {} where {}::text {}")
                if db.exists(query.format(table.rows, Identifier(column.name), SQL(condition))):
                    return f"{table.name}.{column.name}"
    return ""
