"""What the proxy asks the server on the service's own connection, unseen by the service."""

from collections.abc import Iterable

from feynman_harness.channels.postgres import messages as m

# The counts run on across transactions, until the server publishes them while the connection is idle.
TUPLES = (
    b"(select coalesce(sum(pg_catalog.pg_stat_get_xact_tuples_inserted(oid)"
    b" + pg_catalog.pg_stat_get_xact_tuples_updated(oid)"
    b" + pg_catalog.pg_stat_get_xact_tuples_deleted(oid)), 0)"
    b" from pg_catalog.pg_class where oid >= 16384 and relkind = 'r')"
)
# A transaction gets its id at its first write or row lock; the tuple counters show the later writes.
TUPLES_IF_WRITING = b"case when pg_catalog.pg_current_xact_id_if_assigned() is not null then %b end" % TUPLES
COLUMN = b"feynman_answer"


def publish_counts(server_version: int) -> bytes:
    """Makes the counts start from zero. Before version 15, being idle for a moment is all that can be done."""
    return b"pg_catalog.pg_stat_force_next_flush()" if server_version >= 15 else b"null"


def in_a_batch(expression: bytes) -> bytes:
    """A statement to put after another in one message. The line break ends any comment."""
    return b"\n;select %b as %b;" % (expression, COLUMN)


def begins_an_answer(reply: bytes) -> bool:
    return reply[0] == m.ROW_DESCRIPTION and reply[7:].startswith(COLUMN + b"\0")


def take_answers(replies: Iterable[bytes]) -> tuple[list[bytes], list[bytes | None]]:
    """Separates the client's replies from the answers to questions that were put into its batch."""
    kept, answers, is_ours = [], [], False
    for reply in replies:
        is_ours |= begins_an_answer(reply)
        if not is_ours or reply[0] not in (m.ROW_DESCRIPTION, m.DATA_ROW, m.COMPLETE):
            kept.append(reply)
        elif reply[0] == m.DATA_ROW:
            answers.append(m.only_value(reply))
        elif reply[0] == m.COMPLETE:
            is_ours = False
    return kept, answers
