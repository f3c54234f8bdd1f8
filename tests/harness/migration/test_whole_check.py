"""A service that migrates as it starts: the old release on the new schema, shadow, and the command."""

import shutil
from pathlib import Path

import pytest

from feynman_harness.checks.migration.check import check_migration
from feynman_harness.checks.migration.plan import ROLLING, plan_for
from feynman_harness.checks.shadow.fixture import ShadowRunner
from feynman_harness.errors import UsageError
from feynman_harness.report.evidence import Evidence
from feynman_harness.target.file import load_target
from feynman_harness.target.lab import Lab
from tests.support.command import feynman

pytestmark = pytest.mark.slow

PEOPLE = Path(__file__).with_name("people")


@pytest.fixture
def lab(postgres):
    return Lab(load_target(str(PEOPLE)), postgres)


def check(lab, old, new, clauses=None):
    plan = plan_for(lab.target, {"old": old, "new": new})
    evidence = Evidence("people", plan.clauses)
    check_migration(lab, plan, evidence, clauses or plan.clauses)
    return evidence.result


def test_a_migration_that_only_adds_passes_though_every_start_writes(lab):
    result = check(lab, "shows-all", "adds")

    assert {(check.clause.partition("-")[2], check.status) for check in result.checks} == {
        (clause, "passed") for clause in ("DATA", "RERUN", "LOCK", "ROLLING")
    }, result.findings
    assert "Migration: what any start changes, in starts.count." in result.left_out


def test_a_start_that_leaves_a_dirty_mark(lab):
    [finding] = check(lab, "old", "wedges", ["MIGRATION-RERUN"]).findings

    assert finding.cause == "dirty mark schema_version.dirty"
    assert "repair it by hand" in finding.detail


def test_the_old_release_fails_on_a_renamed_column(lab):
    details = {finding.cause: finding.detail for finding in check(lab, "old", "renames", [ROLLING]).findings}

    assert "Statement: alter table people rename city to town" in details["response.status 201 to 500"]


def test_the_old_release_no_longer_starts(lab):
    [finding] = check(lab, "old", "locks-out", [ROLLING]).findings

    assert finding.cause == "the old variant does not start"
    assert 'relation "starts" does not exist' in finding.detail


@pytest.mark.parametrize(("new", "causes"), [("renames", []), ("moves", ["db.people.city value"])])
def test_shadow_starts_from_a_migrated_copy_and_follows_renames(lab, new, causes):
    evidence = Evidence("people", ["SAME"])
    lab.target.shadow.ignore.append("db.starts")

    ShadowRunner(lab, evidence).compare(
        "old", new, PEOPLE / "traffic.jsonl", clause="SAME", expected_clause="SAME"
    )

    assert [finding.cause for finding in evidence.result.findings] == causes
    assert evidence.result.checks[0].status == ("failed" if causes else "passed")


def test_the_variants_must_be_named(lab):
    with pytest.raises(UsageError, match="needs --new"):
        plan_for(lab.target, {"old": "old"})


def test_an_intended_loss_is_reported_and_accepted(tmp_path, postgres):
    folder = shutil.copytree(PEOPLE, tmp_path / "people")

    def run(*arguments):
        return feynman(*arguments, cwd=folder, env={"FEYNMAN_POSTGRES": postgres.url})

    judge = ("migration", "--old", "old", "--new", "drops", "--clause", "MIGRATION-DATA")
    failed = run(*judge)
    [finding] = failed.report["findings"]
    assert (failed.status, finding["summary"]) == (1, "The column people.city is gone, with 2 values.")
    assert "ACCESS EXCLUSIVE, not scanned" in (failed.out / "report.html").read_text()

    assert run("accept", finding["id"], "--reason", "Nobody reads it").status == 0
    assert run(*judge).report["verdict"] == "CONDITIONAL_PASS"
