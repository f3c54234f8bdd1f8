"""SQLAlchemy writes each statement and psycopg runs it.

SQLAlchemy's own async execution takes three to six times psycopg's CPU for a statement.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.rows import namedtuple_row
from sqlalchemy import ClauseElement, Dialect
from sqlalchemy.sql.compiler import SQLCompiler

Record = Any  # a named tuple of the statement's columns
Values = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Result:
    rows: list[Record]
    rowcount: int

    def __iter__(self) -> Iterator[Record]:
        return iter(self.rows)

    def first(self) -> Record | None:
        return self.rows[0] if self.rows else None

    def one(self) -> Record:
        [row] = self.rows
        return row

    def scalar(self) -> Any:
        return self.rows[0][0] if self.rows else None


@dataclass(frozen=True, slots=True)
class Connection:
    driver: psycopg.AsyncConnection[Any]
    dialect: Dialect

    async def execute(
        self, statement: ClauseElement, values: Values | None = None, *, prepare: bool = True
    ) -> Result:
        """psycopg prepares a statement at its sixth run, unless `prepare` is false."""
        cursor = self.driver.cursor(row_factory=namedtuple_row)
        await cursor.execute(*self._render(statement, values or {}), prepare=None if prepare else False)
        return Result([] if cursor.rownumber is None else await cursor.fetchall(), cursor.rowcount)

    async def execute_many(self, statement: ClauseElement, rows: Sequence[Values]) -> None:
        """The rows have the same keys."""
        if rendered := [self._render(statement, values) for values in rows]:
            await self.driver.cursor().executemany(rendered[0][0], [each for _, each in rendered])

    async def scalar(self, statement: ClauseElement, values: Values | None = None) -> Any:
        return (await self.execute(statement, values)).scalar()

    async def rollback(self) -> None:
        await self.driver.rollback()

    def _render(self, statement: ClauseElement, values: Values) -> tuple[str, Values]:
        compiled, converters = _compile(statement, tuple(values), self.dialect)
        if compiled.post_compile_params:  # an IN with a list of values
            state = compiled.construct_expanded_state(values)
            sql, parameters = state.statement, dict(state.parameters)
        else:
            sql, parameters = compiled.string, dict(compiled.construct_params(values))
        for name, convert in converters.items():
            parameters[name] = convert(parameters[name])
        return sql, parameters


@lru_cache(maxsize=256)
def _compile(
    statement: ClauseElement, keys: tuple[str, ...], dialect: Dialect
) -> tuple[SQLCompiler, dict[str, Callable[[Any], Any]]]:
    """Cached by identity, so a statement that runs often should be built once."""
    compiled = statement.compile(dialect=dialect, column_keys=keys)
    assert isinstance(compiled, SQLCompiler)
    converters: dict[str, Callable[[Any], Any]] = {
        name: convert
        for bind, name in compiled.bind_names.items()
        if not bind.expanding and (convert := bind.type.dialect_impl(dialect).bind_processor(dialect))
    }
    return compiled, converters
