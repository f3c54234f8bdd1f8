"""M-AI-05 §5, §6, §11 and §13: the result, the focus items and the artifacts."""

from collections.abc import Sequence

from feynman_harness.api import Gate, Reply, Row, clause, matrix

from ..client import Job, Learner, filled
from ..probes import refusing


def _evaluate_each(learner: Learner, outputs: Sequence[Sequence[str]]) -> Job:
    return [learner.evaluate(learner.answer(weaknesses=weaknesses)) for weaknesses in outputs][-1]


@matrix(__file__, "side_effects/counts")
def test_an_evaluation_leaves_this_many_rows(row_learner: Learner, row: Row) -> None:
    _evaluate_each(row_learner, [row["weaknesses"]])
    found = len(row_learner.settled_rows(row["relation"], row["rows"]))
    assert found == row["rows"], f"There are {found} rows in {row['relation']}, not {row['rows']}"


@matrix(__file__, "side_effects/focus_item")
def test_a_weakness_becomes_a_focus_item(row_learner: Learner, row: Row) -> None:
    item = row_learner.add_item()
    row_learner.evaluate(row_learner.answer(weaknesses=["缺少生活化类比"]))
    expected = {"title": "缺少生活化类比", **filled(row["values"], item=item.id, base=item.base)}
    assert [focus.pick(expected) for focus in row_learner.settled_rows("focus_item", 1)] == [expected]


@matrix(__file__, "side_effects/focus_titles")
def test_these_focus_items_remain(row_learner: Learner, row: Row) -> None:
    _evaluate_each(row_learner, row["outputs"])
    items = row_learner.settled_rows("focus_item", len(row["titles"]))
    titles = sorted(item["title"] for item in items)
    assert titles == sorted(row["titles"]), f"The weaknesses {row['outputs']} left the focus items {titles}"


@clause("EV-FOCUS-2")
def test_a_focus_item_of_another_user_or_source_does_not_count(learner: Learner) -> None:
    _evaluate_each(learner.other(), [["甲"]])
    _evaluate_each(learner, [["甲"]])
    learner.stack.db.execute("update focus_item set source = 'manual' where user_id = %s", [learner.user])
    _evaluate_each(learner, [["甲"]])
    assert sorted(item["source"] for item in learner.rows("focus_item")) == ["ai-analysis", "manual"]


@clause("EV-FOCUS-3")
def test_a_recurring_weakness_reopens_its_item_and_fills_in_an_unknown_base(learner: Learner) -> None:
    answer = learner.answer(weaknesses=["甲"])
    learner.evaluate(answer)
    first, second = learner.add_item("一"), learner.add_item("二")
    expected = {"status": "open", "knowledge_base_id": first.base, "knowledge_item_id": first.id}
    for item in (first, second):
        learner.stack.db.execute(
            "update focus_item set status = 'resolved' where user_id = %s", [learner.user]
        )
        learner.evaluate(answer, knowledgeItemId=item.id)
        assert [focus.pick(expected) for focus in learner.rows("focus_item")] == [expected]


@clause("EV-ART-1")
@matrix(__file__, "artifacts/created")
def test_artifacts_point_at_the_result_and_each_focus_item(learner: Learner, row: Row) -> None:
    job = _evaluate_each(learner, row["outputs"])
    learner.settle()
    ids = {item["title"]: item["id"] for item in learner.rows("focus_item")}
    expected = [("focus_item", ids.get(title, f"an item for {title}")) for title in row["focus_items"]]
    found = [(artifact["artifact_type"], artifact["artifact_id"]) for artifact in job.rows("artifact")]
    assert sorted(found) == sorted([("analysis_result", job.one("result")["id"]), *expected]), (
        f"The job's artifacts are of the types {[kind for kind, _ in found]}, or point at other rows"
    )


@clause("EV-ART-2")
def test_the_results_id_comes_from_the_jobs(learner: Learner) -> None:
    job = learner.evaluate()
    assert job.one("result")["id"] == f"ar_{job.id[:24]}"


@clause("EV-ART-3")
def test_a_colliding_id_does_not_overwrite_another_result(learner: Learner) -> None:
    victim = learner.other().evaluate()
    with Gate() as gate:
        job = learner.submit(learner.answer(gate, score=1))
        collide = "update result set id = %s where job_id = %s"
        learner.stack.db.execute(collide, [f"ar_{job.id[:24]}", victim.id])
        before = victim.one("result")
    job.finished()
    assert victim.rows("result") == [before], "Another user's result was overwritten"
    assert len(job.rows("result")) == (job.state == "succeeded")


@clause("EV-ART-4")
def test_job_ids_are_not_ordered_by_time(learner: Learner) -> None:
    ids = [learner.submit().id for _ in range(4)]
    assert len({id[:6] for id in ids}) > 1, f"These ids begin alike: {ids}"


@clause("EV-EFFECT-2")
@matrix(__file__, "artifacts/rollback")
def test_a_refused_write_leaves_no_product(learner: Learner, row: Row) -> None:
    with refusing(learner.stack, row["refuses"], row.get("rows_holding", "")):
        job = learner.submit().ends("failed")
    assert job.calls()[0].answered
    learner.assert_no_products()
    assert job.row.pick(["validated_output", "output_hash"]) == {
        "validated_output": None,
        "output_hash": None,
    }
    learner.settle()
    assert learner.card_calls() == []


@clause("EV-EFFECT-1")
def test_a_failed_evaluation_leaves_no_product(learner: Learner) -> None:
    learner.submit(learner.answer(score=101), Reply(status=400)).ends("failed")
    learner.settle()
    learner.assert_no_products()
    assert learner.card_calls() == []


@clause("EV-LEGACY-4")
def test_legacy_swallows_the_failure_of_one_focus_item(legacy_learner: Learner) -> None:
    learner = legacy_learner
    with refusing(learner.stack, "focus_item", "refused-weakness"):
        job = _evaluate_each(learner, [["甲", "refused-weakness", "乙"]])
        items = learner.settled_rows("focus_item", 2)
    assert sorted(item["title"] for item in items) == sorted("甲乙")
    assert (job.state, len(job.rows("result"))) == ("succeeded", 1)


@clause("EV-LEGACY-3")
def test_legacy_fails_the_job_when_its_result_is_refused(legacy_learner: Learner) -> None:
    with refusing(legacy_learner.stack, "result", legacy_learner.user):
        legacy_learner.submit().ends("failed")
    assert legacy_learner.rows("focus_item") == []


@clause("EV-LEGACY-3")
def test_legacy_stores_the_consumed_fields(legacy_learner: Learner) -> None:
    result, output = legacy_learner.evaluate().one("result"), legacy_learner.output()
    expected = {field: output[field] for field in ("summary", "strengths", "weaknesses", "suggestions")}
    expected |= {"mastery_score": output["score"], "raw_result": output}
    assert result.pick(expected) == expected
