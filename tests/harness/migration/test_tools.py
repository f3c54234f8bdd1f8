"""The check under real migration tools, and on the engine's own newest revision."""

import shlex
from pathlib import Path

import pytest

from tests.support.command import ROOT, feynman

pytestmark = pytest.mark.migration_tools

DATA, LOCK, RERUN = "MIGRATION-DATA", "MIGRATION-LOCK", "MIGRATION-RERUN"
TOOLS = {
    "alembic": "{python} -m alembic upgrade head",
    "django": "{python} -m django migrate --settings settings",
    "knex": "node_modules/.bin/knex migrate:latest",
    "sql-migrate": "sql-migrate up -env $STEP",
}
REWIND = """
drop table cs_sessions, cs_message_dedup, cs_tickets, cs_audit_logs, cs_platform_event_outbox,
    cs_platform_event_delivery_attempts, cs_platform_event_dead_letters;
update alembic_version set version_num = '0001'
"""


def command(tool, step):
    folder = shlex.quote(str(Path(__file__).with_name("tools") / tool))
    return f"cd {folder} && export STEP={step} DATABASE_URL={{database_url}} && {TOOLS[tool]}"


@pytest.mark.parametrize("tool", TOOLS)
def test_a_sound_migration_passes(rehearse, tool):
    result = rehearse(command(tool, "sound"), [DATA, LOCK, RERUN])

    assert [(check.clause, check.status) for check in result.checks] == [
        (clause, "passed") for clause in (DATA, LOCK, RERUN)
    ], result.findings


@pytest.mark.parametrize("tool", TOOLS)
def test_a_lost_column_and_a_blocking_index_are_found(rehearse, tool):
    lost, locked = rehearse(command(tool, "faulty"), [DATA, LOCK]).findings

    assert lost.cause == "users.city dropped"
    assert locked.cause.lower().startswith("users locked during create index")


def test_knex_outside_a_transaction_leaves_its_lock_behind(rehearse):
    result = rehearse(command("knex", "no-transaction"), [RERUN])

    assert "dirty mark knex_migrations_lock.is_locked" in [finding.cause for finding in result.findings]


def test_the_engines_own_revision(tmp_path, postgres):
    """The release that had revision 0001 is not in the tree, so there is no old release to keep working."""
    (tmp_path / "rewind.sql").write_text(REWIND)
    reference = (ROOT / "contracts/feynman_contracts/reference.toml").read_text()
    service = reference[reference.index("[service]") :].partition("\n[auth]")[0]
    (tmp_path / "feynman.toml").write_text(f"""
        name = "engine"
        {service}
        [variants.new]
        [variants.old]
        setup = []
        seed = [{str(ROOT / "tests/engine/stored/0002.sql")!r}, "rewind.sql"]
        start = ["{{python}} -m http.server --bind 127.0.0.1 {{port}}"]
        ready = "GET /"
        [migration]
        old = "old"
        new = "new"
        command = ["{{python}} -m feynman_engine migrate"]
    """)
    clauses = [word for clause in (DATA, LOCK, RERUN) for word in ("--clause", clause)]

    run = feynman("migration", *clauses, "--postgres", postgres.url, cwd=tmp_path)

    assert run.statuses == dict.fromkeys((DATA, RERUN, LOCK), "passed"), run.output
