"""The same model replies for every side: from the case, from a recording, or from the target's scripts."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import httpx
from pydantic import ValidationError

from feynman_harness.channels.http.model import Call, Reply, ScriptedModel
from feynman_harness.documents import Document
from feynman_harness.errors import UsageError
from feynman_harness.masking import MASK
from feynman_harness.scenario.case import Case, OverLimit
from feynman_harness.scenario.sources import jsonl
from feynman_harness.store import Table

KEY_VARIABLE = "FEYNMAN_PROVIDER_KEY"
PROVIDER_SECONDS = 600
JSON = {"Content-Type": "application/json"}
PROVIDER_OPTIONS = ("anthropic-version", "anthropic-beta")
NOTHING = Reply("{}")


class RecordedReply(Document):
    prompt: str
    """A digest, so that the file holds none of the traffic's text beyond what the model said."""
    content_type: str
    body: str


class RecordedCase(Document):
    case: str
    replies: list[RecordedReply]


class CaseKeys:
    """Names a case by its content and by how often that has come up, so a recording survives an edit."""

    def __init__(self) -> None:
        self._seen = Table()

    def next(self, case: Case) -> str:
        digest = _digest([case.method, case.path, case.user, case.body.decode("latin-1")])
        count = int(self._seen.get(digest) or 0) + 1
        self._seen.put(digest, str(count))
        self._seen.keep()
        return f"{digest}-{count}"


class SavedReplies:
    def __init__(self, path: Path) -> None:
        self._cases = Table()
        self._keys = CaseKeys()
        source = ""
        try:
            with path.open(encoding="utf-8-sig") as file:
                for source, line in jsonl.records(file):  # noqa: B007 - the error names it
                    self._cases.put(RecordedCase.model_validate_json(line).case, line)
                    self._cases.keep()
        except OSError as error:
            raise UsageError(
                f"Cannot read the model replies in {path}: {error.strerror}. Record them with --record-from URL."
            ) from None
        except (ValidationError, UnicodeDecodeError, OverLimit):
            raise UsageError(f"{path} is not a recording of model replies ({source}).") from None

    def next(self, case: Case) -> list[RecordedReply]:
        line = self._cases.get(self._keys.next(case))
        return RecordedCase.model_validate_json(line).replies if line else []


class Player:
    """Answers one side's model calls. With no reply to give it answers `{}`, and counts that."""

    def __init__(self, model: ScriptedModel, scripted_prompts: Sequence[str], has_recording: bool) -> None:
        self.unanswered = 0
        self._replies: list[tuple[str | None, Reply]] = []

        def is_mine(call: Call) -> bool:
            return has_recording or bool(self._replies) or not any(p in call.text for p in scripted_prompts)

        model.script(is_mine, self._answer)

    def cue(self, case: Case, recorded: Sequence[RecordedReply]) -> None:
        self._replies = [(None, Reply(**reply.model_dump())) for reply in case.replies] or [
            (reply.prompt, Reply(body=reply.body, headers={"Content-Type": reply.content_type}))
            for reply in recorded
        ]

    def _answer(self, call: Call) -> Reply:
        if not self._replies:
            self.unanswered += 1
            return NOTHING
        # A new variant may word its prompts otherwise. It then gets the case's replies in turn.
        prompt = _prompt(call)
        index = next((i for i, (recorded, _) in enumerate(self._replies) if recorded == prompt), 0)
        return self._replies.pop(index)[1]


class Recorder:
    """Passes the old variant's calls to the provider, and writes down the answers. Never the key."""

    def __init__(self, model: ScriptedModel, provider: str, key: str, file: TextIO) -> None:
        self.refusal: str | None = None
        self._base_url = provider.rstrip("/").removesuffix("/chat/completions")
        self._key = key
        self._file = file
        self._keys = CaseKeys()
        self._replies: list[RecordedReply] = []
        self._tls = httpx.create_ssl_context()
        model.script("", self._forward)

    def write(self, case: Case) -> None:
        if self.refusal:
            raise UsageError(f"Nothing was recorded: at {case.source} the provider {self.refusal}.")
        key, replies, self._replies = self._keys.next(case), self._replies, []
        if replies:
            self._file.write(RecordedCase(case=key, replies=replies).model_dump_json() + "\n")

    async def _forward(self, call: Call) -> Reply:
        url, headers = self._base_url + call.route, {"Authorization": f"Bearer {self._key}"}
        if (
            call.route == "/messages"
        ):  # Anthropic's clients take a base URL with no version, and its own header
            url, headers = self._base_url.removesuffix("/v1") + "/v1/messages", {"x-api-key": self._key}
        options = {name: call.headers[name] for name in PROVIDER_OPTIONS if name in call.headers}
        headers = (headers if self._key else {}) | options
        try:
            async with httpx.AsyncClient(timeout=PROVIDER_SECONDS, verify=self._tls) as client:
                response = await client.post(url, content=json.dumps(call.body), headers=headers | JSON)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            self.refusal = f"could not be reached ({type(error).__name__})"
            return Reply(status=400)
        body = response.text.replace(self._key, MASK) if self._key else response.text
        kind = response.headers.get("content-type", JSON["Content-Type"])
        if response.status_code == 200:
            self._replies.append(RecordedReply(prompt=_prompt(call), content_type=kind, body=body))
        elif response.status_code != 429 and response.status_code < 500:  # the service may retry those
            self.refusal = f"answered {response.status_code}. Check the URL and {KEY_VARIABLE}"
        return Reply(status=response.status_code, body=body, headers={"Content-Type": kind})


def _prompt(call: Call) -> str:
    """Recordings hold this digest, so the way in which it is made must not change."""
    if call.route != "/chat/completions":
        return _digest([call.model, call.text])
    return _digest(
        [call.model, "\n".join(str(message.get("content", "")) for message in call.body["messages"])]
    )


def _digest(parts: list[Any]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
