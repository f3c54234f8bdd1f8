"""The caller of an operation, who tries again until the service gives a real answer."""

import re
import threading

import httpx

from feynman_harness.faults.operation import Work
from feynman_harness.report.text import shorten

TRY_AGAIN = (408, 425, 429)
MOST_CLEAN_TRIES = 30
FIRST_PAUSE, LONGEST_PAUSE = 0.005, 0.1
# Masking would not recognise half a secret.
CUT_WORD = re.compile(r"[\w.~+/=-]+(?=… \(\d+ more characters\)$)", re.ASCII)


class Client:
    """A caller who was told of success never sends again: that would heal work which the service had lost."""

    def __init__(self, work: Work, *, retries: bool = True) -> None:
        self.sends = 0
        """Those that have come back."""
        self.status: int | None = None
        self.last_heard = "the request has no answer yet"
        self._work = work
        self._answered = False
        self._crash: BaseException | None = None
        self._stopped = threading.Event()
        self._may_retry = threading.Event()
        if retries:
            self.allow_retries()
        threading.Thread(target=self._run, name="feynman-client", daemon=True).start()

    @property
    def answered(self) -> bool:
        if self._crash:
            raise self._crash
        return self._answered

    @property
    def accepted(self) -> bool:
        return self.answered and (self.status or 0) < 400

    def has_settled(self) -> bool:
        """Answered, or refused so often that a service which has had no fault will not change its mind."""
        return self.answered or self.sends > MOST_CLEAN_TRIES

    def allow_retries(self) -> None:
        self._may_retry.set()

    def stop(self) -> None:
        self._stopped.set()
        self._may_retry.set()

    def _run(self) -> None:
        pause = FIRST_PAUSE
        while True:
            try:
                self._answered = self._send()
            except BaseException as error:  # raised again on the check's own thread
                self._crash = error
                return
            finally:
                self.sends += 1
            if self._answered or (self._may_retry.wait() and self._stopped.wait(pause)):
                return
            pause = min(2 * pause, LONGEST_PAUSE)

    def _send(self) -> bool:
        try:
            response = self._work.send()
        except httpx.TransportError as error:
            self.last_heard = f"the request failed ({type(error).__name__})"
            return False
        if response is None:
            return True
        self.status = response.status_code
        text = CUT_WORD.sub("", shorten(response.text, 200))
        self.last_heard = f"the request was answered {self.status} {text}".rstrip()
        return self.status < 500 and self.status not in TRY_AGAIN
