"""Sending one request as a careful client would."""

import threading
import time

import httpx

from feynman_harness.scenario.case import Response
from feynman_harness.scenario.fidelity import is_success
from feynman_harness.trial.history import Attempt
from feynman_harness.trial.operation import Work

TRY_AGAIN = (408, 423, 425, 429)
MOST_CLEAN_TRIES = 30
FIRST_PAUSE, LONGEST_PAUSE = 0.005, 0.1
ASKED_PAUSE = 0.5
"""After `Retry-After`. Its own figure would only make the run longer."""


class Caller:
    """Sends one request on a thread of its own, and retries until it gets a final answer.

    It never repeats a success, which would hide lost work.
    """

    def __init__(self, work: Work, *, retries: bool = True) -> None:
        self.work = work
        self.attempts: list[Attempt] = []
        """Those that have come back."""
        self._crash: BaseException | None = None
        self._stopped = threading.Event()
        self._may_retry = threading.Event()
        if retries:
            self.allow_retries()
        threading.Thread(target=self._run, name="feynman-caller", daemon=True).start()

    @property
    def answered(self) -> bool:
        if self._crash:
            raise self._crash
        return bool(self.attempts) and self.attempts[-1].is_final

    @property
    def accepted(self) -> bool:
        return self.answered and self.attempts[-1].is_success

    def has_returned(self) -> bool:
        return self.answered or bool(self.attempts)

    def has_settled(self) -> bool:
        """Answered, or refused so often that a service which has had no fault will not change its mind."""
        return self.answered or len(self.attempts) > MOST_CLEAN_TRIES

    def allow_retries(self) -> None:
        self._may_retry.set()

    def stop(self) -> None:
        self._stopped.set()
        self._may_retry.set()

    def _run(self) -> None:
        pause = FIRST_PAUSE
        while True:
            try:
                attempt, was_asked_to_wait = self._send()
            except BaseException as error:  # raised again on the check's own thread
                self._crash = error
                return
            self.attempts.append(attempt)
            wait = ASKED_PAUSE if was_asked_to_wait else pause
            if attempt.is_final or (self._may_retry.wait() and self._stopped.wait(wait)):
                return
            pause = min(2 * pause, LONGEST_PAUSE)

    def _send(self) -> tuple[Attempt, bool]:
        sent_at = time.monotonic()
        try:
            response = self.work.send()
        except httpx.TransportError as error:
            return Attempt(None, type(error).__name__, False, sent_at, time.monotonic()), False
        if response is None:
            return Attempt(None, "", True, sent_at, time.monotonic()), False
        status = response.status_code
        asks_to_wait = status >= 400 and "retry-after" in response.headers
        is_final = status < 500 and status not in TRY_AGAIN and not asks_to_wait
        answered_at = time.monotonic()
        reports_error = status < 400 and not is_success(Response.of(response))
        return Attempt(status, response.text, is_final, sent_at, answered_at, reports_error), asks_to_wait
