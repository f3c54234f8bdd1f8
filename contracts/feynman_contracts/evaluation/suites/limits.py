"""M-AI-05 §3.1, §4, §11 and §12: a value at its limit arrives whole, from request to prompt to row to answer."""

import json
from typing import Any

import pytest

from feynman_harness.api import Reply, Row, clause, matrix

from ..client import SUBMIT_PATH, Draft, Item, Job, Learner, json_of, unique
from ..texts import assert_holds, assert_whole, text_of

# The limits of the output are the contract's (§4.1). Those of a request and a card are the reference engine's.
SUMMARY, ITEM, ITEMS = 2000, 500, 10
LISTS = ("strengths", "weaknesses", "blindSpots", "suggestions")
TEXTS = {"knowledgeItemTitle": 2_000, "knowledgeItemContent": 300_000, "userExplanation": 100_000}
CARD = {"frontText": 500, "backText": 2000}
IDS = ("submissionId", "sessionId", "answerId")
ID, REFERENCE_SUMMARY, REFERENCES = 200, 5_000, 50
REFUSALS = (400, 413, 422)
ALWAYS_FITS = 64
MOSTLY_ASCII = "Chlorophyll-absorbs-red-and-blue-光"


def _fullest(learner: Learner, score: int = 100) -> dict[str, Any]:
    lists = {field: [text_of(ITEM, f"{field}{number}") for number in range(ITEMS)] for field in LISTS}
    summary = text_of(SUMMARY, learner.summary_token)
    return learner.output(score=score, summary=summary, isBeginnerFriendly=bool(score), **lists)


def _id_of(length: int) -> str:
    return unique("id").ljust(length, "0")


def _with_texts(draft: Draft, lengths: dict[str, int]) -> Draft:
    def filling(field: str) -> str:
        start = draft.token if field == "userExplanation" else field
        return text_of(lengths[field], start, MOSTLY_ASCII) if field in TEXTS else _id_of(lengths[field])

    return draft.edited(**{field: filling(field) for field in lengths})


def _longest_accepted(learner: Learner, lengths: dict[str, int], **fields: str) -> Job:
    """The contract sets no limit on a request. A service may refuse a long one, so the fields are halved in turn."""
    draft = _with_texts(learner.draft(**fields), lengths)
    response = learner.post(draft)
    longest = max(lengths.values())
    if response.status_code in REFUSALS and longest > ALWAYS_FITS:
        return _longest_accepted(
            learner, {field: min(n, longest // 2) for field, n in lengths.items()}, **fields
        )
    return Job(learner, json_of(response, 201, "jobId")["jobId"], draft)


@clause("EV-SNAP-1")
def test_the_longest_texts_reach_the_snapshot(learner: Learner) -> None:
    job = _longest_accepted(learner, TEXTS)
    assert_whole("the snapshot", job.one("snapshot")["content"], job.draft.body)


@matrix(__file__, "limits/prompt")
def test_the_longest_texts_reach_the_model(row_learner: Learner, row: Row) -> None:
    job = _longest_accepted(row_learner, TEXTS).ends("succeeded")
    assert_holds("the prompt", job.calls()[0].text, job.draft.body)


@clause("EV-IDEM-2")
@pytest.mark.parametrize("field", [*TEXTS, *IDS])
def test_the_last_character_of_a_long_field_tells_two_submissions_apart(learner: Learner, field: str) -> None:
    pair = {"sessionId": "s1", "answerId": "a1"}  # a key may be made of them only when both are there
    first = _longest_accepted(learner, {field: TEXTS.get(field, ID)}, **(pair if field in pair else {}))
    response = learner.post(first.draft.edited(**{field: first.draft.body[field][:-1] + "z"}))
    assert response.status_code == 201, (
        f"Expected 201 for a request that differs in the last of the {len(first.draft.body[field])}"
        f" characters of `{field}`, got {response.status_code}"
    )


@clause("EV-IDEM-5")
def test_the_longest_submission_id_reaches_the_key(learner: Learner) -> None:
    job = _longest_accepted(learner, {"submissionId": ID})
    sent = job.draft.body["submissionId"]
    assert_whole("the idempotency key", job.row["idempotency_key"], f"feynman:{sent}")
    assert_whole("the snapshot", job.one("snapshot")["content"], {"submissionId": sent})


@matrix(__file__, "limits/result")
def test_the_fullest_output_reaches_the_result(row_learner: Learner, row: Row) -> None:
    output = _fullest(row_learner, row["score"])
    job = row_learner.evaluate(Reply(output))
    expected = {field: output[field] for field in ("summary", "strengths", "weaknesses", "suggestions")}
    expected |= {"mastery_score": output["score"], "raw_result": output}
    assert_whole("the result", job.one("result").pick(expected), expected)
    if row.get("engine") != "legacy":
        assert_whole("the job's validated output", job.row["validated_output"], output)


@matrix(__file__, "limits/focus_items")
def test_the_longest_weaknesses_become_titles(row_learner: Learner, row: Row) -> None:
    output = _fullest(row_learner)
    row_learner.evaluate(Reply(output))
    titles = sorted(item["title"] for item in row_learner.settled_rows("focus_item", ITEMS))
    assert_whole("the focus items' titles", titles, sorted(output["weaknesses"]))


@clause("EV-FOCUS-2")
def test_a_long_weakness_is_recognised_by_all_of_its_text(learner: Learner) -> None:
    weakness = text_of(ITEM, "薄弱")
    for each in (weakness, weakness[:-1] + "！", weakness):
        learner.evaluate(learner.answer(weaknesses=[each]))
    found = len(learner.rows("focus_item"))
    assert found == 2, f"Expected 2 focus items for two weaknesses that differ only at the end, got {found}"


@matrix(__file__, "limits/card_prompt")
def test_the_fullest_output_reaches_the_call_for_cards(row_learner: Learner, row: Row) -> None:
    row_learner.option("review_cards")
    output = _fullest(row_learner)
    row_learner.evaluate(Reply(output))
    call = row_learner.stack.wait(row_learner.card_calls, "the call for cards")[0]
    items = {f"{field}[{n}]": text for field in LISTS[:2] for n, text in enumerate(output[field])}
    assert_holds("the prompt for cards", call.text, {"the summary": output["summary"], **items})


@clause("EV-LIMIT-1")
@pytest.mark.parametrize("field", [*TEXTS, *IDS])
def test_a_field_has_from_one_character_to_its_limit(learner: Learner, field: str) -> None:
    limit = TEXTS.get(field, ID)
    learner.submit(**{field: "光"})
    learner.send(_with_texts(learner.draft(), {field: limit}))
    refusal = json_of(learner.post(_with_texts(learner.draft(), {field: limit + 1})), 400, "message")
    assert field in str(refusal["message"]), f"The refusal does not name `{field}`: {refusal['message']}"


@clause("EV-LIMIT-1")
def test_a_body_may_have_five_mebibytes(learner: Learner) -> None:
    body = json.dumps(learner.draft().body).ljust(5 * 2**20)
    json_of(learner.request("POST", SUBMIT_PATH, content=body), 201, "jobId")


@clause("EV-LIMIT-1")
def test_a_user_id_has_a_limit(learner: Learner) -> None:
    json_of(learner.other(_id_of(ID + 1)).post(learner.draft()), 401)


@clause("EV-LIMIT-2")
def test_the_longest_ids_reach_the_products_and_the_event(learner: Learner) -> None:
    user, item_id, base, session, answer = (_id_of(ID) for _ in range(5))
    learner = learner.other(user)
    learner.add_item(item=Item(item_id, base))
    job = learner.evaluate(knowledgeItemId=item_id, sessionId=session, answerId=answer)
    about = {"userId": user, "knowledgeItemId": item_id, "knowledgeBaseId": base}
    assert_whole("the snapshot", job.one("snapshot")["content"], about)
    expected = [{"knowledge_item_id": item_id, "knowledge_base_id": base}] * 2
    assert_whole("the focus items", learner.rows("focus_item"), expected)
    assert_whole("the cards", learner.settled_rows("review_card", 2), [{"knowledge_item_id": item_id}] * 2)
    events = [row["payload"] for row in job.rows("job_outbox") if "analysis" in row["payload"]]
    assert_whole("the completion event", events, [{"userId": user, "sessionId": session, "answerId": answer}])


@clause("EV-LIMIT-2")
def test_the_largest_item_is_found_and_its_references_reach_the_model(learner: Learner) -> None:
    """Its twin differs only in the last character of its content."""
    draft = _with_texts(learner.draft(), TEXTS)
    title, content = draft.body["knowledgeItemTitle"], draft.body["knowledgeItemContent"]
    references = [
        {
            "title": text_of(TEXTS["knowledgeItemTitle"], f"title{n}", MOSTLY_ASCII),
            "summary": text_of(REFERENCE_SUMMARY, f"digest{n}", MOSTLY_ASCII),
        }
        for n in range(REFERENCES)
    ]
    learner.add_item(title, content[:-1] + "！")
    body = {"knowledgeBaseId": "kb", "title": title, "content": content, "referenceMaterials": references}
    item = json_of(learner.request("POST", "/api/knowledge-items", json=body), 201, "id")
    job = learner.send(draft).ends("succeeded")
    assert_whole("the snapshot", job.one("snapshot")["content"], {"knowledgeItemId": item["id"]})
    sent = {f"a reference's {key} ({n})": each[key] for n, each in enumerate(references) for key in each}
    assert_holds("the prompt", job.calls()[0].text, sent)


@clause("EV-LIMIT-2")
def test_the_fullest_output_reaches_its_owner(learner: Learner) -> None:
    output = _fullest(learner)
    job = learner.evaluate(Reply(output))
    answer = json_of(learner.request("GET", job.path("/api/ai-analysis/$id")), 200)
    assert_whole("the result route's answer", answer, {"result": output})
    listed = json_of(learner.request("GET", "/api/focus-items"), 200, "items")["items"]
    assert_whole("the listed titles", sorted(item["title"] for item in listed), sorted(output["weaknesses"]))


@clause("EV-LIMIT-3")
@pytest.mark.parametrize("row", [{}, {"engine": "legacy"}], ids=["unified", "legacy"])
@pytest.mark.parametrize("longest", [True, False], ids=["longest", "shortest"])
def test_a_card_reaches_its_owner(row_learner: Learner, row: Row, longest: bool) -> None:
    card = {side: text_of(limit, side) if longest else "问" for side, limit in CARD.items()}
    row_learner.script_cards(Reply({"cards": [card]}))
    row_learner.evaluate(row_learner.answer(weaknesses=["甲"]))
    stored = {"front_text": card["frontText"], "back_text": card["backText"]}
    assert_whole("the cards", row_learner.settled_rows("review_card", 1), [stored])
    assert_whole(
        "the answer", json_of(row_learner.request("GET", "/api/review-cards"), 200), {"items": [card]}
    )


@clause("EV-LIMIT-3")
@pytest.mark.parametrize("side", CARD)
def test_a_card_over_its_limit_is_asked_for_again(learner: Learner, side: str) -> None:
    good = dict.fromkeys(CARD, "问")
    learner.script_cards(
        *(Reply({"cards": [card]}) for card in (good | {side: "长" * (CARD[side] + 1)}, good))
    )
    learner.evaluate(learner.answer(weaknesses=["甲"]))
    assert_whole(
        "the cards", learner.settled_rows("review_card", 1), [{"front_text": "问", "back_text": "问"}]
    )
