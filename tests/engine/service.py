"""The reference engine as real processes, without the packs."""

import json
from contextlib import closing, contextmanager
from uuid import uuid4

from prometheus_client.parser import text_string_to_metric_families

from feynman_harness.channels.http.model import Reply
from feynman_harness.target.file import load_target
from feynman_harness.target.lab import Lab
from feynman_harness.target.spec import ModelReply

SUBMIT = "/api/ai-analysis/feynman"
EVALUATION = {
    "score": 72,
    "clarityLevel": "clear",
    "summary": "The kitchen picture works, but the inputs are missing.",
    "strengths": ["A vivid analogy"],
    "weaknesses": ["Leaves out carbon dioxide", "Leaves out water"],
    "blindSpots": [],
    "suggestions": ["Name the inputs"],
    "isBeginnerFriendly": True,
    "jargonUsage": "none",
}
CARDS = {
    "cards": [{"frontText": f"Question {n}", "backText": "Answer", "difficulty": "easy"} for n in range(3)]
}
GOOD = Reply(EVALUATION)


@contextmanager
def engine_lab(server):
    replies = [ModelReply(when="frontText", content=CARDS), ModelReply(content=EVALUATION)]
    alone = {"contracts": [], "packs": {}, "relations": {}, "model_replies": replies}
    with closing(Lab(load_target("reference").model_copy(update=alone), server)) as lab:
        yield lab


def explanation(text=None, **fields):
    return {
        "knowledgeItemTitle": "Photosynthesis",
        "knowledgeItemContent": "Plants turn carbon dioxide and water into sugar.",
        "userExplanation": text or f"A leaf is a kitchen {uuid4().hex}",
        **fields,
    }


class Learner:
    def __init__(self, stack, user=None, **claims):
        self.stack = stack
        self.user = user or uuid4().hex
        self.headers = stack.credentials(self.user, **claims)

    def get(self, path, **params):
        return self.stack.http.get(path, params=params, headers=self.headers)

    def post(self, path, body=None):
        return self.stack.http.post(path, json=body, headers=self.headers)

    def submit(self, *replies, **fields):
        """The new job's id. `replies` answer its evaluation calls."""
        body = explanation(**fields)
        if replies:
            self.stack.model.script(body["userExplanation"], *replies)
        response = self.post(SUBMIT, body)
        assert response.status_code == 201, response.text
        return response.json()["jobId"]

    def job(self, job_id):
        return self.get(f"/api/ai-analysis/{job_id}").json()

    def wait_until(self, job_id, state):
        self.stack.wait(lambda: self.job(job_id).get("lifecycleStatus") == state, f"the job to be {state}")
        return self.job(job_id)

    def submit_held(self, gate, *later):
        """A job whose first model call has arrived and waits at `gate`: its id and that call."""
        text = uuid4().hex
        job_id = self.submit(Reply(EVALUATION, gate=gate), *later, text=text)
        [call] = self.stack.wait(lambda: self.stack.model.calls(text), "the model call")
        return job_id, call


class Outage:
    """Every call to the model gets `reply`, until the block ends."""

    def __init__(self, stack, reply):
        self._is_on = False
        stack.model.script(lambda _: self._is_on, reply)

    def __enter__(self):
        self._is_on = True
        return self

    def __exit__(self, *_):
        self.end()

    def end(self):
        self._is_on = False


def metric(service, name, port=None, **labels):
    text = service.http.get(f"http://127.0.0.1:{port or service.port}/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    [value] = [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]
    return value


def log_lines(stack):
    return [json.loads(line) for line in stack.logs().splitlines()]
