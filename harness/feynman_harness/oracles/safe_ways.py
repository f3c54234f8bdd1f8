"""The way to write a statement so that it does not block writes for long. It is advice, and decides nothing."""

from typing import Any

from pglast import ast, parse_sql
from pglast.enums import AlterTableType, ConstrType
from pglast.parser import ParseError

COMMIT_FIRST = (
    "Commit the change of schema first. Then read or fill the table in a transaction of its own, "
    "in batches if it is large."
)
IN_TWO_STEPS = (
    "Add the constraint NOT VALID and commit. Then VALIDATE CONSTRAINT in a transaction of its own."
)
CONCURRENTLY = (
    "CREATE INDEX CONCURRENTLY, outside any transaction. Put DROP INDEX CONCURRENTLY IF EXISTS before it, "
    "since an interrupted build leaves an invalid index."
)
FROM_AN_INDEX = "CREATE UNIQUE INDEX CONCURRENTLY, and then ADD CONSTRAINT … USING INDEX."
NOT_NULL = (
    "Add CHECK (column IS NOT NULL) NOT VALID and commit. VALIDATE it in a transaction of its own. "
    "SET NOT NULL then needs no scan."
)
NEW_COLUMN = (
    "Add a column of the new type, write to both, copy in batches, and drop the old one in a later release."
)
PLAIN_COLUMN = (
    "Add the column with no default or a constant one. Then set the default, and fill the rows in batches."
)
IN_A_PAUSE = "PostgreSQL has no way to do this without blocking. Do it in a pause, and set `online = false`."

BY_CONSTRAINT = {
    ConstrType.CONSTR_FOREIGN: IN_TWO_STEPS,
    ConstrType.CONSTR_CHECK: IN_TWO_STEPS,
    ConstrType.CONSTR_UNIQUE: FROM_AN_INDEX,
    ConstrType.CONSTR_PRIMARY: FROM_AN_INDEX,
    ConstrType.CONSTR_EXCLUSION: IN_A_PAUSE,
    ConstrType.CONSTR_NOTNULL: NOT_NULL,
}
BY_ALTERATION = {
    AlterTableType.AT_SetNotNull: NOT_NULL,
    AlterTableType.AT_AlterColumnType: NEW_COLUMN,
    AlterTableType.AT_ValidateConstraint: "Commit first, and VALIDATE in a transaction of its own.",
    AlterTableType.AT_AttachPartition: "First give the table a validated CHECK constraint that matches its bounds.",
}
BY_STATEMENT: dict[type, str] = {
    ast.IndexStmt: CONCURRENTLY,
    ast.ReindexStmt: "REINDEX … CONCURRENTLY, outside any transaction.",
    ast.AlterDomainStmt: IN_A_PAUSE,
}


def safe_way(statement: str, *, rewrites: bool) -> str:
    """Nothing for a statement that takes no such lock by itself."""
    try:
        node: Any = parse_sql(statement)[0].stmt
    except (ParseError, IndexError, UnicodeError):
        return ""
    ways = [BY_STATEMENT.get(type(node))]
    if isinstance(node, ast.AlterTableStmt):
        ways = [way for command in node.cmds or () for way in _for_alteration(command, rewrites)]
    return " ".join(dict.fromkeys(filter(None, ways))) or (IN_A_PAUSE if rewrites else "")


def _for_alteration(command: Any, rewrites: bool) -> list[str | None]:
    if command.subtype == AlterTableType.AT_AddConstraint:
        return [BY_CONSTRAINT.get(command.def_.contype)]
    if command.subtype == AlterTableType.AT_AddColumn:
        inline = [BY_CONSTRAINT.get(constraint.contype) for constraint in command.def_.constraints or ()]
        return [PLAIN_COLUMN] if rewrites else [way for way in inline if way != NOT_NULL]
    return [BY_ALTERATION.get(command.subtype)]
