"""Whether the traffic got into the service at all. Two variants that refuse everything agree on nothing."""

from collections import Counter

from feynman_harness.scenario.case import Case

NAMED = 5
MOST_ROUTES = 1000


class Coverage:
    def __init__(self) -> None:
        self.saw_no_database = False
        self.unwatched: set[str] = set()
        self._statuses: Counter[int | str] = Counter()
        self._succeeded: dict[str, bool] = {}
        self._locked_out = self._strayed = 0

    def add(self, case: Case, status: int | str) -> None:
        """`status` is the old variant's."""
        self._statuses[status] += 1
        recorded = case.recorded.status
        if case.route in self._succeeded or len(self._succeeded) < MOST_ROUTES:
            self._succeeded[case.route] = self._succeeded.get(case.route) or _is_success(status)
        self._locked_out += status in (401, 403, 429) and status != recorded and case.user is not None
        self._strayed += bool(recorded and _is_success(recorded) and not _is_success(status))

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
        if 2 * self._strayed > total:
            return (
                f"{self._strayed} of {total} requests that succeeded when they were recorded now fail on the "
                f"old variant (it answered {answers}). Seed the data that they need."
            )
        if self.saw_no_database:
            return "The service never connected to {database_url}, so its writes were not compared."
        return None

    def blind_spots(self) -> list[str]:
        spots = []
        if failing := [route for route, succeeded in self._succeeded.items() if not succeeded]:
            more = f" and {len(failing) - NAMED} more" if len(failing) > NAMED else ""
            spots.append(f"Only errors were compared for {', '.join(failing[:NAMED])}{more}.")
        if self.unwatched:
            tables = ", ".join(sorted(self.unwatched))
            spots.append(f"Not compared, since the harness's role does not own them: {tables}.")
        if self._locked_out:
            spots.append(f"The old variant turned away {self._locked_out} requests with 401, 403 or 429.")
        if self._strayed:
            spots.append(f"{self._strayed} requests succeeded when recorded, and fail on the old variant.")
        return spots


def _is_success(status: int | str) -> bool:
    return isinstance(status, int) and status < 400
