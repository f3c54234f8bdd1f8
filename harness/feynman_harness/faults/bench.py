"""A service behind the proxy, kept running from one fault or schedule to the next."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache, partial

import psutil

from feynman_harness.channels.step import Step
from feynman_harness.errors import WaitTimeout
from feynman_harness.faults import processes
from feynman_harness.faults.snapshot import Snapshot
from feynman_harness.faults.tap import Tap
from feynman_harness.ports import reserved_port
from feynman_harness.target.lab import Lab
from feynman_harness.target.service_process import ServiceProcess
from feynman_harness.target.stack import Stack
from feynman_harness.waiting import wait_for

REST_SAMPLES = 3
LONGEST_BOOT = 20


def happens(condition: Callable[[], object], seconds: float) -> bool:
    with suppress(WaitTimeout):
        return bool(wait_for(condition, "", seconds))
    return False


class Bench:
    stack: Stack
    tap: Tap

    def __init__(self, lab: Lab, variant: str | None, roles: tuple[str, ...] | None) -> None:
        self.lab = lab
        self.runs = 0
        """Since the last boot."""
        self.idle: list[list[Step]] = []
        """What the service did in each period for which it was watched with no work."""
        self._launch = partial(lab.launch, variant, roles=roles, wire=True)
        self._teardown = ExitStack()
        self._snapshot: Snapshot | None = None
        self._is_up = False
        self._usual_writes: set[str] = set()
        """The SQL of the writes that resets have undone, which is that of the work and of heartbeats."""
        self._saved_at = 0.0
        self._family = lru_cache(maxsize=16)(self._family_now)

    @property
    def is_sound(self) -> bool:
        return self._is_up and not any(process.died for process in self.stack.processes)

    def boot(self) -> None:
        self.close()
        self.stack = self._teardown.enter_context(self._launch())
        self.stack.death_is_known = True  # each run's judge reports it
        self.tap = Tap()
        self.stack.wire.install(self.tap)
        self._is_up = True
        self.wait_until_started()

    def close(self) -> None:
        self._is_up, self._snapshot, self.runs = False, None, 0
        self._teardown.close()

    def restart(self, *dead: ServiceProcess) -> None:
        began = time.monotonic()
        self.stack.restart(*dead)
        self.wait_until_started()
        if self._writes_since(began) - self._usual_writes:
            self._snapshot = None  # the new process may have registered itself, and a reset would undo that

    def start_twin(self, process: ServiceProcess) -> ServiceProcess:
        port = self._teardown.enter_context(reserved_port())
        return self.stack.spawn(process.command, port=port, env=process.env)

    def wait_until_started(self) -> None:
        """`ready` speaks for the process that listens. A worker beside it may still be loading."""
        self.wait_for_rest(LONGEST_BOOT if len(self.stack.running) > 1 else 1)

    def wait_for_rest(self, seconds: float = 1) -> None:
        """Until the service is doing nothing. A service that never rests is given up on."""
        samples = 0

        def rests() -> bool:
            nonlocal samples
            samples = 0 if self.stack.wire.is_busy or self.is_computing() else samples + 1
            return samples >= REST_SAMPLES

        happens(rests, seconds)

    def watch_idle(self, seconds: float) -> list[Step]:
        """The one wait on the clock: how often a service polls cannot be asked, only seen."""
        start = len(self.tap.log)
        time.sleep(seconds)
        self.wait_for_rest()
        return self.tap.log[start:]

    def is_computing(self) -> bool:
        second = int(time.monotonic())
        return any(processes.is_computing(self._family(process, second)) for process in self.stack.running)

    def save(self) -> None:
        """Remember the data as it is now, unless the service keeps some where we cannot put it back."""
        if not self.stack.service.uses("redis_url"):
            with self._frozen() as is_frozen:
                if is_frozen:
                    self._snapshot = self._teardown.enter_context(closing(Snapshot(self.stack.db.url)))
                    self._saved_at = time.monotonic()

    def restore(self) -> bool:
        if not self._snapshot or not self.is_sound:
            return False
        self._usual_writes |= self._writes_since(self._saved_at)
        with self._frozen() as is_frozen:
            return is_frozen and self._snapshot.restore()

    def _writes_since(self, moment: float) -> set[str]:
        return {sql for sql, at in self.tap.last_write.copy().items() if at > moment}

    @contextmanager
    def _frozen(self) -> Iterator[bool]:
        self.tap.hold()
        try:
            yield happens(lambda: not self.stack.wire.is_busy, 5)
        finally:
            self.tap.release()

    @staticmethod
    def _family_now(process: ServiceProcess, _second: int) -> list[psutil.Process]:
        return process.family()
