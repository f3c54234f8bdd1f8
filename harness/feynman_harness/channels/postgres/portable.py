"""Making set-up's statements fit a throwaway database.

Roles belong to a whole server, so a second set-up finds those of the first. And a dump names the roles and
the database of the server that it came from.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from pglast import ast, parse_sql
from pglast.enums import AlterTableType, ObjectType
from pglast.stream import RawStream
from pglast.visitors import Visitor
from psycopg.sql import Identifier

from feynman_harness.channels.postgres import sql

WORTH_PARSING = re.compile(
    rb"\b(role|user|group|owner|grant|revoke|policy|database|authorization|transaction_timeout)\b", re.I
)
NOTHING = "null"
ALREADY_THERE = "duplicate_object or unique_violation"
# Set-ups run side by side, and PostgreSQL fails one of two that change a role at the same moment.
IN_TURN = """begin lock table pg_catalog.pg_authid in share row exclusive mode;
exception when insufficient_privilege then null; end;"""


@dataclass
class Portable:
    """Rewrites the text of each statement on its way to the server."""

    database: str
    other_roles: Collection[str]
    """Roles that the run did not make. The service could not act for them, so they come to own nothing."""
    makes_roles: bool
    role: str
    """The one that set-up logs in as."""
    mentioned: set[str] = field(default_factory=set)
    _made_databases: set[str] = field(default_factory=set)

    def __call__(self, message: bytes) -> bytes:
        if not WORTH_PARSING.search(message):
            return message
        text = message.decode(errors="surrogateescape")
        for place in reversed(sql.split(text)):
            statement = text[place]
            if sql.first_word(statement) in ("create", "alter", "drop", "grant", "revoke", "set", "do"):
                text = text[: place.start] + self._rewrite(statement) + text[place.stop :]
        return text.encode(errors="surrogateescape")

    def _rewrite(self, statement: str) -> str:
        try:
            (raw,) = parse_sql(statement)
        except UnicodeError:
            return statement
        node: Any = raw.stmt
        if isinstance(node, ast.DoStmt) and re.search(r"\bcreate\s+(role|user)\b", statement, re.I):
            self.mentioned.update(re.findall(r"[\w-]+", statement.lower()))
            return _block(f"{IN_TURN}{statement}\n;")
        if self._point_at_our_database(node):
            statement = RawStream()(node)
        roles = _RolesIn()
        roles(raw)
        missing = sorted(roles.names.difference(self.other_roles, [self.role]))
        if isinstance(node, ast.DropRoleStmt) or (_gives_away(node) and not (self.makes_roles and missing)):
            return _block(_tolerating(NOTHING, ALREADY_THERE))
        if isinstance(node, ast.VariableSetStmt) and node.name == "transaction_timeout":  # new in version 17
            return _block(_tolerating(statement, "undefined_object"))
        if isinstance(node, ast.CreateRoleStmt):
            self.mentioned.add(str(node.role).lower())
            return _block(IN_TURN + _tolerating(statement, ALREADY_THERE))
        if missing and self.makes_roles:
            self.mentioned.update(name.lower() for name in missing)
            create = (f"create role {Identifier(name).as_string()}" for name in missing)
            made = "".join(_tolerating(role, ALREADY_THERE) for role in create)
            is_about_roles = isinstance(node, ast.AlterRoleStmt | ast.AlterRoleSetStmt | ast.GrantRoleStmt)
            return _block(f"{IN_TURN * is_about_roles}{made}{statement}\n;")
        if missing and isinstance(node, ast.GrantStmt | ast.AlterDefaultPrivilegesStmt):
            return _block(_tolerating(statement, "undefined_object"))
        return statement

    def _point_at_our_database(self, node: Any) -> bool:
        if isinstance(node, ast.CreatedbStmt):
            self._made_databases.add(str(node.dbname))
        elif isinstance(node, ast.AlterDatabaseSetStmt) and self._is_elsewhere(node.dbname):
            node.dbname = self.database
            return True
        elif isinstance(node, ast.AlterRoleSetStmt) and node.role and node.role.rolename in (None, self.role):
            node.database = self.database
            return True
        elif isinstance(node, ast.GrantStmt) and node.objtype == ObjectType.OBJECT_DATABASE:
            names = [name.sval for name in node.objects or ()]
            node.objects = tuple(ast.String(self.database if self._is_elsewhere(n) else n) for n in names)
            return True
        return False

    def _is_elsewhere(self, database: str | None) -> bool:
        return self.database not in str(database) and database not in self._made_databases


class _RolesIn(Visitor):
    def __init__(self) -> None:
        self.names: set[str] = set()

    def visit_RoleSpec(self, _: Any, node: ast.RoleSpec) -> None:
        self.names.update(filter(None, [node.rolename]))


def _gives_away(node: Any) -> bool:
    """Whether all that it does is to change an owner."""
    if isinstance(node, ast.AlterTableStmt):
        return all(command.subtype == AlterTableType.AT_ChangeOwner for command in node.cmds or ())
    return isinstance(node, ast.AlterOwnerStmt)


def _tolerating(statement: str, errors: str) -> str:
    return f"begin {statement}\n; exception when {errors} then null; end;"


def _block(body: str) -> str:
    return f"do $feynman$ begin {body} end $feynman$"
