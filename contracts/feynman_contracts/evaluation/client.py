"""A learner who uses the service over HTTP, and what the checks can see of their jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import Template
from typing import Any, NoReturn
from urllib.parse import quote

import httpx

from feynman_harness.api import Call, Gate, Lab, NotSupported, Reply, Stack, chance

PACK = "evaluation"
SUBMIT_PATH = "/api/ai-analysis/feynman"
STATUS_PATH = "/api/ai-analysis/$id/status"
TITLE = "光合作用"
CONTENT = "植物利用光能，把二氧化碳和水变成糖和氧气。"
SHORTEST_KEY = 16
FINISHED = ("succeeded", "failed", "cancelled")
BY_JOB = ("snapshot", "job_outbox", "artifact", "task_log")
PRODUCTS = ("result", "focus_item", "artifact")


def unique(prefix: str) -> str:
    return prefix + chance.randbytes(8).hex()


def filled(value: Any, **names: object) -> Any:
    """A matrix's value, or mapping of values, with each $name replaced."""
    if isinstance(value, Mapping):
        return {key: filled(item, **names) for key, item in value.items()}
    return Template(value).substitute(names) if isinstance(value, str) else value


class Record(dict[str, Any]):
    """A row of a relation. Reading a column that the target does not map leaves the clause not checked."""

    def __init__(self, relation: str, row: Mapping[str, Any]) -> None:
        super().__init__(row)
        self.relation = relation

    def __missing__(self, column: str) -> NoReturn:
        raise NotSupported(f"Under [relations], add the column '{column}' to the SELECT for {self.relation}.")

    def pick(self, columns: Sequence[str] | Mapping[str, Any]) -> dict[str, Any]:
        return {column: self[column] for column in columns}


@dataclass(frozen=True)
class Draft:
    """A request body. The token in its explanation finds its model calls and their script."""

    body: dict[str, Any]
    token: str

    def edited(self, **fields: Any) -> "Draft":
        return replace(self, body=self.body | fields)

    def extended(self, endings: Mapping[str, str]) -> "Draft":
        return self.edited(**{field: self.body[field] + ending for field, ending in endings.items()})


@dataclass(frozen=True)
class Item:
    id: str
    base: str


class Learner:
    """A user of their own, so that checks can share a running service."""

    def __init__(self, lab: Lab, stack: Stack, user: str | None = None, port: int | None = None) -> None:
        self.lab = lab
        self.stack = stack
        self.user = user or unique("u")
        self.port = port
        self.summary_token = unique("summary")
        """In the summary of each `output`, from where it reaches the call for cards."""

    def other(self, user: str | None = None) -> "Learner":
        return Learner(self.lab, self.stack, user, self.port)

    def through(self, port: int) -> "Learner":
        """The same user, at another API process."""
        return Learner(self.lab, self.stack, self.user, port)

    def option(self, name: str) -> Any:
        return self.lab.required_option(PACK, name)

    def output(self, **changes: Any) -> dict[str, Any]:
        """A valid evaluation."""
        return {
            "score": 78,
            "clarityLevel": "mostly_clear",
            "summary": f"{self.summary_token} 讲清了原料，但没有讲产物。",
            "strengths": ["类比贴近生活"],
            "weaknesses": ["没有提到氧气", "没有说明糖的去向"],
            "blindSpots": ["植物也进行呼吸作用"],
            "suggestions": ["补一句产物去了哪里"],
            "isBeginnerFriendly": True,
            "analogyQuality": "good",
            "jargonUsage": "minimal",
        } | changes

    def answer(self, gate: Gate | None = None, **changes: Any) -> Reply:
        return Reply(self.output(**changes), gate=gate)

    def draft(self, *replies: Reply, **fields: Any) -> Draft:
        """A valid body, whose model calls get `replies` in turn: by default a valid evaluation."""
        token = unique("said")
        self.stack.model.script(token, *(replies or [self.answer()]))
        explanation = f'{token} 叶子像 "厨房"，\n阳光是炉火 🌿'
        body = {"knowledgeItemTitle": TITLE, "knowledgeItemContent": CONTENT, "userExplanation": explanation}
        return Draft(body | fields, token)

    def request(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, **more: Any
    ) -> httpx.Response:
        """`headers` replace the learner's credentials."""
        url = httpx.URL(self.stack.url).join(path).copy_with(port=self.port or self.stack.port)
        headers = self.stack.credentials(self.user) if headers is None else headers
        return self.stack.http.request(
            method, url, headers={"Content-Type": "application/json", **headers}, **more
        )

    def post(self, draft: Draft, headers: Mapping[str, str] | None = None) -> httpx.Response:
        return self.request("POST", SUBMIT_PATH, headers, json=draft.body)

    def send(self, draft: Draft, headers: Mapping[str, str] | None = None) -> "Job":
        """Post a draft that must make a new job."""
        return Job(self, json_of(self.post(draft, headers), 201, "jobId")["jobId"], draft)

    def submit(self, *replies: Reply, **fields: Any) -> "Job":
        return self.send(self.draft(*replies, **fields))

    def evaluate(self, *replies: Reply, **fields: Any) -> "Job":
        """Submit, and wait until the job has succeeded."""
        return self.submit(*replies, **fields).ends("succeeded")

    def rows(self, relation: str) -> list[Record]:
        """The learner's rows in one of the pack's relations."""
        mine = "job_id in (select id from job where user_id = %s)" if relation in BY_JOB else "user_id = %s"
        rows = self.stack.db.rows(f"select * from {relation} where {mine}", [self.user])
        return [Record(relation, row) for row in rows]

    def counts(self, *relations: str) -> dict[str, int]:
        return {relation: len(self.rows(relation)) for relation in relations}

    def assert_no_products(self) -> None:
        counts = self.counts(*PRODUCTS)
        assert not any(counts.values()), f"A job that did not succeed left these rows: {counts}"

    def settled_rows(self, relation: str, expected: int) -> list[Record]:
        """Wait for the expected number of rows, and then for any surplus."""
        self.stack.wait(lambda: len(self.rows(relation)) >= expected, f"{expected} rows in {relation}")
        self.settle(cards=relation == "review_card")
        return self.rows(relation)

    def settle(self, *, cards: bool = False) -> None:
        """Wait until nothing more can happen: the outbox is drained, and a later job has been through.

        With `cards`, that job has its card too, since a subscriber need not use the outbox.
        """
        self.drain_outbox()
        sentinel = self.other()
        if cards:
            sentinel.script_cards(
                Reply({"cards": [{"frontText": "问", "backText": "答", "difficulty": "easy"}]})
            )
        sentinel.evaluate(sentinel.answer(weaknesses=["哨兵"]))
        if cards:
            self.stack.wait(lambda: sentinel.rows("review_card"), "the card of a later job")
        self.drain_outbox()

    def drain_outbox(self) -> None:
        if self.stack.db.has("job_outbox", "finished"):
            self.stack.wait(
                lambda: all(row["finished"] for row in self.rows("job_outbox")), "the outbox to drain"
            )

    def script_cards(self, *replies: Reply) -> None:
        self.option("review_cards")
        self.stack.model.script(self.summary_token, *replies)

    def card_calls(self) -> list[Call]:
        return self.stack.model.calls(self.summary_token)

    def add_item(
        self,
        title: str = TITLE,
        content: str = CONTENT,
        references: Sequence[Mapping[str, str]] = (),
        item: Item | None = None,
    ) -> Item:
        """Store a knowledge item. A reference has an id, a title, a summary and a content."""
        item = item or Item(unique("ki"), unique("kb"))
        values = {"id": item.id, "user_id": self.user, "knowledge_base_id": item.base}
        self.stack.db.execute(
            self.option("insert_knowledge_item"), values | {"title": title, "content": content}
        )
        for reference in references:
            self.stack.db.execute(
                self.option("insert_reference_material"), {**reference, "knowledge_item_id": item.id}
            )
        return item


@dataclass(frozen=True)
class Job:
    learner: Learner
    id: str
    draft: Draft

    @property
    def stack(self) -> Stack:
        return self.learner.stack

    @property
    def row(self) -> Record:
        return Record("job", self.stack.db.row("select * from job where id = %s", [self.id]))

    @property
    def state(self) -> str:
        return str(self.stack.db.value("select lifecycle_status from job where id = %s", [self.id]))

    def rows(self, relation: str) -> list[Record]:
        rows = self.stack.db.rows(f"select * from {relation} where job_id = %s", [self.id])
        return [Record(relation, row) for row in rows]

    def one(self, relation: str) -> Record:
        rows = self.rows(relation)
        assert len(rows) == 1, f"A job must have one row in {relation}; this one has {len(rows)}"
        return rows[0]

    def calls(self) -> list[Call]:
        return self.stack.model.calls(self.draft.token)

    def called(self, times: int = 1) -> "Job":
        """Wait until the model has had this many calls for the job."""
        self.stack.wait(
            lambda: self.state in FINISHED or len(self.calls()) >= times, f"model call {times} of a job"
        )
        assert len(self.calls()) >= times, f"The job is {self.state} without model call {times}"
        return self

    def model_key(self) -> str:
        """The key that the service really uses, to be searched for."""
        key = self.called().calls()[0].headers.get("Authorization", "").rpartition(" ")[2]
        if len(key) < SHORTEST_KEY:
            raise NotSupported("The model key is too short to search for. Give the service {model_key}.")
        return key

    def finished(self) -> str:
        return self.stack.wait(
            lambda: state if (state := self.state) in FINISHED else None, "a job to finish"
        )

    def ends(self, state: str) -> "Job":
        assert self.finished() == state, (
            f"The job is {self.state}, not {state}: {self.row.get('error_message')}"
        )
        return self

    def path(self, template: str) -> str:
        return str(filled(template, id=quote(self.id, safe="")))

    def public_status(self) -> str:
        return str(json_of(self.learner.request("GET", self.path(STATUS_PATH)), 200, "status")["status"])

    def cancel(self, headers: Mapping[str, str] | None = None) -> httpx.Response:
        return self.learner.request("POST", self.path(self.learner.option("cancel_path")), headers, json={})

    def cancelled(self) -> "Job":
        """Cancel the job, which must be acknowledged."""
        response = self.cancel()
        if response.is_client_error:
            raise NotSupported(
                f"Cancelling a job got {response.status_code}. Set `cancel_path` under [packs.evaluation]."
            )
        assert response.is_success, f"Cancelling an unfinished job got {response.status_code}"
        return self


def json_of(response: httpx.Response, status: int, *keys: str) -> dict[str, Any]:
    """The JSON object of a response, which must have this status and a value for each key."""
    request = f"{response.request.method} {response.request.url.path}"
    assert response.status_code == status, (
        f"{request} got {response.status_code}, not {status}: {response.text[:300]}"
    )
    try:
        body = response.json()
    except ValueError:
        body = None
    assert isinstance(body, dict), f"{request} got no JSON object: {response.text[:300]}"
    for key in keys:
        assert body.get(key), f"{request} got {status} without `{key}`: {response.text[:300]}"
    return body
