"""Which item of one side stands for which of the other, when neither order nor ids can be trusted."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from typing import NamedTuple

Features = frozenset[Hashable]

# Past this many pairs the leftovers are paired in order. That can blur an explanation, never hide a change.
MOST_PAIRS = 250_000


class Matching(NamedTuple):
    pairs: list[tuple[int, int]]
    """Indexes of old and new, in the old side's order."""
    removed: list[int]
    added: list[int]
    is_ambiguous: bool
    """Some items could not be told apart."""

    @property
    def is_in_order(self) -> bool:
        return self.pairs == sorted(self.pairs, key=lambda pair: pair[1])


def match(old: Sequence[Features], new: Sequence[Features]) -> Matching:
    """Equal items first, then the most alike. A feature that only one side has anywhere tells nothing."""
    shared = frozenset().union(*old) & frozenset().union(*new)
    old, new = [item & shared for item in old], [item & shared for item in new]
    waiting: defaultdict[Features, deque[int]] = defaultdict(deque)
    for j, item in enumerate(new):
        waiting[item].append(j)
    is_ambiguous = len(waiting) < len(new)
    pairs = _common_subsequence(old, new) or {
        i: waiting[item].popleft() for i, item in enumerate(old) if waiting[item]
    }
    removed = [i for i in range(len(old)) if i not in pairs]
    added = dict.fromkeys(sorted(set(range(len(new))) - set(pairs.values())))
    if len(removed) * len(added) <= MOST_PAIRS:
        ranked = sorted((-len(old[i] & new[j]), abs(i - j), i, j) for i in removed for j in added)
        candidates = [(i, j) for _, _, i, j in ranked]
    else:
        candidates = list(zip(removed, added, strict=False))
    for i, j in candidates:
        if i not in pairs and j in added:
            pairs[i] = j
            del added[j]
    return Matching(sorted(pairs.items()), [i for i in removed if i not in pairs], list(added), is_ambiguous)


def _common_subsequence(old: Sequence[Features], new: Sequence[Features]) -> dict[int, int]:
    """The pairs if one side is the other with items put in: a repeat must not look like a change of order."""
    shorter, longer = sorted((old, new), key=len)
    rest = iter(enumerate(longer))
    found = [next((j for j, other in rest if other == item), None) for item in shorter]
    pairs = {i: j for i, j in enumerate(found) if j is not None}
    if len(pairs) < len(shorter):
        return {}
    return pairs if shorter is old else {j: i for i, j in pairs.items()}
