"""Key derivation (M-AI-05 §7, E2)."""

import hashlib
from dataclasses import astuple, replace

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from feynman_engine.evaluation.snapshot import build_snapshot, content_hash
from feynman_engine.evaluation.submission import Submission
from feynman_engine.text import WHITESPACE, trim

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

texts = st.text(st.characters(exclude_categories=["Cs"], min_codepoint=1), min_size=1, max_size=20).filter(
    trim
)
padding = st.text(WHITESPACE, max_size=3)
submissions = st.builds(
    Submission, texts, texts, texts, texts, st.none() | texts, st.none() | texts, st.none() | texts
)
TEXT_FIELDS = ["title", "content", "explanation", "session_id", "answer_id", "knowledge_item_id"]


def test_the_formula_is_fixed():
    """Changing it would make a repeat across an upgrade a second job."""
    array = '[1,"u1","s1",null,null,"光合作用","原文","叶子像厨房"]'
    submission = Submission("u1", " 光合作用", "原文\n", "叶子像厨房", session_id="s1")

    assert submission.idempotency_key == "feynman:" + hashlib.sha256(array.encode()).hexdigest()


@seeded
@given(submissions, st.sampled_from(TEXT_FIELDS), padding, padding)
def test_surrounding_space_does_not_change_the_key(submission, field, before, after):
    assume(value := getattr(submission, field))

    assert (
        replace(submission, **{field: before + value + after}).idempotency_key == submission.idempotency_key
    )


@seeded
@given(submissions, st.sampled_from(["user_id", *TEXT_FIELDS]), texts)
def test_every_field_changes_the_key(submission, field, other):
    assume(trim(other) != trim(getattr(submission, field) or ""))

    assert replace(submission, **{field: other}).idempotency_key != submission.idempotency_key


@seeded
@given(submissions, st.permutations(range(7)))
def test_a_value_counts_only_in_its_own_field(submission, order):
    values = [value and trim(value) for value in astuple(submission)[:7]]
    shuffled = [values[index] for index in order]

    assert (Submission(*shuffled).idempotency_key == submission.idempotency_key) == (shuffled == values)


@seeded
@given(submissions, st.sampled_from([":", ",", '","', "|", "\\"]))
def test_text_cannot_move_across_the_border_of_two_fields(submission, separator):
    left = replace(submission, session_id=f"a{separator}b", answer_id="c")
    right = replace(submission, session_id="a", answer_id=f"b{separator}c")

    assert left.idempotency_key != right.idempotency_key


@seeded
@given(submissions, st.integers(0, 100_000))
def test_the_end_of_a_long_explanation_counts_and_the_key_stays_short(submission, length):
    first, second = (replace(submission, explanation="叶" * length + end).idempotency_key for end in "ab")

    assert first != second
    assert len(first) == len("feynman:") + 64


@seeded
@given(submissions, texts)
def test_a_given_id_is_the_key_and_the_content_is_still_told_apart(submission, given_id):
    first = replace(submission, given_id=given_id)
    edited = replace(first, explanation=first.explanation + "!")

    assert first.idempotency_key == edited.idempotency_key == f"feynman:{trim(given_id)}"
    assert first.request_hash != edited.request_hash


@seeded
@given(submissions)
def test_the_time_of_a_snapshot_is_not_in_its_hash(submission):
    snapshot = build_snapshot(submission, None)

    assert content_hash(snapshot) == content_hash({**snapshot, "createdAt": "1999-01-01T00:00:00Z"})
    assert content_hash(snapshot) != content_hash({**snapshot, "promptVersion": "9.9.9"})
