"""Whether a list's items changed places only where they tie.

A boundary lies between two neighbours of the old list. It is crossed if some run has other items before it.
Ties cross the boundaries among themselves and no others, so the key of the sort need not be in the answer.
"""

import json
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import lgamma, log
from typing import Any

from feynman_harness.compare.context import Context
from feynman_harness.compare.matching import Matching
from feynman_harness.compare.noise import MOST_CONTROLS
from feynman_harness.values import instant

IMPLAUSIBLE = log(1e-4)
ENOUGH_TO_SHOW_A_SORT = 3


def order_agrees(context: Context, old: list[Any], new: list[Any], matching: Matching, place: str) -> bool:
    """For a list that is not in the old order. While learning, it notes how."""
    noise, scope, key = context.noise, context.scope(place), context.key(place, hash(repr(old)))
    sample = noise.samples.get(key)
    known, unsorted = json.loads(sample) if sample else ([], _descents(old))
    crossed, descents = _crossed(matching.moves), _descents(new)
    if context.learning:
        unsorted = {by: sorted({*at, *descents[by]}) for by, at in unsorted.items() if by in descents}
        noise.samples.put(key, json.dumps([sorted(crossed.union(known)), unsorted]))
        noise.note(scope, "order")
        return True
    context.chancy.add(place)
    if (scope, "order") not in noise.places:
        return False
    ties = set(known)
    # Every old run breaks its ties by one field, such as a random id.
    if len(old) == len(new) and len(ties) >= ENOUGH_TO_SHOW_A_SORT:
        sorts = [by for by, at in unsorted.items() if ties.isdisjoint(at)]
        if any(not ties.isdisjoint(descents.get(by, ())) for by in sorts):
            return False
    if _chance(ties, crossed, len(old)) < IMPLAUSIBLE:
        return False
    # Answers show the same ties again and again. Calls are independent, so there a habit is evidence.
    return place[0] == "r" or not context.tally((scope, "order"), not crossed <= ties)


def _crossed(moves: Sequence[tuple[int, int]]) -> set[int]:
    places = [j for _, j in moves]
    highest_before = list(accumulate(places, max))
    lowest_after = list(accumulate(reversed(places), min))[::-1]
    return {
        boundary
        for k, ((i, _), (next_i, _)) in enumerate(pairwise(moves))
        if highest_before[k] > lowest_after[k + 1]
        for boundary in range(i + 1, next_i + 1)
    }


def _chance(ties: set[int], crossed: set[int], length: int) -> float:
    """If the items that the new run mixed were all tied, the log of the chance that no old run shows it."""
    least = 0.0
    for start, end in pairwise(b for b in range(length + 1) if b not in ties and b not in crossed):
        groups = pairwise(b for b in range(start, end + 1) if b not in ties)
        least = min(least, sum(lgamma(b - a + 1) for a, b in groups) - lgamma(end - start + 1))
    # Fewer runs may have been made so far. A difference then brings on the others.
    return least * MOST_CONTROLS


def _descents(items: list[Any]) -> dict[str, list[int]]:
    """For each field and direction, the boundaries at which the list is not sorted by it."""
    rows = [item if isinstance(item, dict) else {"": item} for item in items]
    found = {}
    for name in rows[0] if rows else ():
        values = [row.get(name) for row in rows]
        if all(isinstance(value, str) for value in values):
            values = [moment.seconds for value in values if (moment := instant(str(value)))] or values
        if len(values) == len(rows) and (
            all(isinstance(value, str) for value in values)
            or all(isinstance(value, int | float) for value in values)
        ):
            neighbours: list[tuple[int, tuple[Any, Any]]] = list(enumerate(pairwise(values), start=1))
            found[f"{name} ascending"] = [at for at, (a, b) in neighbours if a > b]
            found[f"{name} descending"] = [at for at, (a, b) in neighbours if a < b]
    return found
