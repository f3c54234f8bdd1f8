"""DeepDiff as an independent judge of where two values differ."""

from decimal import Decimal

from deepdiff import DeepDiff
from hypothesis import given, settings
from hypothesis import strategies as st

from feynman_harness.compare.observation import Observation
from tests.harness.shadow.scripted import compared, shadow

LEAVES = st.sampled_from(
    [None, True, False, 0, 1, 1.0, 2.5, Decimal("1.00000000000000000001"), "", "1", "a 1", "a 2", "茶"]
)
KEYS = st.sampled_from("abc")
OBJECTS = st.recursive(LEAVES, lambda inner: st.dictionaries(KEYS, inner), max_leaves=8)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6
)
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def altered(value, data):
    if isinstance(value, dict):
        kept = {key: altered(item, data) for key, item in value.items() if data.draw(st.integers(0, 9)) < 9}
        return kept | ({"z": 1} if data.draw(st.integers(0, 9)) == 9 else {})
    if isinstance(value, list):
        return data.draw(st.permutations([altered(item, data) for item in value]))
    return data.draw(st.just(value) | LEAVES)


def ours(old, new):
    return compared([Observation(200, old)], [], [Observation(200, new)])


def theirs(old, new, **options):
    found = DeepDiff(old, new, view="tree", zip_ordered_iterables=True, threshold_to_diff_deeper=0, **options)
    return [level.path(output_format="list") for levels in found.values() for level in levels]


@seeded
@given(VALUES, st.data())
def test_with_no_noise_both_say_whether_values_differ(value, data):
    other = altered(value, data)

    assert bool(ours(value, other)) == bool(theirs(value, other))


@seeded
@given(OBJECTS, st.data())
def test_both_name_the_same_places(value, data):
    other = altered(value, data)

    assert {where for where, _ in ours(value, other)} == {
        ".".join(["response.body", *path]) for path in theirs(value, other)
    }


@seeded
@given(VALUES, st.data())
def test_learnt_noise_hides_what_deepdiff_hides_when_it_is_told(value, data):
    other = altered(value, data)

    def with_noise(item, run):
        if isinstance(item, dict):
            inner = {key: with_noise(member, run) for key, member in item.items()}
            return {**inner, "id": run.id(), "at": run.iso()}
        return [with_noise(member, run) for member in item] if isinstance(item, list) else item

    sides = {}

    def side(name, item):
        return lambda run: sides.__setitem__(name, with_noise(item, run)) or sides[name]

    found = shadow(side("old", value), side("new", other), cases=1)

    assert bool(found) == bool(theirs(sides["old"], sides["new"], exclude_regex_paths=[r"\['(id|at)'\]$"]))
