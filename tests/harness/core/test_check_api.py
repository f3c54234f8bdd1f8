"""`feynman_harness.api.check`, and what a partial run says of itself."""

import pytest

from feynman_harness import api


def test_a_partial_run_says_so_in_every_format(notes, postgres, capsys):
    out = notes / "out"

    report = api.check(notes, clauses=["N-2"], out=out, postgres=postgres.url, workers=1)

    assert (report.verdict, report.partial.left_out) == ("PASS", ["N-1"])
    assert report.counts()["not_checked"] == 1
    assert all("1 of 2 clauses" in file.read_text() for file in out.iterdir())
    assert capsys.readouterr().out == ""


def test_a_mistake_is_raised(notes):
    with pytest.raises(api.UsageError, match="no variant 'nope'"):
        api.check(notes / "feynman.toml", variant="nope")
