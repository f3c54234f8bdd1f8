import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feynman_engine.evaluation.output import parse_output
from tests.engine.vectors import PACK, each_vector, output_text

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
items = st.lists(st.text(max_size=20), max_size=10)
outputs = st.fixed_dictionaries(
    {
        "score": st.integers(0, 100),
        "clarityLevel": st.sampled_from(
            ["crystal_clear", "clear", "mostly_clear", "confusing", "very_confusing"]
        ),
        "summary": st.text(min_size=1, max_size=40),
        "isBeginnerFriendly": st.booleans(),
        "jargonUsage": st.sampled_from(["none", "minimal", "moderate", "heavy"]),
    },
    optional={
        "strengths": items,
        "weaknesses": items,
        "blindSpots": items,
        "suggestions": items,
        "analogyQuality": st.sampled_from(["excellent", "good", "acceptable", "poor", "none"]),
    },
)


@each_vector(PACK / "output-schema.jsonl")
def test_schema_vector(case):
    if case["valid"]:
        parsed = parse_output(case["json"])
        assert parsed == case["parsed"]
        assert type(parsed["score"]) is int
    else:
        with pytest.raises(ValueError, match=r"must be|not valid JSON"):
            parse_output(case["json"])


@each_vector(PACK / "output-schema.length-units.jsonl")
def test_lengths_are_utf16_units(case):
    assert case["valid_by_zod"]["3.25.76"] is False
    with pytest.raises(ValueError, match="UTF-16 units"):
        parse_output(case["json"])


def test_a_number_too_long_for_python_is_still_json():
    assert parse_output(output_text(unknown=0).replace(": 0}", ": " + "9" * 5000 + "}"))["score"] == 78


def test_absurd_nesting_is_a_value_error():
    with pytest.raises(ValueError, match="nested too deeply"):
        parse_output("[" * 200_000)


@seeded
@given(outputs, st.booleans())
def test_a_valid_output_gains_its_defaults_and_loses_unknown_keys(output, escaped):
    defaults = {"strengths": [], "weaknesses": [], "blindSpots": [], "suggestions": []}
    text = json.dumps(output | {"sourceReferences": ["r1"]}, ensure_ascii=escaped)
    assert parse_output(text) == defaults | output


@seeded
@given(outputs, st.data(), st.sampled_from([None, {}, 0.5, [None]]))
def test_a_wrong_type_in_any_field_is_refused_by_name(output, data, wrong):
    field = data.draw(st.sampled_from(sorted(output)))
    with pytest.raises(ValueError, match=field):
        parse_output(json.dumps(output | {field: wrong}))
