"""E19: credentials are planted, the service is led through its errors, and then everything is searched."""

import json

from feynman_harness.api import Gate, Reply, Row, clause, matrix

from ..client import STATUS_PATH, Learner, unique
from ..probes import places_holding, refusing


def _leaks(learner: Learner, name: str) -> list[str]:
    stack, auth = learner.stack, learner.stack.target.auth
    token, cookie = stack.token(learner.user), unique("cookie")
    headers = {auth.header: auth.prefix + token, "Cookie": f"sid={cookie}"}
    succeeded = learner.send(learner.draft(), headers).ends("succeeded")
    planted = {
        "jwt": token,
        "refused_jwt": token[:-12] + unique(""),
        "cookie": cookie,
        "model_key": succeeded.model_key(),
        "database_password": stack.values["database_password"] or stack.values["database_url"],
        "jwt_secret": stack.values["jwt_secret"],
    }
    echo = json.dumps({"error": {"message": f"Authentication fails, your api key: {planted['model_key']}"}})
    failed = learner.send(learner.draft(Reply(status=401, body=echo)), headers)
    failed.finished()
    responses = [
        learner.request("GET", failed.path(STATUS_PATH), headers),
        learner.post(learner.draft(userExplanation=None), headers),
        learner.post(learner.draft(), headers | {auth.header: auth.prefix + planted["refused_jwt"]}),
    ]
    with refusing(stack, "job", learner.user):
        responses.append(learner.post(learner.draft(), headers))
    with Gate() as gate:  # a message leaves its queue when the job ends
        held = learner.send(learner.draft(learner.answer(gate)), headers).called()
        assert places_holding(stack, held.draft.token), (
            "The search is blind: it cannot find a running job's text"
        )
        places = places_holding(stack, planted[name])
    places += [
        f"a {response.status_code} response" for response in responses if planted[name] in response.text
    ]
    return places + [f"a prompt to {call.model}" for call in succeeded.calls() if planted[name] in call.text]


@matrix(__file__, "snapshot/secrets")
def test_no_credential_is_stored_logged_or_returned(learner: Learner, row: Row) -> None:
    places = _leaks(learner, row["secret"])
    assert not places, f"The {row['id']} is in {', '.join(places)}"


@clause("EV-LEGACY-6")
def test_legacy_keeps_the_token_out_of_its_payload(legacy_learner: Learner) -> None:
    places = _leaks(legacy_learner, "jwt")
    assert not places, f"The jwt is in {', '.join(places)}"


@clause("EV-SECRET-2")
def test_logs_name_the_job_and_hold_no_text_of_the_learner(learner: Learner) -> None:
    stack = learner.stack
    refused = learner.draft()
    with refusing(stack, "snapshot"):
        learner.post(refused)
    with refusing(stack, "result", learner.user):
        unstored = learner.submit()
        unstored.finished()
    job = learner.evaluate(Reply(f"not JSON {learner.summary_token}"), learner.answer())
    learner.settle()
    logs = stack.logs()
    assert job.id in logs, "No log line names the job"
    texts = (refused.token, unstored.draft.token, job.draft.token, learner.summary_token)
    assert [text for text in texts if text in logs] == [], "A log holds the learner's or the model's text"
