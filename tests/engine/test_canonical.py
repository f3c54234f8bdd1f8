import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feynman_engine.canonical import canonical_hash, canonical_text
from feynman_engine.text import is_storable, storable, trim, utf16_length
from tests.engine.vectors import OWN, each_vector

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
awkward_text = st.text(st.sampled_from('ab \t\n"\\\x00\x1c\x85\u3000\ufeff光～🌿\ud83d\udc00'), max_size=6)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-1000, 1000) | awkward_text,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("abB光～🌿", max_size=2), inner, max_size=3)
    ),
    max_leaves=8,
)


@each_vector(OWN / "content-hash.jsonl")
def test_content_hash_vector(case):
    hashed = {key: value for key, value in case["snapshot"].items() if key != "createdAt"}
    assert canonical_text(hashed) == case["canonical"]
    assert canonical_hash(hashed) == case["sha256"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([85.0, -0.0, 0.5, 100], "[85,0,0.5,100]"),
        ([1e20, 1e21, 1e-6, 1.5e-7], "[100000000000000000000,1e+21,0.000001,1.5e-7]"),
        ([None, True, "b", "a"], '[null,true,"b","a"]'),
        ([{"id": "b"}, {"title": "no id"}, {"id": "a"}], '[{"id":"b"},{"title":"no id"},{"id":"a"}]'),
        ({"～": 1, "🌿": 2, "a": 3, "B": 4}, '{"B":4,"a":3,"🌿":2,"～":1}'),
        ("\ud83c" + "\udf3f", '"🌿"'),
        ("\udf3f\ud83c", '"\\udf3f\\ud83c"'),
        (datetime(2026, 6, 21, 16, 30, 0, 999_999, timezone(timedelta(hours=8))), '"2026-06-21T08:30:00Z"'),
    ],
    ids=ascii,
)
def test_text_is_what_javascript_writes(value, text):
    assert canonical_text(value) == text


@pytest.mark.parametrize("value", [float("nan"), b"x", {1}, datetime.now(UTC).replace(tzinfo=None)], ids=type)
def test_what_is_not_json_is_refused(value):
    with pytest.raises((TypeError, ValueError)):
        canonical_text(value)


@seeded
@given(json_values)
def test_canonical_text_is_a_fixed_point(value):
    text = canonical_text(value)
    assert canonical_text(json.loads(text)) == text


@seeded
@given(json_values)
def test_order_padding_and_null_members_leave_the_hash_alone(value):
    def disguised(value):
        if isinstance(value, dict):
            return {"absent": None} | {key: disguised(value[key]) for key in reversed(value)}
        if isinstance(value, list):
            return [disguised(item) for item in value]
        return f"\ufeff {value}\r\n" if isinstance(value, str) else value

    assert canonical_hash(disguised(value)) == canonical_hash(value)


@seeded
@given(awkward_text, awkward_text)
def test_a_change_inside_a_text_changes_the_hash(before, after):
    assert canonical_hash({"text": f"{before}x{after}"}) != canonical_hash({"text": f"{before}y{after}"})


@seeded
@given(awkward_text)
def test_storable_text_is_encodable_and_as_long(text):
    stored = storable(text)
    assert is_storable(stored)
    assert b"\0" not in stored.encode()
    assert utf16_length(stored) == utf16_length(text)


def test_storable_keeps_a_whole_emoji():
    assert storable("a\x00🌿\ud83d") == "a\ufffd🌿\ufffd"


@pytest.mark.node
def test_trim_removes_exactly_what_node_removes():
    script = (
        "console.log(JSON.stringify([...Array(65536).keys()].filter(c => !String.fromCharCode(c).trim())))"
    )
    printed = subprocess.run([shutil.which("node"), "-e", script], capture_output=True, check=True).stdout
    assert [code for code in range(65536) if not trim(chr(code))] == json.loads(printed)
