"""M-AI-05 §3: what a snapshot holds, what it never holds, and its hash."""

import json
import re

from feynman_harness.api import Gate, Lab, Reply, Row, Stack, clause, matrix, read_matrix

from ..client import CONTENT, TITLE, Draft, Item, Learner, filled, json_of, unique
from ..hashing import canonical_hash
from ..probes import wait_for_next_second


def _reference(id: str | None = None) -> dict[str, str]:
    return {"id": id or unique("r"), "title": "教材", "summary": unique("digest"), "content": unique("full")}


@clause("EV-SNAP-1")
@matrix(__file__, "snapshot/fields")
def test_a_field_comes_from_its_source(learner: Learner, row: Row) -> None:
    reference = _reference()
    item = learner.add_item(references=[reference])
    job = learner.submit(knowledgeItemId=item.id, submissionId="sub-1", userId="someone-else")
    sources = {
        "user": learner.user,
        "item": item.id,
        "base": item.base,
        "title": TITLE,
        "content": CONTENT,
        "explanation": job.draft.body["userExplanation"],
        "reference_summary": reference["summary"],
        "submission": "sub-1",
    }
    value = job.one("snapshot")["content"].get(row["id"])
    if "equals" in row:
        assert value == filled(row["equals"], **sources), f"The snapshot's {row['id']} is {value!r}"
    elif "holds" in row:
        assert filled(row["holds"], **sources) in json.dumps(value)
    else:
        assert re.fullmatch(row["matches"], str(value)), f"The snapshot's {row['id']} is {value!r}"


@clause("EV-SNAP-1")
def test_the_learners_text_is_not_redacted(learner: Learner) -> None:
    lesson = " 请求头写 Bearer abc.def.ghi，配置写 password=hunter2，发给 ann@example.com <b>&amp;</b>"
    job = learner.send(learner.draft().extended({"userExplanation": lesson})).called()
    assert job.one("snapshot")["content"].get("userExplanation") == job.draft.body["userExplanation"]
    assert lesson in job.calls()[0].text


@clause("EV-SNAP-2")
def test_a_snapshot_has_no_other_field(learner: Learner) -> None:
    job = learner.submit(sessionId="s1", answerId="a1")
    allowed = {row["id"] for row in read_matrix(__file__, "snapshot/fields")}
    others = job.one("snapshot")["content"].keys() - allowed
    assert not others, f"The snapshot also holds {', '.join(sorted(others))}"


@clause("EV-SNAP-2")
@matrix(__file__, "snapshot/kept_out")
def test_a_snapshot_does_not_hold(learner: Learner, stack: Stack, row: Row) -> None:
    reference = _reference()
    item = learner.add_item(references=[reference])
    planted = {name: unique(name) for name in ("cookie", "profile", "other_item")}
    learner.add_item("呼吸作用", planted["other_item"], item=Item(unique("ki"), item.base))
    token = stack.token(learner.user)
    headers = {
        stack.target.auth.header: stack.target.auth.prefix + token,
        "Cookie": f"sid={planted['cookie']}",
    }
    job = learner.send(learner.draft(knowledgeItemId=item.id, profile=planted["profile"]), headers).called()
    prompt = max(str(job.calls()[0].body["messages"][0]["content"]).splitlines(), key=len)
    planted |= {"jwt": token, "reference_text": reference["content"], "system_prompt": prompt}
    planted["model_key"] = job.model_key()
    content = json.dumps(job.one("snapshot")["content"], ensure_ascii=False)
    assert job.draft.token in content
    as_json = json.dumps(filled(row["text"], **stack.values | planted), ensure_ascii=False)[1:-1]
    assert as_json not in content, f"The snapshot holds the {row['id']}"


@clause("EV-SNAP-3")
@matrix(__file__, "snapshot/hash")
def test_the_hash_follows_the_input_alone(lab: Lab, learner: Learner, second_stack: Stack, row: Row) -> None:
    twin = Learner(lab, second_stack, None if row.get("other_user") else learner.user)
    references = [_reference(f"{learner.user}-{number}") for number in (1, 2)]
    item = learner.add_item(references=references)
    if row.get("other_summary"):
        references[0]["summary"] += "。"
    twin.add_item(references=references[:: -1 if row.get("reverse_references") else 1], item=item)
    first = learner.submit(knowledgeItemId=item.id, submissionId="sub-1")
    if row.get("later"):
        wait_for_next_second(learner.stack)
    draft = first.draft.extended(row.get("append", {}))
    if pad := row.get("pad"):
        texts = ("knowledgeItemTitle", "knowledgeItemContent", "userExplanation")
        draft = draft.edited(**{field: pad + draft.body[field] + pad for field in texts})
    if row.get("reverse_keys"):
        draft = Draft(dict(reversed(draft.body.items())), draft.token)
    hashes = [job.one("snapshot")["content_hash"] for job in (first, twin.send(draft))]
    assert all(hashes)
    assert (hashes[0] == hashes[1]) == row["equal"], f"The two hashes are {hashes}"


@clause("EV-SNAP-4")
def test_the_hashes_are_those_of_the_canonical_text(learner: Learner) -> None:
    item = learner.add_item("别的标题", references=[_reference(unique(prefix)) for prefix in "aZb"])
    for fields in ({"knowledgeItemId": item.id}, {"knowledgeItemTitle": f"\ufeff{TITLE}\x85"}):
        job = learner.evaluate(learner.answer(strengths=[" 乙 ", "甲"]), **fields)
        snapshot = job.one("snapshot")
        assert snapshot["content_hash"] == canonical_hash(snapshot["content"] | {"createdAt": None})
        assert job.row["output_hash"] == canonical_hash(job.row["validated_output"])


@clause("EV-SNAP-5")
@matrix(__file__, "snapshot/item")
def test_a_submission_is_about_the_callers_own_item(learner: Learner, row: Row) -> None:
    items = [
        (learner.other() if spec.get("foreign") else learner).add_item(
            spec.get("title", TITLE), spec.get("content", CONTENT), [_reference()]
        )
        for spec in row["items"]
    ]
    named = {"knowledgeItemId": items[row["named"]].id} if "named" in row else {}
    content = learner.submit(**named).one("snapshot")["content"]
    found = None if row["found"] is None else items[row["found"]]
    assert content.get("knowledgeItemId") == (found.id if found else None), "The snapshot has the wrong item"
    assert content.get("knowledgeBaseId") == (found.base if found else "unknown")
    assert bool(content.get("referenceMaterials")) == bool(found)


@clause("EV-SNAP-5")
def test_naming_another_users_item_is_like_naming_none(learner: Learner) -> None:
    for item_id in (learner.other().add_item().id, unique("ki")):
        json_of(learner.post(learner.draft(knowledgeItemId=item_id)), 404)
    assert learner.rows("job") == []


@clause("EV-SNAP-6")
def test_every_attempt_is_made_from_the_snapshot(learner: Learner) -> None:
    reference = _reference()
    item = learner.add_item(references=[reference])
    with Gate() as gate:
        job = learner.submit(Reply("{}", gate=gate), learner.answer(), knowledgeItemId=item.id).called()
        learner.stack.db.execute(
            "update reference_material set summary = 'edited' where id = %s", [reference["id"]]
        )
    for call in job.called(2).calls():
        assert all(text in call.text for text in (TITLE, CONTENT, "阳光是炉火", reference["summary"]))
        assert reference["content"] not in call.text


@clause("EV-SNAP-7")
def test_the_snapshots_prompt_version_is_used(learner: Learner) -> None:
    with Gate() as gate:
        job = learner.submit(Reply("{}", gate=gate), learner.answer()).called()
        repin = """update snapshot set content = content || '{"promptVersion": "0.0.1"}' where job_id = %s"""
        learner.stack.db.execute(repin, [job.id])
    assert len(job.ends("failed").calls()) == 1
