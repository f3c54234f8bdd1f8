"""Running the rules' queries during a trial. The rules oracle judges what they returned."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

import psycopg
from psycopg import sql

from feynman_harness.channels.http.calls import OutboundCall
from feynman_harness.channels.postgres.sql import names
from feynman_harness.channels.step import Step
from feynman_harness.errors import UsageError
from feynman_harness.postgres.database import Database
from feynman_harness.target.spec import Rule
from feynman_harness.trial.history import Attempt, Moment, RuleResult
from feynman_harness.values import parse_body, to_json

ANSWERS, CALLS = "feynman_answers", "feynman_calls"
COLUMNS = {
    ANSWERS: "request int, attempt int, status int, body jsonb",
    CALLS: "number int, upstream text, method text, path text, headers jsonb, body jsonb, accepted boolean",
}
RELATIONS_READ = """
select distinct scan ->> 'Schema' as schema, scan ->> 'Relation Name' as name
from jsonb_path_query(%s::jsonb, 'strict $.** ? (exists (@."Relation Name"))') as scan"""


class RuleWatch:
    """With `forgives_the_past`, rows that broke a rule before the trial began are not held against it."""

    def __init__(self, db: Database, rules: Sequence[Rule], *, forgives_the_past: bool = False) -> None:
        self.has_always_rules = any(rule.when == "always" for rule in rules)
        self._db = db
        self._rules = rules
        self._reads_traffic = any(names(rule.never) & COLUMNS.keys() for rule in rules)
        self.show((), ())
        self._known = [self._rows(rule) if forgives_the_past else Counter[str]() for rule in rules]

    def show(self, attempts: Iterable[Sequence[Attempt]], calls: Iterable[OutboundCall]) -> None:
        """Fill the two relations through which a rule reads the answers and the outbound calls."""
        if not self._reads_traffic:
            return
        answers = [
            {
                "request": request,
                "attempt": number,
                "status": attempt.status,
                "body": parse_body(attempt.text.encode()),
            }
            for request, tries in enumerate(attempts, 1)
            for number, attempt in enumerate(list(tries), 1)
        ]
        made = [
            vars(call) | {"number": number, "headers": dict(call.headers), "body": parse_body(call.body)}
            for number, call in enumerate(calls, 1)
        ]
        for name, rows in ((ANSWERS, answers), (CALLS, made)):
            # jsonb cannot hold U+0000.
            text = sql.Literal(to_json(rows).replace("\\u0000", "\\ufffd"))
            view = "create or replace temporary view {} as select * from jsonb_to_recordset({}) as each({})"
            self._db.execute(sql.SQL(view).format(sql.Identifier(name), text, sql.SQL(COLUMNS[name])))

    def look(self, moment: Moment, commit: Step | None = None) -> list[RuleResult]:
        when = "settled" if moment == "once the work had settled" else "always"
        return [
            RuleResult(rule, moment, tuple((self._rows(rule) - known).elements()), commit)
            for rule, known in zip(self._rules, self._known, strict=True)
            if rule.when == when
        ]

    def empty_tables(self, rule: Rule) -> set[str]:
        """Those that the rule reads and that hold no row."""
        plan = json.dumps(self._db.value(f"explain (verbose, format json) {rule.never}"))
        return {
            table["name"]
            for table in self._db.rows(RELATIONS_READ, [plan])
            if not self._db.exists(sql.SQL("select from {} limit 1").format(sql.Identifier(*table.values())))
        }

    def _rows(self, rule: Rule) -> Counter[str]:
        try:
            rows = self._db.rows(rule.never)
        except (psycopg.ProgrammingError, psycopg.DataError) as error:
            raise UsageError(f"The `never` query of rule {rule.id} cannot run: {error}") from error
        return Counter(json.dumps(row, default=str, ensure_ascii=False) for row in rows)
