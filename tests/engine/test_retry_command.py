"""`feynman-engine retry`."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from feynman_engine.cli import main
from feynman_harness.channels.http.model import Reply
from feynman_harness.channels.http.server import Gate
from tests.engine.service import GOOD, Learner

RETRY = "{python} -m feynman_engine retry "
# With this lease the rescuer sends nothing, so the command must.
SETTINGS = {"FEYNMAN_ENGINE_MODE": "allowlist", "FEYNMAN_UNIFIED_USERS": "new", "JOB_LEASE_SECONDS": "3600"}


def test_failed_jobs_of_both_engines_are_chosen_by_time_and_code_and_run_again(engines):
    with engines.launch(env=SETTINGS) as service, Gate() as gate:
        new, old = Learner(service, "new"), Learner(service, "old")

        def failed(learner, ago, reply):
            job_id = learner.submit(reply, GOOD)
            learner.wait_until(job_id, "failed")
            service.db.execute(
                "update ai_job set finished_at = now() - %s::interval where id = %s", [ago, job_id]
            )
            return job_id

        refusal = Reply(status=402)
        chosen = {learner: failed(learner, "2 h", refusal) for learner in (new, old)}
        others = [failed(new, "4 h", refusal), failed(new, "0 h", refusal)]
        others.append(failed(new, "2 h", Reply(finish_reason="content_filter")))
        cancelled, _ = new.submit_held(gate)
        new.post(f"/api/ai-analysis/{cancelled}/cancel")
        an_hour_ago = (datetime.now(UTC) - timedelta(hours=1)).astimezone(timezone(timedelta(hours=8)))

        assert service.run(RETRY + "--error-code model_refuse").splitlines() == [
            "Jobs queued again: 0",
            "These failed jobs do not match:",
            "  model_refused: 4",
            "  model_content_filter: 1",
        ]
        assert service.run(RETRY + "--all --dry-run").startswith("Jobs that would be queued again: 5\n")
        printed = service.run(
            RETRY + f"--since 3h --until {an_hour_ago.isoformat()} --error-code model_refused"
        )

        assert printed == "Jobs queued again: 2\n  model_refused: 2\n"
        for learner, job_id in chosen.items():
            assert learner.wait_until(job_id, "succeeded")["attemptCount"] == 1
        assert [new.job(job_id)["status"] for job_id in [*others, cancelled]] == ["failed"] * 4


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("", "--since, --until, --error-code or --all"),
        ("--since yesterday", "give an age such as 2h"),
        ("--since 99999999999d", "give an age such as 2h"),
        ("--since 1h --until 2h", "--since must be earlier"),
        ("--since 2026-06-21T08:30 --until 2026-06-21T09:00+01:00", "--since must be earlier"),
    ],
)
def test_a_choice_that_cannot_be_meant_is_refused(capsys, monkeypatch, options, says):
    monkeypatch.setattr("gc.disable", lambda: None)

    with pytest.raises(SystemExit, match="2"):
        main(["retry", *options.split()])

    assert says in capsys.readouterr().err
