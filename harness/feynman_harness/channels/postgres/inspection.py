"""A proxied connection of a migration. Every statement is noted, and can be followed by a question."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from feynman_harness.channels.postgres import messages as m
from feynman_harness.channels.postgres import questions, sql
from feynman_harness.channels.postgres.peer import Peer
from feynman_harness.channels.postgres.session import FLUSH, INJECTED_TEXT, SYNC, Controls, Session
from feynman_harness.channels.step import Step
from feynman_harness.postgres.table_use import LOOK_SQLSTATE

FAILING = f"do $$ begin raise external_routine_exception using message = '{INJECTED_TEXT}'; end $$"
NAME_OF_THIS_RUN = re.compile(r"feynman_[0-9a-f]{12}_\w+")


class Answer(NamedTuple):
    value: bytes
    moment: str = ""
    """`ddl_command_start` or `ddl_command_end` for one from inside a statement."""


@dataclass(eq=False)
class Statement:
    text: str
    """Empty for the commit that PostgreSQL makes by itself."""
    step: Step
    name: tuple[str, int]
    """The shape of the message that it came in, and how many of that shape there have been."""
    index: int
    """Its place in that message."""
    answers: list[Answer] = field(default_factory=list)
    """The last one from before it, and then its own."""
    has_run: bool = False
    sqlstate: str = ""
    error: str = ""


@dataclass
class Inspector:
    """What the connections of one run of a migration share."""

    question: bytes | None = None
    statements: list[Statement] = field(default_factory=list)
    failing: tuple[Step, int] | None = None
    """A gate sets this to make one statement inside a message fail."""
    _counts: Counter[str] = field(default_factory=Counter)

    def add(self, step: Step, texts: Sequence[str]) -> list[Statement]:
        shape = NAME_OF_THIS_RUN.sub("?", step.sql)
        self._counts[shape] += 1
        added = [Statement(text, step, (shape, self._counts[shape]), i) for i, text in enumerate(texts)]
        self.statements += added
        return added

    def name_of(self, step: Step) -> tuple[str, int]:
        return next(statement.name for statement in reversed(self.statements) if statement.step is step)


class InspectedSession(Session):
    def __init__(
        self, controls: Controls, connect: Callable[[Peer], Awaitable[object]], inspector: Inspector
    ) -> None:
        super().__init__(controls, connect)
        self._inspector = inspector
        self._texts: list[str] = []
        self._running: list[Statement] = []
        self._completed = 0
        self._is_answering = False
        self._last_answer: list[Answer] = []

    async def _handle(self, message: bytes) -> None:
        question, is_idle = self._inspector.question, self._is_synced and not self._in_block
        if question and is_idle and not self._unsent and message[0] in (m.QUERY, m.PARSE, m.BIND):
            answer = await self._ask_afresh(question)
            self._last_answer = [Answer(answer)] if answer else []
        await super()._handle(message)

    def _step(self, text: bytes) -> Step:
        step, whole = super()._step(text), text.decode(errors="surrogateescape")
        # By the grammar, since the body of a function may hold semicolons and end in END.
        self._texts = [whole[place] for place in sql.split(whole)] or [whole]
        step.commits = any(sql.first_word(text) in ("commit", "end") for text in self._texts)
        return step

    async def _query(self, message: bytes) -> None:
        step = self._step(message[5:-1])
        if len(self._texts) > 1:
            step.is_batch = step.commits = step.commits or sql.is_batch(step.sql, self._in_block)
            await self._run(step, lambda: self._forward_batch(step))
        elif self._in_block or step.is_housekeeping or step.commits:
            await self._run(step, lambda: self._forward(message))
        else:
            await self._run(step, lambda: self._forward_as_extended(message))
            await self._sync(simple=True)
            return
        await self._finish_query()

    async def _run(self, step: Step, send: Callable[[], Awaitable[None]]) -> None:
        statements = self._inspector.add(step, self._texts if step.sql else [""])

        async def send_and_ask() -> None:
            self._running, self._completed = statements, 0
            await send()
            self._running, (last, *_) = [], statements[-1:]
            last.has_run |= not last.text and not last.error
            if len(statements) == 1 and last.has_run and (question := self._question_after(last)):
                answer = await self._ask(question, SYNC if self._is_synced else FLUSH)
                self._add_answer(last, Answer(answer or b""))

        await super()._run(step, send_and_ask)

    async def _forward_batch(self, step: Step) -> None:
        """It stays one message, since splitting it would change what is one transaction."""
        pieces = []
        for statement in self._running:
            text = FAILING if self._inspector.failing == (step, statement.index) else statement.text
            question = self._question_after(statement)
            pieces += [
                text.encode(errors="surrogateescape"),
                questions.in_a_batch(question) if question else b"\n;",
            ]
        await self._forward(m.query(b"".join(pieces)))

    def _question_after(self, statement: Statement) -> bytes | None:
        """None comes before a transaction's first real statement, where it would fix the isolation level."""
        shape = sql.shape(statement.text)
        is_plain = not sql.is_housekeeping(shape) and sql.first_word(statement.text) not in ("commit", "end")
        return self._inspector.question if is_plain else None

    def _note(self, reply: bytes) -> bytes:
        if self._running:
            self._attribute(reply)
        return super()._note(reply)

    def _attribute(self, reply: bytes) -> None:
        current = self._running[min(self._completed, len(self._running) - 1)]
        if questions.begins_an_answer(reply):
            self._is_answering = True
        elif reply[0] == m.DATA_ROW and self._is_answering:
            self._add_answer(self._running[self._completed - 1], Answer(m.only_value(reply) or b""))
        elif reply[0] == m.COMPLETE and self._is_answering:
            self._is_answering = False
        elif reply[0] in (m.COMPLETE, m.SUSPENDED):
            current.has_run = True
            self._completed += 1
        elif _is_an_answer_from_inside(reply):
            fields = m.fields(reply)
            self._add_answer(current, Answer(fields["M"].encode(), fields["H"]))
        elif reply[0] == m.ERROR:
            fields, self._is_answering = m.fields(reply), False
            current.sqlstate, current.error = fields["C"], " ".join(filter(None, map(fields.get, "MD")))

    def _add_answer(self, statement: Statement, answer: Answer) -> None:
        if answer.value:
            statement.answers = [*(statement.answers or self._last_answer), answer]
            self._last_answer = [answer]

    def _tell_client(self, replies: Sequence[bytes]) -> None:
        kept, _ = questions.take_answers(replies)
        super()._tell_client([reply for reply in kept if not _is_an_answer_from_inside(reply)])


def _is_an_answer_from_inside(reply: bytes) -> bool:
    return reply[0] == m.NOTICE and m.sqlstate(reply) == LOOK_SQLSTATE
