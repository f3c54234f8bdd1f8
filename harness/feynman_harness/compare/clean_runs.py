"""Comparing one run with clean runs of the same requests, which may lie minutes back and have other ids."""

from collections.abc import Mapping, Sequence

from feynman_harness.compare.comparer import Comparer
from feynman_harness.compare.noise import Noise
from feynman_harness.compare.observation import Difference, Observation
from feynman_harness.values import unix_time


def differences(
    clean: Sequence[Observation], seen: Observation, serials: Mapping[str, str], span: tuple[float, float]
) -> list[Difference]:
    """How `seen` differs from the first clean run, beyond what the clean runs show among themselves.

    `span` holds the Unix times between which all of them ran. A few runs cannot teach the range of a value
    that varies, so such a value may be any, unless it is a time or refers to another row.
    """
    noise = Noise()
    noise.started, noise.slack = span[0], noise.slack + span[1] - span[0]
    varying: set[str] = set()
    unrepeatable: set[str] = set()
    for other in clean[1:]:
        exact = Comparer(Noise(), serials).compare(clean[0], other)
        varying |= {difference.where for difference in exact}
        unexplained = Comparer(noise, serials, learning=True).compare(clean[0], other)
        unrepeatable |= {difference.where for difference in unexplained}

    def is_noise(difference: Difference) -> bool:
        where, kind, old, new = difference[:4]
        is_another_value = kind in ("value", "format") and not (unix_time(old) and unix_time(new))
        return where in unrepeatable or (where in varying and is_another_value)

    return [found for found in Comparer(noise, serials).compare(clean[0], seen) if not is_noise(found)]
