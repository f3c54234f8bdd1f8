"""Which earlier requests of the traffic each request needs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from urllib.parse import unquote

from feynman_harness.masking import is_secret_name
from feynman_harness.scenario.carry import Substitution, carry
from feynman_harness.scenario.case import DEFAULT_USER, Case
from feynman_harness.scenario.embedded import looks_generated
from feynman_harness.scenario.fidelity import is_success
from feynman_harness.scenario.fields import Field, fields_of
from feynman_harness.scenario.keys import created_key, is_small_number, keys_to_ask
from feynman_harness.scenario.kinds import ID, NAME, Kind, tables_inserted_into
from feynman_harness.scenario.offers import offers
from feynman_harness.scenario.scenario import Replayed
from feynman_harness.scenario.sessions import sends_password
from feynman_harness.values import id_subject, instant, noun, to_json

NAMING = re.compile(
    r"(name|key|id|slug|e-?mail|sku|code|ref|reference|alias|title|handle|login|user|owner|account|tag)s?$",
    re.I,
)
DESCRIPTIONS = ("value", "description", "comment", "note", "message")
MOST_CHOOSERS = 8
PARTIES = ("from", "to", "source", "target", "destination", "src", "dst")


class Needs:
    """Follows the requests in order. Each is known by its index."""

    def __init__(self, replayed: Sequence[Replayed], kinds: Sequence[Kind]) -> None:
        self._replayed = replayed
        self._kinds = kinds
        self.direct: list[set[int]] = []
        self.borrowed: list[set[str]] = []
        """Each request's values that came from an earlier request or its answer."""
        self._givers: dict[str, list[int]] = defaultdict(list)
        self._sure: set[tuple[str, int]] = set()
        """The keys, each with its giver, that were given as the answer's own and not in a list."""
        self._chosen: dict[str, list[tuple[int, Field]]] = {}
        """For each text that a client chose, the first writes that sent it, and how."""
        self._inserters: dict[str, list[int]] = defaultdict(list)
        self._cookies = _Cookies(replayed)
        for index, one in enumerate(replayed):
            self._follow(index, one)

    def given(self, index: int) -> list[int]:
        """All that it needs, directly or not, in recorded order."""
        return sorted(self._closure(self.direct[index]))

    def _closure(self, needs: set[int]) -> set[int]:
        found, waiting = set(needs), list(needs)
        while waiting:
            new = self.direct[waiting.pop()] - found
            found |= new
            waiting += new
        return found

    def _follow(self, index: int, one: Replayed) -> None:
        case, asked = one.case, set[str]()
        needs, borrowed, counters = set[int](), set[str](), list[str]()
        hits: list[str] = []

        def lookup(key: str) -> str | None:
            asked.add(key)
            hits.extend([key] * (key in self._givers))
            return key.partition(":")[2] if key in self._givers else None

        substitution, fields = Substitution(lookup, case.subject), list(self._own_fields(index))
        for field in fields:
            hits.clear()
            substitution.field(field)
            counters += [key for key in hits if key.startswith("#")]
            found = {self._givers[key][0] for key in hits if not key.startswith("#")}
            if not is_secret_name(field.name):
                found |= {maker for giver in found for maker in self._makers_of_what_it_shows(giver)}
            found |= set(self._choosers(index, field)) | set(() if hits else self._numberers(case, field))
            needs |= found
            if found or hits:
                borrowed.add(str(field.value))
        hits.clear()
        carry(Case("", "GET", "/", credentials=case.credentials), lookup)
        needs |= {self._givers[key][0] for key in hits}
        needs |= {giver for key in counters for giver in self._counter_givers(key, needs)}
        if case.user in self._chosen and case.user != DEFAULT_USER:
            needs.add(self._chosen[case.user][0][0])
        self.direct.append(needs | self._cookies.follow(index))
        self.borrowed.append(borrowed)
        self._note_answer(index, asked)
        if one.writes and is_success(one.answer):
            self._note_write(index, [field for field in fields if str(field.value) not in borrowed])

    def _own_fields(self, index: int) -> Iterator[Field]:
        """Its values, less the words of its route and the page that it was sent from."""
        case = self._replayed[index].case
        route = self._kinds[index].route.split(" ")[1].split("/")
        fixed = {unquote(word) for word in route if word not in (ID, NAME)}
        for field in fields_of(case):
            is_route = (
                field.place == "path" and field.value in fixed and not self._was_given(str(field.value))
            )
            if not is_route and (field.place, field.name) != ("header", "referer"):
                yield field

    def _was_given(self, text: str) -> bool:
        return f":{text}" in self._givers

    def _note_answer(self, index: int, asked: set[str]) -> None:
        one = self._replayed[index]
        for key, own, replaces in offers(one.case, one.case.recorded, one.case.recorded):
            # An answer does not give what a client sent. A refusal gives only a token to try again with.
            is_echo = (key in asked and key[0] not in "*?") or own in self._chosen
            if not is_echo and (is_success(one.answer) or looks_generated(own)):
                self._givers[key].append(index)
                self._sure.update([(key, index)] * replaces)

    def _note_write(self, index: int, fields: Iterable[Field]) -> None:
        one = self._replayed[index]
        tables = set(map(noun, tables_inserted_into(one)))
        for table in tables:
            self._inserters[table].append(index)
        for field in fields:
            text = str(field.value)
            if is_small_number(text):  # an id that the client chose
                for key in keys_to_ask(text, field.name, one.case.subject)[:1]:
                    if key.partition(":")[0] in tables:
                        self._givers[key].append(index)
            elif text and _is_chosen(field):
                choosers = self._chosen.setdefault(text, [])
                choosers += [(index, field)] * (len(choosers) < MOST_CHOOSERS)

    def _choosers(self, index: int, field: Field) -> Iterator[int]:
        """The write that first sent a name which this field repeats, alone or inside a text."""
        text = str(field.value)
        if not _is_chosen(field):
            return
        inner = [word for word in re.findall(r"[\w-]+", text) if looks_generated(word)]
        for word in {text, *inner, *re.findall(r"""["']([^"']+)["']""", text)}:
            choosers = (chooser for chooser, first in self._chosen.get(word, ()) if _refers_to(field, first))
            # A request of its own kind did the same with no help, so this one needs none.
            yield from (
                chooser for chooser in islice(choosers, 1) if self._kinds[chooser] != self._kinds[index]
            )

    def _numberers(self, case: Case, field: Field) -> list[int]:
        """For a serial id that no answer gave under its name: the writes that count up to it."""
        text = str(field.value)
        if not is_small_number(text) or field.place == "header":
            return []
        for key in keys_to_ask(text, field.name, case.subject):
            subject = key.partition(":")[0]
            for table, inserters in self._inserters.items():
                if table == subject or (len(subject) > 2 and table.endswith(subject)):  # `shop_order`
                    return inserters[: int(text)]
        is_reference = id_subject(field.name) is not None or field.name.lower() in PARTIES
        makers = self._givers.get(created_key(text), []) if is_reference else []
        return [
            index
            for maker in makers
            for index in range(maker + 1)
            if self._kinds[index] == self._kinds[maker]
        ]

    def _makers_of_what_it_shows(self, giver: int) -> Iterator[int]:
        """If a read was the first to show an id, some write made the thing and kept quiet about it."""
        one = self._replayed[giver]
        if not one.writes:
            body = one.case.recorded.body
            text = body if isinstance(body, str) else to_json(body)
            yield from (
                first for word, [(first, _), *_] in self._chosen.items() if first < giver and word in text
            )

    def _counter_givers(self, key: str, needs: set[int]) -> set[int]:
        """Many things have a version 2. The first and the last answer about the same thing count."""

        around = self._closure(needs)

        def nearness(giver: int) -> tuple[bool, ...]:
            is_related = giver in needs or not around.isdisjoint(self.direct[giver])
            return (key, giver) in self._sure, is_related, bool(self._replayed[giver].writes)

        return {max(givers, key=nearness) for givers in (self._givers[key], self._givers[key][::-1])}


def _is_chosen(field: Field) -> bool:
    if field.place == "header":
        return field.name.endswith(("-id", "-key"))
    text = str(field.value)
    return field.place != "key" and not (is_secret_name(field.name) or is_small_number(text) or instant(text))


def _refers_to(field: Field, first: Field) -> bool:
    """Whether two fields with one value are about one thing, as two that both say `EUR` are not."""
    if "path" in (field.place, first.place) or (
        isinstance(first.value, str) and looks_generated(first.value)
    ):
        return True
    if field.name in DESCRIPTIONS or first.name in DESCRIPTIONS:
        return False
    is_name, was_name = (bool(NAMING.search(one.name)) or one.name in PARTIES for one in (field, first))
    return is_name if first.within else is_name or was_name


class _Cookies:
    """The requests that made each jar what it is: those that set its cookies, and its last sign-in."""

    def __init__(self, replayed: Sequence[Replayed]) -> None:
        self._replayed = replayed
        self._setters: dict[str, dict[str, int]] = defaultdict(dict)
        uses = Counter(one.case.jars[0] for one in replayed)
        sets = Counter((one.case.jars[0], name) for one in replayed for name in one.answer.cookies)
        # Some frameworks renew the session's cookie in every answer, which makes none of them special.
        self._rolling = {key for key, count in sets.items() if count > max(2, uses[key[0]] / 2)}

    def follow(self, index: int) -> set[int]:
        one = self._replayed[index]
        needs = {setter for jar in one.case.jars for setter in self._setters[jar].values()}
        jar = one.case.jars[0]
        setters = self._setters[jar]
        if not is_success(one.answer):
            return needs
        for name, value in one.answer.cookies.items():
            holds_state = not (one.case.is_read or one.writes)
            if not value:
                setters.pop(name, None)
            elif name not in setters or (jar, name) not in self._rolling or holds_state:
                setters[name] = index
        if setters and not one.case.is_read and sends_password(one.case):
            setters["(sign-in)"] = index
        return needs
