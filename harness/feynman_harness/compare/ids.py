"""Generated ids and tokens: paired one to one between the sides, and held to the form that they had."""

import os
import re
import string
import uuid
from collections.abc import Set

from feynman_harness.compare.context import Context
from feynman_harness.compare.noise import Variation
from feynman_harness.store import Table
from feynman_harness.target.shadow_spec import Kind
from feynman_harness.values import UUID

PLACEHOLDER = re.compile(r"null|none|nil|nan|undefined|unknown|true|false|[0-]{8,}", re.IGNORECASE)
NIL = str(uuid.UUID(int=0))
CLASSES = tuple(
    map(frozenset, (string.digits, "abcdef", string.ascii_lowercase[6:], string.ascii_uppercase, "-_", "+/"))
)
IMPLAUSIBLE = 1e-6
LONG_ENOUGH_TO_BE_RANDOM = 16
ENOUGH_FOR_A_PREFIX = 3

is_uuid = re.compile(UUID).fullmatch
_looks_random = re.compile(r"[0-9]|^[a-f]{6,}$|.{20}").search
_leading_letters = re.compile(r"[A-Za-z]{2,}|").match


class Ids:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._noise = context.noise
        self.pairs = Table()
        """The new side's id for each old one, and after `<` the reverse."""

    def judge(self, old: str, new: str, place: str, *, are_uuids: bool = False) -> Kind | None:
        pairs = self.pairs
        paired = pairs.get(old)
        fits = paired == new or (paired is None and pairs.get(f"<{new}") is None)
        scope = self._context.scope(place) if place[0] == "r" else place
        kind = None
        if self._context.learning:
            if not self._learn(old, new, scope, fits, are_uuids):
                return "value"
        elif not self._noise.generated.get(old):
            if (scope, "random") in self._noise.places:
                self._context.chancy.add(place)
            return "value"
        elif (scope, "random") in self._noise.places:
            return "format" if PLACEHOLDER.fullmatch(new) else self._form(old, new, place, scope)
        elif new == NIL if are_uuids else PLACEHOLDER.fullmatch(new):
            return "value"
        elif not fits:
            if len(old) < LONG_ENOUGH_TO_BE_RANDOM:  # short ones are drawn twice now and then
                self._context.chancy.add(place)
            return "reference"
        elif paired is None and not (are_uuids and new.islower()):
            kind = self._form(old, new, place, scope)
        if fits and paired is None:
            pairs.put(old, new)
            pairs.put(f"<{new}", old)
        return kind

    def _learn(self, old: str, new: str, scope: str, fits: bool, are_uuids: bool) -> bool:
        noise, generated = self._noise, self._noise.generated
        # Constants in shuffled rows also differ by position, but then each turns up on both sides.
        if not fits or len(old) < LONG_ENOUGH_TO_BE_RANDOM or generated.get(new):
            self._context.need_matching()
        # "pending" against "done" is a race in the service, and must not pass for a pair of ids.
        if not (are_uuids or _looks_random(old) or _looks_random(new) or (scope, "id") in noise.places):
            return False
        # One that the first two runs shared is made from the clock, or drawn from a small set.
        if not fits or (noise.is_rerun and not generated.get(old)):
            noise.note(scope, "random")
            generated.put(new, "yes")
        generated.put(old, "yes")
        seen = noise.note(scope, "id", abs(len(old) - len(new)))
        if not are_uuids:
            seen.widen(len(old), len(new))
            seen.alphabet.update(old, new)
            seen.characters += len(old) + len(new)
            if seen.prefix != "":
                seen.prefix = os.path.commonprefix([seen.prefix or old, old, new])  # noqa: RUF071 - not paths
        return True

    def _form(self, old: str, new: str, place: str, scope: str) -> Kind | None:
        if len(old) == 36 and is_uuid(old):
            return None if is_uuid(new) and (new.islower() or not old.islower()) else "format"
        seen = self._noise.places.get((scope, "id"))
        if not (seen and seen.characters):
            return None
        context = self._context
        # An id that is a number, or is made of words, is now and then shorter or longer.
        stray = abs(len(old) - len(new))
        is_far = stray > 2 and not (seen.spread and seen.low / 2 <= len(new) <= 2 * seen.high)
        is_odd = (
            stray > 0
            if not seen.spread
            else not seen.low - seen.spread <= len(new) <= seen.high + seen.spread
        )
        prefix = _leading_letters(seen.prefix or "") if seen.count >= ENOUGH_FOR_A_PREFIX else None
        if prefix and not new.startswith(prefix[0]):
            is_odd = True
        if context.tally((scope, "form"), is_odd) or is_far or _has_other_alphabet(old, new, seen):
            context.chancy.add(place)
            return "format"
        return None


def _has_other_alphabet(old: str, new: str, seen: Variation) -> bool:
    """Whether chance cannot explain that one side never uses a class of characters that the other does."""
    known, own = _size(seen.alphabet), _size(set(new))
    both = _size(seen.alphabet.union(new))
    if not (known and own):
        return known != own
    # Against the old value itself too, since one place may hold ids of two sorts.
    is_narrower = (own / _size(set(old + new))) ** len(new) < IMPLAUSIBLE
    return is_narrower or (known / both) ** seen.characters < IMPLAUSIBLE


def _size(characters: Set[str]) -> int:
    return sum(len(members) for members in CLASSES if not members.isdisjoint(characters))
