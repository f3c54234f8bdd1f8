"""Which item of one side stands for which of the other, when neither order nor ids can be trusted."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from itertools import pairwise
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
    moves: list[tuple[int, int]]
    """The pairs that say something about order."""

    @property
    def is_in_order(self) -> bool:
        return all(a[1] < b[1] for a, b in pairwise(self.moves))


def match(old: Sequence[Features], new: Sequence[Features]) -> Matching:
    """Equal items first, then the most alike. A feature that only one side has anywhere tells nothing."""
    shared = frozenset().union(*old) & frozenset().union(*new)
    old, new = [item & shared for item in old], [item & shared for item in new]
    waiting: defaultdict[Features, deque[int]] = defaultdict(deque)
    for j, item in enumerate(new):
        waiting[item].append(j)
    is_ambiguous = len(waiting) < len(new)
    pairs = {i: waiting[item].popleft() for i, item in enumerate(old) if waiting[item]}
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
    removed = [i for i in removed if i not in pairs]
    # Where an item has a twin that is left over, either might be the one that was kept, so its place is moot.
    moot = {old[i] for i in removed} | {new[j] for j in added}
    moves = [(i, j) for i, j in sorted(pairs.items()) if old[i] not in moot and new[j] not in moot]
    return Matching(sorted(pairs.items()), removed, list(added), is_ambiguous, moves)
