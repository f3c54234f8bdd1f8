"""One proxied connection, run a step at a time.

Each Execute is sent with Flush instead of the client's Sync. The implicit transaction then stays open, so we
can ask the server what the statement did, and its commit becomes a step of its own. Replies are kept until
the client's own Flush or Sync, as the server would keep them.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from feynman_harness.channels.peer import Closed
from feynman_harness.channels.postgres import messages as m
from feynman_harness.channels.postgres import questions, sql
from feynman_harness.channels.postgres.peer import Peer
from feynman_harness.channels.step import WRITING_TAGS, Action, Gate, Step, Transaction

FLUSH, SYNC = m.build(m.FLUSH), m.build(m.SYNC)
IDLE_WAITS = frozenset({"pg_sleep", "pg_advisory_lock"})
# A code to which no client gives a meaning. Npgsql drops the connection at classes 53, 58, F0 and XX, many
# drivers retry at 08 and 40, and frameworks answer 4xx to 22, 23, 42 and P0001.
INJECTED_TEXT = "external routine exception (a fault injected by feynman)"
INJECTED = m.error("38000", INJECTED_TEXT)


@dataclass
class Controls:
    """What the connections of one proxy share."""

    gate: Gate | None = None
    holds_notifications: bool = False
    statement_count: int = 0
    backends: set[int] = field(default_factory=set)
    databases: set[str] = field(default_factory=set)
    ungated: set[str] = field(default_factory=set)
    wanted_tls: bool = False
    rewrite: Callable[[bytes], bytes] | None = None


class Session:
    def __init__(self, controls: Controls, connect: Callable[[Peer], Awaitable[object]]) -> None:
        self.stirred = asyncio.Event()
        self.client = Peer(self.stirred, is_client=True)
        self.transaction = Transaction()
        self._server = Peer(self.stirred, is_client=False)
        self._controls = controls
        self._connect = connect
        self._backend = 0
        self._port = 0
        self._version = 0
        self._statements: dict[bytes, bytes] = {}
        self._portals: dict[bytes, bytes] = {}
        self._unsent: list[bytes] = []
        self._replies: list[bytes] = []
        self._result_start = 0  # where in the replies those of the current step begin
        self._notifications: list[bytes] = []
        self._ready = False
        self._awaits_server = False
        self._in_block = False
        self._is_synced = True  # nothing has been sent to the server since its last ReadyForQuery
        self._skipping = False  # after an error the server ignores everything until Sync
        self._cut_after_answer = False

    async def run(self) -> None:
        try:
            await self._start()
            while True:
                await self._handle(await self._next_request())
        except Closed:
            self.client.send(self._replies)
        finally:
            self.client.close()
            self._server.close()

    @property
    def is_busy(self) -> bool:
        """Whether it is connecting, waits for the server, or has written and not committed.

        To sleep, or to queue for a leader's lock, is to be idle. So is a transaction that has only read.
        """
        statements = self.transaction.statements
        if not self._ready or any(step.wrote for step in statements):
            return True
        return self._awaits_server and not (statements and sql.names(statements[-1].sql) & IDLE_WAITS)

    def is_owed_more(self) -> bool:
        """Whether to go on after the client has hung up: it said goodbye, or it only came to cancel a query."""
        inbox = self.client.inbox
        return m.is_cancel_request(self.client.startup) or (bool(inbox) and inbox[-1][0] == m.TERMINATE)

    async def _start(self) -> None:
        startup = await self.client.receive()
        self._port = self.client.remote_port
        try:
            await self._connect(self._server)
        except OSError:
            raise Closed from None
        self._server.send([startup])  # a cancel request needs no more: the server acts on it and hangs up
        if m.is_cancel_request(startup):
            await self._server.receive()
        self._controls.databases.add(m.database_of(startup))

    async def _next_request(self) -> bytes:
        """Meanwhile pass on what the server says unasked: authentication, notifications, a last word."""
        while True:
            self.stirred.clear()
            unasked = [self._note(self._server.inbox.popleft()) for _ in range(len(self._server.inbox))]
            self._tell_client(unasked)
            if self._server.closed:
                raise Closed
            inbox = self.client.inbox
            if inbox and (self._ready or inbox[0][0] == m.PASSWORD):
                return inbox.popleft()
            if self.client.closed:
                raise Closed
            await self.stirred.wait()

    async def _handle(self, message: bytes) -> None:
        kind = message[0]
        if self._controls.rewrite and kind in (m.QUERY, m.PARSE):
            message = m.with_sql(message, self._controls.rewrite)
        if kind == m.TERMINATE:
            self._server.send([message])
            raise Closed
        if kind == m.SYNC:
            await self._sync()
        elif self._skipping:
            return
        elif kind in (m.PARSE, m.BIND, m.DESCRIBE, m.CLOSE):
            self._remember(message)
        elif kind == m.EXECUTE:
            step = self._step(self._portals.get(m.strings(message, 1)[0], b""))
            await self._run(step, lambda: self._forward(message, FLUSH))
            if self._skipping:
                self._answer()
        elif kind == m.QUERY:
            await self._query(message)
        elif kind in (m.FLUSH, m.FUNCTION_CALL):
            await self._forward(message)
            self._answer()
        else:
            self._server.send([message])

    def _remember(self, message: bytes) -> None:
        """A prepared statement is executed by name, with no text."""
        self._unsent.append(message)
        if message[0] == m.PARSE:
            name, text = m.strings(message, 2)
            self._statements[name] = text
        elif message[0] == m.BIND:
            portal, name = m.strings(message, 2)
            self._portals[portal] = self._statements.get(name, b"")
        elif message[0] == m.CLOSE:
            (name,) = m.strings(message, 1)
            (self._statements if name[:1] == b"S" else self._portals).pop(name[1:], None)

    def _step(self, text: bytes) -> Step:
        self._controls.statement_count += 1
        shape = sql.shape(text.decode(errors="replace"))
        step = Step(self._backend, self._port, self.transaction, shape, self._in_block, sql.commits(shape))
        if not self._controls.gate:
            self._controls.ungated.add(shape)
        step.is_housekeeping = not step.commits and sql.is_housekeeping(shape)
        step.is_batch = sql.commits_prepared(shape)
        return step

    async def _query(self, message: bytes) -> None:
        text = message[5:-1]
        step = self._step(text)
        several = sql.is_several(step.sql)
        if self._controls.gate and not self._in_block and sql.may_write(step.sql) and not several:
            await self._run(step, lambda: self._forward_as_extended(message))
            await self._sync(simple=True)
            return
        step.is_batch |= several and sql.is_batch(step.sql, self._in_block)
        step.commits |= step.is_batch
        await self._run(step, lambda: self._forward_query(step, message))
        await self._finish_query()

    async def _finish_query(self) -> None:
        if not self._replies or self._replies[-1][0] != m.READY:  # an injected error took its place
            await self._forward(SYNC)
        self._answer()

    async def _sync(self, *, simple: bool = False) -> None:
        if self._in_block or self._skipping or not self.transaction.statements:
            await self._forward(SYNC)
        else:
            commit = Step(self._backend, self._port, self.transaction, "", in_block=False, commits=True)
            await self._run(commit, lambda: self._forward(SYNC))
            if self._skipping:
                await self._forward(SYNC)
            if simple and any(reply[0] == m.ERROR for reply in self._replies):
                # In the simple protocol a statement whose commit fails is never reported as complete.
                self._replies = [reply for reply in self._replies if reply[0] != m.COMPLETE]
        self._answer()

    async def _run(self, step: Step, send: Callable[[], Awaitable[None]]) -> None:
        if self._cut_after_answer:
            raise Closed
        gate = self._controls.gate
        self._result_start = len(self._replies)
        if gate and await self._obey(await gate.before(step), step):
            return
        if not step.is_housekeeping and (step.is_batch or not step.commits):
            self.transaction.statements.append(step)
        # What a routine commits by itself has left the transaction by the time that we can ask.
        may_commit = gate and not self._in_block and not step.commits and sql.runs_a_routine(step.sql)
        tuples_before = await self._ask_afresh(questions.TUPLES) if may_commit and self._is_synced else None
        await send()
        self._read_outcome(step, self._replies[self._result_start :])
        if gate := self._controls.gate:
            if not step.error and not step.commits and sql.may_write(step.sql):
                await self._ask_whether_it_wrote(step)
            if tuples_before and not step.error and not step.wrote and not self._is_synced:
                step.wrote = await self._ask(questions.TUPLES, FLUSH, step) != tuples_before
            await self._obey(await gate.after(step), step)

    def _read_outcome(self, step: Step, replies: Sequence[bytes]) -> None:
        for reply in replies:
            if reply[0] == m.ERROR:
                step.error = m.sqlstate(reply)
            elif reply[0] == m.DATA_ROW:
                step.rows += 1
            elif reply[0] == m.COMPLETE:
                step.tag, *counts = reply[5:-1].decode().split()
                if step.tag in WRITING_TAGS and counts[-1] != "0":
                    step.wrote, step.rows = True, int(counts[-1])
                step.wrote |= step.tag == "TRUNCATE" or (step.tag, counts) == ("COMMIT", ["PREPARED"])
        step.in_block |= self._in_block
        if replies and replies[-1][0] == m.READY:
            return
        # Inside a pipeline no ReadyForQuery says where a transaction begins or ends.
        if step.tag in ("BEGIN", "START"):
            self._in_block = True
        elif (step.tag == "ROLLBACK" or (step.commits and step.tag)) and not sql.stays_in_block(step.sql):
            self._in_block, self.transaction = False, Transaction()

    async def _ask_whether_it_wrote(self, step: Step) -> None:
        synced = self._replies[-1][0] == m.READY
        if synced and not self._in_block:
            return
        count = await self._ask(questions.TUPLES_IF_WRITING, SYNC if synced else FLUSH, step)
        if not step.error:
            step.wrote |= count != step.transaction.tuples_written
            step.transaction.tuples_written = count

    async def _ask(self, expression: bytes, end: bytes, step: Step | None = None) -> bytes | None:
        answer = None
        for reply in await self._exchange([*m.unseen(b"select " + expression), end], []):
            if reply[0] == m.DATA_ROW:
                answer = m.only_value(reply)
            elif reply[0] == m.NOTIFICATION:
                self._notifications.append(reply)
            elif reply[0] == m.ERROR and step:  # the client's cancel request hit our question instead
                step.error = m.sqlstate(reply)
                self._replace_result(reply)
        return answer

    async def _ask_afresh(self, expression: bytes) -> bytes | None:
        """For counts that later ones are compared with. It must be asked between two of the client's messages."""
        transaction = self.transaction
        if not self._in_block:
            await self._ask(questions.publish_counts(self._version), SYNC)
        count = await self._ask(expression, SYNC)
        self.transaction = transaction
        return count

    async def _forward_query(self, step: Step, query: bytes) -> None:
        """A batch has committed by the time it is answered, so the question whether it wrote goes into it."""
        if not (self._controls.gate and step.is_batch and sql.may_write(step.sql) and self._is_synced):
            await self._forward(query)
            return
        # A question before a transaction's first statement would keep it from choosing its isolation level.
        before = b"0" if self._in_block and step.opens else await self._ask_afresh(questions.TUPLES)
        await self._forward(m.query(query[5:-1] + questions.in_a_batch(questions.TUPLES)))
        self._replies, answers = questions.take_answers(self._replies)
        step.wrote = any(count != before for count in answers)

    async def _obey(self, action: Action, step: Step) -> bool:
        """Returns whether the step was made to fail."""
        if action is Action.CUT:
            self._replies.clear()
            raise Closed
        self._cut_after_answer |= action is Action.ANSWER_AND_CUT
        if action is not Action.FAIL:
            return False
        # The error must be real. With one that is only reported, the server goes on to commit.
        rollback = m.unseen(b"rollback") if step.commits else []
        await self._forward(FLUSH)
        await self._exchange([*rollback, m.execute(b"no such portal"), FLUSH], [])
        self._replace_result(INJECTED)
        return True

    def _replace_result(self, error: bytes) -> None:
        start = self._result_start
        kept = (m.PARSED, m.BOUND, m.CLOSED, m.NO_DATA, m.ROW_DESCRIPTION, m.PARAMETERS, m.NOTIFICATION)
        self._replies[start:] = [*(reply for reply in self._replies[start:] if reply[0] in kept), error]

    async def _forward(self, *messages: bytes) -> None:
        requests, self._unsent = [*self._unsent, *messages], []
        await self._exchange(requests, self._replies)

    async def _forward_as_extended(self, query: bytes) -> None:
        """A simple Query commits before it answers, which would hide every one-statement race."""
        requests = [*m.prepare(query[5:-1]), m.build(m.DESCRIBE, b"P\0"), m.execute(b""), FLUSH]
        await self._exchange(requests, self._replies, omit=(m.PARSED, m.BOUND, m.NO_DATA))

    async def _exchange(
        self, requests: Sequence[bytes], replies: list[bytes], omit: Sequence[int] = ()
    ) -> list[bytes]:
        """Send requests that end in Flush, Sync or a query, and add all their replies to `replies`."""
        awaited = len(requests) - 1 if requests[-1] == FLUSH else -1
        if awaited == 0 or (awaited > 0 and self._skipping):
            return replies
        self._server.send(requests)
        self._is_synced = False
        while True:
            self._awaits_server = True
            reply = self._note(await self._server.receive())
            self._awaits_server = False
            if (kind := reply[0]) not in omit:
                replies.append(reply)
            if kind == m.COPY_IN:
                await self._copy_in(flush=awaited > 0)
            elif kind == m.READY:
                return replies
            elif awaited > 0 and (kind == m.ERROR or kind in m.LAST_REPLIES):
                self._skipping = kind == m.ERROR
                awaited -= 1
                if self._skipping or not awaited:
                    return replies

    async def _copy_in(self, *, flush: bool) -> None:
        self._answer()
        while (message := await self.client.receive())[0] not in (m.COPY_DONE, m.COPY_FAIL):
            if message[0] not in (m.FLUSH, m.SYNC):  # the server ignores both during a copy
                self._server.send([message])
        self._server.send([message, FLUSH] if flush else [message])

    def _note(self, reply: bytes) -> bytes:
        if reply[0] == m.READY:
            self._ready, self._skipping, self._in_block = True, False, reply[5:6] != b"I"
            self._is_synced = True
            if not self._in_block:
                self.transaction = Transaction()
        elif reply[0] == m.BACKEND_KEY:
            self._backend = int.from_bytes(reply[5:9])
            self._controls.backends.add(self._backend)
        elif reply[0] == m.SETTING:
            self._version = m.major_version(reply) or self._version
        return reply

    def _answer(self) -> None:
        self._tell_client(self._replies)
        self._replies.clear()
        self._result_start = 0
        if self._cut_after_answer:
            raise Closed

    def _tell_client(self, replies: Sequence[bytes]) -> None:
        if self._controls.holds_notifications:
            self._notifications += [reply for reply in replies if reply[0] == m.NOTIFICATION]
            replies = [reply for reply in replies if reply[0] != m.NOTIFICATION]
        elif self._notifications:
            replies, self._notifications = [*self._notifications, *replies], []
        if replies:
            self.client.send(replies)
