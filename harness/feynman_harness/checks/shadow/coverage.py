"""Whether the traffic got into the service at all. Two variants that refuse everything agree on nothing."""

from collections import Counter
from typing import Any

from feynman_harness.scenario.case import Case, Response
from feynman_harness.scenario.fidelity import Fidelity

NAMED = 5
MOST_ROUTES = 1000


class Coverage:
    def __init__(self) -> None:
        self.saw_no_database = False
        self.unwatched: set[str] = set()
        """Tables of another role, and `NAME:*` for a database that every copy of the service shares."""
        self.written_unseen: set[str] = set()
        self._statuses: Counter[int | str] = Counter()
        self._succeeded: dict[str, bool] = {}
        self._locked_out = 0
        self._fidelity = Fidelity()

    def add(self, case: Case, status: int | str, body: Any = None, location: str = "") -> None:
        """The answer is the old variant's."""
        answer = Response(status if isinstance(status, int) else None, body, {"location": location})
        self._fidelity.add(case, answer)
        self._statuses[status] += 1
        recorded = case.recorded.status
        if case.route in self._succeeded or len(self._succeeded) < MOST_ROUTES:
            self._succeeded[case.route] = self._succeeded.get(case.route) or _is_success(status)
        self._locked_out += status in (401, 403, 429) and status != recorded and case.user is not None

    def doubt(self) -> str | None:
        """Why agreement would prove nothing, if so."""
        total = self._statuses.total()
        if not total:
            return "The traffic has no request to replay, so nothing was compared."
        answers = ", ".join(f"{status} to {count}" for status, count in self._statuses.most_common(NAMED))
        if 2 * self._locked_out > total:
            return (
                f"The old variant turned away {self._locked_out} of {total} requests (it answered {answers}). "
                "Recorded credentials are never sent: say under [auth] how to make a token. For 429, raise "
                "the service's limit or set requests_per_second."
            )
        if not any(map(_is_success, self._statuses)):
            return f"No request succeeded on the old variant (it answered {answers}), so little was compared."
        broken = sum(count for status, count in self._statuses.items() if str(status)[0] not in "1234")
        if 2 * broken > total:
            return f"The old variant broke down on {broken} of {total} requests (it answered {answers})."
        if doubts := self._fidelity.doubts():
            return f"On the old variant: {' '.join(doubts)}"
        if self.saw_no_database:
            return "The service never connected to {database_url}, so its writes were not compared."
        if shared := sorted(name.removesuffix(":*") for name in self.unwatched if name.endswith(":*")):
            return (
                f"All variants share the database {', '.join(shared)}, so their writes to it were not compared. "
                "Begin its name with {database_name}, and each gets a copy."
            )
        if self.written_unseen:
            return (
                f"The service wrote to {', '.join(sorted(self.written_unseen))}, which the harness's role does "
                "not own and so cannot watch. Give it that table, or name the table in shadow.ignore."
            )
        return None

    def blind_spots(self) -> list[str]:
        spots = self._fidelity.left_out()
        if failing := [route for route, succeeded in self._succeeded.items() if not succeeded]:
            more = f" and {len(failing) - NAMED} more" if len(failing) > NAMED else ""
            spots.append(f"Only errors were compared for {', '.join(failing[:NAMED])}{more}.")
        if self.unwatched:
            tables = ", ".join(sorted(self.unwatched))
            spots.append(f"Not compared, since the harness's role does not own them: {tables}.")
        if self._locked_out:
            spots.append(f"The old variant turned away {self._locked_out} requests with 401, 403 or 429.")
        return spots


def _is_success(status: int | str) -> bool:
    return isinstance(status, int) and status < 400
