"""Operations found in traffic: one for each kind of request that writes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from feynman_harness.scenario.fidelity import Fidelity, is_success, shortfall
from feynman_harness.scenario.kinds import Kind, kinds_of, names_of
from feynman_harness.scenario.needs import Needs
from feynman_harness.scenario.scenario import Replayed, Scenario

MOST_OTHERS = 20
NAMED = 8


@dataclass(frozen=True)
class Derived:
    scenarios: tuple[Scenario, ...]
    left_out: tuple[str, ...]
    """One line for each sort of request that became no operation."""
    doubts: tuple[str, ...]
    """Why the replay did not do what the recording did. Any of them makes a run INCONCLUSIVE."""


def derive(replayed: Sequence[Replayed]) -> Derived:
    fidelity = Fidelity()
    for one in replayed:
        fidelity.add(one.case, replace(one.answer, status=one.status))
    foreign = fidelity.foreign()
    own = [_completed(one) for one in replayed if one.case.origin not in foreign]
    kinds = kinds_of(own)
    members: dict[Kind, list[int]] = defaultdict(list)
    for index, one in enumerate(own):
        if one.writes and _is_done(one):
            members[kinds[index]].append(index)
    needs = Needs(own, kinds)
    cases = [
        replace(one.case, carried=frozenset(values)) for one, values in zip(own, needs.borrowed, strict=True)
    ]
    useful = sorted(set[int]().union(*members.values(), *needs.direct))

    def scenario(name: str, index: int) -> Scenario:
        given = tuple(cases[needed] for needed in needs.given(index))
        return Scenario(name, cases[index], given, earlier=tuple(cases[i] for i in useful if i < index))

    scenarios = []
    for kind, name in names_of({kind: own[indexes[0]] for kind, indexes in members.items()}).items():
        # One that repeats a statement, as for an order of two items, can also stop between the repeats.
        best = max(members[kind], key=lambda index: len(own[index].writes) > len(set(own[index].writes)))
        others = [index for index in members[kind] if index != best][:MOST_OTHERS]
        scenarios.append(
            replace(scenario(name, best), others=tuple(scenario(name, index) for index in others))
        )
    left_out = [*_left_out(own, kinds, {kind.route for kind in members}), *fidelity.left_out()]
    return Derived(tuple(scenarios), tuple(left_out), tuple(fidelity.doubts()))


def _is_done(one: Replayed) -> bool:
    return is_success(one.answer) and not shortfall(one.case, one.answer)


def _completed(one: Replayed) -> Replayed:
    """Where no answer was recorded, the traffic is taken to use the ids that the replay gave."""
    answer, recorded = replace(one.answer, status=one.status), one.case.recorded
    if not recorded.has_values:
        recorded = replace(recorded, body=answer.body, headers=answer.headers | recorded.headers)
    return replace(one, case=replace(one.case, recorded=recorded), answer=answer)


def _left_out(replayed: Sequence[Replayed], kinds: Sequence[Kind], covered: set[str]) -> Iterator[str]:
    routes: dict[str, Counter[str]] = defaultdict(Counter)
    for one, kind in zip(replayed, kinds, strict=True):
        if not _is_done(one):
            never = "" if kind.route in covered or one.case.is_read else ", on routes that have no operation"
            routes[f"Refused requests{never}"][kind.route] += 1
        elif not one.writes:
            routes["Reads" if one.case.is_read else "Requests that wrote nothing"][kind.route] += 1
    for reason, counts in sorted(routes.items()):
        yield f"{reason} ({counts.total()}): {_listed(counts)}."


def _listed(routes: Iterable[str]) -> str:
    names = list(routes)
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED} more routes" if len(names) > NAMED else "")
