"""The reference engine as a stranger: one declared request, with no pack and no rule."""

import json

import pytest

from feynman_harness.target.file import load_target
from feynman_harness.target.pack import packs_of
from tests.support.command import feynman

pytestmark = pytest.mark.slow
SUBMIT = """
[[operations]]
name = "submit"
until = "select from review_card"
request.method = "POST"
request.path = "/api/ai-analysis/feynman"
request.user = "learner"
request.json = { knowledgeItemTitle = "Tides", knowledgeItemContent = "The Moon pulls.", userExplanation = "A tug." }
"""


@pytest.fixture
def folder(tmp_path):
    reference = load_target("reference")
    [evaluation] = [pack.manifest for pack in packs_of(reference) if pack.name == "evaluation"]
    text = reference.path.read_text(encoding="utf-8")
    service = text[text.index("[service]") : text.index("[[operations]]")]
    replies = "".join(
        f"[[model_replies]]\nwhen = {json.dumps(reply.when)}\ncontent = {json.dumps(json.dumps(reply.content))}\n"
        for reply in evaluation.model_replies
    )
    top = f'name = "engine"\npatience_seconds = 10\nbookkeeping = {json.dumps(evaluation.bookkeeping)}\n'
    (tmp_path / "feynman.toml").write_text(top + service + replies + SUBMIT, encoding="utf-8")
    return tmp_path


def test_the_unified_path_passes(folder):
    run = feynman("verify", cwd=folder)

    assert run.status == 0, run.output
    assert {run.statuses[clause] for clause in ("FAULT-OUTCOME", "RACE-OUTCOME", "RACE-ERROR")} == {"passed"}


def test_the_legacy_path_fails_for_its_outcomes(folder):
    run = feynman("sweep", "--variant", "legacy", cwd=folder)

    assert (run.status, run.statuses["FAULT-OUTCOME"]) == (1, "failed"), run.output
