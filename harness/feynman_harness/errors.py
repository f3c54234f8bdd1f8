"""The ways in which a run or a check ends other than by passing or by a failed assertion."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """The user must change something before a run can start. Exit status 2."""


class StartError(Exception):
    """The service, or something that it needs, did not come up."""

    fatal = False
    """True when the target as written cannot start, so that no other check is worth running."""


class Inconclusive(Exception):
    """The check ran but proved nothing, as when a fault never fired."""


class NotSupported(Exception):
    """The target lacks something that the check needs. The clause is `not_checked`, with this reason."""


class ServiceDied(AssertionError):
    """A process of the service exited without being told to."""


class WaitTimeout(AssertionError):
    """Something that must happen did not happen in time."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that names the likely intended word, or else all the choices."""
    by_lower_case = {name.lower(): name for name in known}
    if close := get_close_matches(wrong.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[close[0]]}'?"
    return f"Choose from: {', '.join(by_lower_case.values())}." if by_lower_case else "None is defined."
