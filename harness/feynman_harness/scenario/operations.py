"""Operations found in traffic: one for each kind of request that writes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from feynman_harness.scenario.scenario import Replayed, Scenario


@dataclass(frozen=True)
class Derived:
    scenarios: tuple[Scenario, ...]
    left_out: tuple[str, ...]
    """One line for each sort of request that became no operation."""
    doubts: tuple[str, ...]
    """Why the replay did not do what the recording did. Any of them makes a run INCONCLUSIVE."""


def derive(replayed: Sequence[Replayed]) -> Derived:
    kinds: dict[tuple[str, tuple[str, ...]], Scenario] = {}
    routes: Counter[str] = Counter()
    left_out, doubts = {}, []
    for index, one in enumerate(replayed):
        route, succeeded = one.case.route, one.status is not None and one.status < 400
        if not succeeded and 0 < (one.case.recorded.status or 0) < 400:
            doubts.append(f"{one.case.source} ({route}) succeeded when it was recorded, and fails on replay.")
        if not (succeeded and one.writes):
            left_out[route] = f"{route}: {'it writes nothing' if succeeded else 'it was refused'}"
        elif (route, one.writes) not in kinds:
            routes[route] += 1
            earlier = tuple(before.case for before in replayed[:index])
            name = route if routes[route] == 1 else f"{route} ({routes[route]})"
            kinds[route, one.writes] = Scenario(name, one.case, earlier, earlier=earlier)
    return Derived(tuple(kinds.values()), tuple(left_out.values()), tuple(doubts))
