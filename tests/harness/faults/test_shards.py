import pytest

from tests.support.command import feynman

pytestmark = pytest.mark.slow


def test_shards_merge_into_the_report_of_one_run_and_a_missing_one_is_no_pass(depot):
    def merge(*folders):
        return feynman("merge", *folders, "--out", "all", cwd=depot.folder, out="all")

    def checks(run):
        return [
            (c["id"], [(check["name"], check["status"]) for check in c["checks"]])
            for c in run.report["clauses"]
        ]

    whole = depot.run("verify", "depot", "lost-update")
    parts = {
        f"part{n}": depot.run("verify", "depot", "lost-update", f"--shard={n}/2", f"--out=part{n}")
        for n in (1, 2)
    }

    merged = merge(*parts)

    assert (merged.status, checks(merged)) == (1, checks(whole)), merged.output
    assert [finding["id"] for finding in merged.report["findings"]] == [whole.findings["RACE-OUTCOME"]["id"]]
    [passing] = [folder for folder, run in parts.items() if run.status == 0]
    alone = merge(passing)
    assert (alone.status, "of 2 is missing" in alone.output) == (3, True), alone.output
    assert "are both shard" in merge(passing, passing).output
    assert "is not the report of a run with --shard" in merge("feynman-report").output


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "a/b"])
def test_a_shard_that_cannot_be_is_refused(depot, shard):
    run = depot.run("verify", "depot", "", "--shard", shard)

    assert (run.status, "such as 2/4" in run.output) == (2, True), run.output
