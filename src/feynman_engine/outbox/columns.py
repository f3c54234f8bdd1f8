"""What a table needs in order to be an outbox."""

from enum import StrEnum
from typing import Any

from sqlalchemy import (
    Boolean,
    CheckConstraint,
    Column,
    ColumnElement,
    DateTime,
    Index,
    Integer,
    String,
    Table,
    Text,
    Uuid,
    false,
    func,
    literal_column,
)


class Status(StrEnum):
    PENDING = "pending"
    CLAIMING = "claiming"
    RETRYING = "retrying"
    DELIVERED = "delivered"
    DEAD_LETTER = "dead_letter"

    @property
    def sql(self) -> ColumnElement[str]:
        """A literal: a parameter would hide from the planner that a partial index applies."""
        return literal_column(f"'{self.value}'", String)


WAITING = (Status.PENDING.sql, Status.RETRYING.sql)
FINISHED = (Status.DELIVERED.sql, Status.DEAD_LETTER.sql)


def outbox_columns() -> list[Column[Any]]:
    moment = DateTime(timezone=True)
    return [
        Column("id", Uuid, primary_key=True, server_default=func.gen_random_uuid()),
        Column("status", String(16), nullable=False, server_default=Status.PENDING.value),
        # Counted at the claim, so that an event that kills its worker still runs out of attempts (C4).
        Column("attempt_count", Integer, nullable=False, server_default="0"),
        # The fence: new with every claim, and required by every write-back.
        Column("claim_token", Uuid),
        # The last claim expired, and this event may be what killed the worker.
        Column("suspect", Boolean, nullable=False, server_default=false()),
        Column("next_attempt_at", moment, nullable=False, server_default=func.now()),
        Column("last_error", Text),
        Column("delivered_at", moment),
        Column("created_at", moment, nullable=False, server_default=func.now()),
        # While the row is claiming, the last sign of life from its worker.
        Column("updated_at", moment, nullable=False, server_default=func.now()),
    ]


def add_outbox_indexes(table: Table, lane: Column[Any], *claimable: ColumnElement[bool]) -> None:
    """Index only what can be claimed or released, so that neither reads the backlog or the history.

    `lane` is the column by which relays divide the table. `claimable` narrows what may be claimed.
    """
    row = table.c
    waiting: ColumnElement[bool] = row.status.in_(WAITING)
    for condition in claimable:
        waiting &= condition
    claiming = row.status == Status.CLAIMING.sql
    Index(f"ix_{table.name}_due", lane, row.suspect, row.next_attempt_at, postgresql_where=waiting)
    Index(f"ix_{table.name}_claiming", lane, row.updated_at, postgresql_where=claiming)
    statuses = ", ".join(f"'{status}'" for status in Status)
    table.append_constraint(CheckConstraint(f"status IN ({statuses})", name=f"chk_{table.name}_status"))


def wake_relays(lane: Column[str]) -> ColumnElement[Any]:
    """Put this in an INSERT's RETURNING. PostgreSQL folds repeats and delivers at commit."""
    return func.pg_notify(lane.table.name, lane)
