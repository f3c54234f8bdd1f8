"""Small migrations whose right verdict is known."""

from pathlib import Path

import pytest
import yaml

from feynman_harness.errors import Inconclusive, StartError
from feynman_harness.postgres.programs import find_programs

CORPUS = yaml.safe_load(Path(__file__).with_name("corpus.yaml").read_text())
DATA, LOCK, RERUN = "MIGRATION-DATA", "MIGRATION-LOCK", "MIGRATION-RERUN"
PSQL = f"{find_programs()}/psql -X -v ON_ERROR_STOP=1 {{database_url}}"
ONCE = """
select not exists (select from schema_migrations where version = 2) as is_due \\gset
\\if :is_due
{};
insert into schema_migrations values (2);
\\endif
"""


@pytest.fixture
def judge(rehearse, tmp_path):
    def run(clauses, sql=None, script=None, message=None, **options):
        (tmp_path / "step.sql").write_text(ONCE.format(sql) if sql else script or message)
        how = "-1 -f step.sql" if sql else "-f step.sql" if script else '-c "$(cat step.sql)"'
        return rehearse(f"{PSQL} {how}", clauses, **options)

    return run


@pytest.mark.parametrize("name", CORPUS)
def test_it_gets_its_findings_and_no_others(judge, name):
    case = dict(CORPUS[name])
    expected = [f"MIGRATION-{finding}" for finding in case.pop("finds", [])]
    reruns = case.pop("reruns", False) or any(finding.startswith(RERUN) for finding in expected)
    clauses = [DATA, *[LOCK] * (not case.pop("offline", False)), *[RERUN] * reruns]

    result = judge(clauses, **case)

    found = [f"{finding.clause}: {finding.cause}" for finding in result.findings]
    assert len(found) == len(expected), found
    assert [one[: len(start)] for one, start in zip(found, expected, strict=True)] == expected
    assert [check.detail for check in result.checks if check.status == "inconclusive"] == []
    assert expected or {check.clause for check in result.checks} == set(clauses)


def test_a_third_of_the_corpus_is_sound():
    assert 3 * sum("finds" not in case for case in CORPUS.values()) >= len(CORPUS) >= 30


def test_a_finding_shows_the_statement_what_is_at_stake_and_the_safe_way(judge):
    result = judge([DATA, LOCK], sql="update users set city = 'x' where id = 1; create index on users (zip)")

    lost, locked = result.findings
    assert (lost.missing, lost.extra) == (
        ['users {"id": "1", "city": "city 1"}'],
        ['users {"id": "1", "city": "x"}'],
    )
    assert "Statement: update users set city = 'x' where id = 1" in lost.detail
    assert "writes (SHARE)" in locked.summary
    assert "Safe way: CREATE INDEX CONCURRENTLY" in locked.detail
    [record] = result.attachments
    assert [(use.table, use.lock, use.scanned) for one in record.statements[:2] for use in one.tables] == [
        ("users", "ROW EXCLUSIVE", False),
        ("users", "SHARE", True),
    ]


def test_a_migration_that_does_nothing_proves_nothing(judge):
    with pytest.raises(Inconclusive, match="changed nothing"):
        judge([DATA], script="select 1")


def test_no_rows_prove_nothing(judge):
    result = judge([DATA], script="alter table t drop n", seed="create table t (n int)")

    assert [check.status for check in result.checks] == ["inconclusive"]


def test_a_command_that_cannot_run_is_no_finding(rehearse):
    with pytest.raises(StartError, match="not found"):
        rehearse("no-such-tool", [DATA])


def test_a_partitioned_table_is_judged_whole(judge):
    seed = """
        create table "My %" (n int, "é" text) partition by range (n); create table low partition of "My %" default;
        insert into "My %" values (1, 'a'), (2, 'b')"""

    result = judge([DATA, LOCK], script='update low set "é" = null; create index on "My %" (n)', seed=seed)

    assert [finding.cause[:26] for finding in result.findings] == [
        "My %.é values changed",
        "low locked during create i",
    ]
