"""A database that version 0.1.0 wrote opens whole, and its unfinished work is finished.

The sample holds jobs of both engines in every state, and callbacks that were never sent. Beside it is what
that version's API answered.
"""

import json
from contextlib import closing
from pathlib import Path

from feynman_harness.api import Database
from tests.engine.service import SUBMIT, Learner, explanation

STORED = Path(__file__).with_name("stored")
ENGINE = "{python} -m feynman_engine "
EVERY_WAIT_IS_OVER = """
    update ai_job set queued_at = now() - interval '1 day' where status = 'pending';
    update ai_job set lease_expires_at = now() - interval '1 day' where status = 'processing';
    update outbox_event set next_attempt_at = now();
    update cs_platform_event_outbox set next_attempt_at = now()
"""


def contents(db):
    tables = db.rows("select tablename from pg_tables where schemaname = 'public' and tablename !~ 'alembic'")
    return {
        table["tablename"]: db.rows(f"select * from {table['tablename']} t order by t") for table in tables
    }


def test_a_database_at_revision_0002_opens_whole(engines):
    with engines.launch(env={"PGTZ": "UTC"}, roles=[]) as service:
        db = service.db
        with closing(Database(service.values["database_url"])) as owner:
            owner.execute("drop schema public cascade; create schema public")
            owner.execute((STORED / "0002.sql").read_text(encoding="utf-8"))
        before = contents(db)

        service.run(ENGINE + "migrate")
        service.start("api", main_port=True)
        service.wait_until_ready()

        assert contents(db).items() >= before.items()
        for user, answers in json.loads((STORED / "0002-answers.json").read_bytes()).items():
            assert {path: Learner(service, user).get(path).json() for path in answers} == answers
        repeat = Learner(service, "ann").post(SUBMIT, explanation("Succeeded: 叶子像厨房"))
        assert (repeat.status_code, repeat.json()["status"]) == (200, "completed")

        db.execute(EVERY_WAIT_IS_OVER)
        assert service.run(ENGINE + "retry --all").startswith("Jobs queued again: 1\n")
        service.start("worker")

        states = "select array_agg(lifecycle_status order by lifecycle_status) from ai_job"
        service.wait(lambda: db.value(states) == ["cancelled", *["succeeded"] * 6], "the jobs")
        service.wait(lambda: db.value("select count(*) from review_card") == 12, "two cards for each")
        service.wait(lambda: len(service.sink.deliveries()) == 6, "the callbacks")
