"""Running jobs on several services at once. Threads will do, since a trial mostly waits for its service."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from feynman_harness.waiting import Cancelled, this_thread, wait_for

T = TypeVar("T")


def spread(
    jobs: Iterable[Callable[[T], object]],
    lanes: Sequence[T],
    meanwhile: Callable[[], object] = bool,
    release: Callable[[T], object] = bool,
) -> None:
    """Each lane takes the next job when it is free, and is released when none is left.

    An error in one, or in `meanwhile`, stops them all.
    """
    queue, lock, cancel = iter(jobs), threading.Lock(), threading.Event()
    errors: list[BaseException] = []

    def work(lane: T) -> None:
        this_thread.cancel = cancel
        try:
            with suppress(Cancelled):
                while not cancel.is_set():
                    with lock:
                        job = next(queue, None)
                    if job is None:
                        release(lane)
                        return
                    job(lane)
        except BaseException as error:
            errors.append(error)

    def is_over() -> bool:
        meanwhile()
        return bool(errors) or not any(thread.is_alive() for thread in threads)

    threads = [threading.Thread(target=work, args=[lane], name="feynman-lane", daemon=True) for lane in lanes]
    try:
        for thread in threads:
            thread.start()
        wait_for(is_over, "the checks", float("inf"))
    finally:
        cancel.set()
        for thread in threads:
            if thread.is_alive():
                thread.join()
    if errors:
        raise errors[0]
