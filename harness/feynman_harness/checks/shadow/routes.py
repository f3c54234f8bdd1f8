"""Which requests go to one route, also where the path holds a word and no id."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from feynman_harness.scenario.case import Case
from feynman_harness.values import parse_body

WORDS_OF_A_PARAMETER = 5
MOST_PATHS = 50_000


class Routes:
    """A segment is a parameter if it takes many values in requests that are alike in all else.

    Alike means the same method, the same number of segments, the same fields, and the same path up to there.
    """

    def __init__(self, cases: Iterable[Case]) -> None:
        paths: dict[tuple[Hashable, ...], None] = {}
        for case in cases:
            if len(paths) < MOST_PATHS:
                paths[_segments(case)] = None
        self._parameters: set[tuple[Hashable, ...]] = set()
        for depth in range(1, max(map(len, paths), default=0)):
            words: defaultdict[tuple[Hashable, ...], set[Hashable]] = defaultdict(set)
            for path in paths:
                if depth < len(path):
                    words[path[:depth]].add(path[depth])
            self._parameters |= {start for start, seen in words.items() if len(seen) >= WORDS_OF_A_PARAMETER}
            paths = dict.fromkeys(map(self._general, paths))

    def of(self, case: Case) -> str:
        return "/".join(map(str, self._general(_segments(case))[1:]))

    def _general(self, path: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
        general = path[:1]
        for segment in path[1:]:
            general += ("{id}" if general in self._parameters else segment,)
        return general


def _segments(case: Case) -> tuple[Hashable, ...]:
    """What makes requests alike, and then the route's segments, of which the first is the method."""
    body, segments = parse_body(case.body), case.route.split("/")
    fields = frozenset(body) if isinstance(body, dict) else None
    return ((case.method, len(segments), fields), *segments)
