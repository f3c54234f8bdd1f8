"""Runs of a service that is only a function, on a clock that is only a number."""

import random
import uuid
from datetime import UTC, datetime

from feynman_harness.compare.comparer import Comparer
from feynman_harness.compare.noise import MOST_CONTROLS, Noise
from feynman_harness.compare.observation import Observation, Row, Window

MIDNIGHT = 1_800_000_000


def compared(old, controls, new, serials=None, sent=None):
    """Each run is a list of observations. The result is the set of (where, kind)."""
    noise = Noise()
    for control in controls:
        learner = Comparer(noise, serials or {}, learning=True)
        for a, b in zip(old, control, strict=True):
            learner.compare(a, b, "POST /")
        noise.is_rerun = True
    drifts = ()
    for _ in range(2):
        comparer = Comparer(noise, serials or {}, drifts=drifts)
        found = [d for a, b in zip(old, new, strict=True) for d in comparer.compare(a, b, "POST /", sent)]
        drifts = comparer.drifts()
    return {(d.where, d.kind) for d in found}


class Run(random.Random):
    """What a scripted service has to hand: chance, a clock, the case's number and a memory."""

    def __init__(self, seed):
        super().__init__(seed)
        self.clock = 0.0
        self.case = 0
        self.memory = []

    def time(self, later=0):
        self.clock += self.uniform(0, 0.002)
        return self.clock + later

    def iso(self, later=0, timespec="microseconds"):
        return datetime.fromtimestamp(self.time(later), UTC).isoformat(timespec=timespec)

    def id(self):
        return str(uuid.UUID(int=self.getrandbits(128), version=4))

    def word(self, alphabet, length):
        return "".join(self.choices(alphabet, k=length))


def play(service, cases, seed, begins, pace):
    """The service returns a body, or a whole observation."""
    run, seen = Run(seed), []
    for run.case in range(cases):
        run.clock = sent = begins + run.case * pace
        result = service(run)
        seen.append(result if isinstance(result, Observation) else Observation(200, result))
        seen[-1].window = Window(sent, run.clock + 0.02, run.clock + 0.02)
    return seen


def shadow(old, new, cases=10, seed=0):
    """As in a real run: one control beside old and new, and the others later and at another pace."""
    begins = MIDNIGHT + random.Random(seed).random()
    timings = [(begins, 0.1), *((begins + 17.3 * n, 0.1 + 0.013 * n) for n in range(1, MOST_CONTROLS))]
    controls = [play(old, cases, f"{seed} {n}", *timing) for n, timing in enumerate(timings)]
    first, last = (
        play(side, cases, f"{seed} {name}", begins, 0.1) for name, side in (("a", old), ("b", new))
    )
    return compared(first, controls, last)


def inserts(**tables):
    return Observation(
        200, writes={(table, "insert"): list(map(Row, rows)) for table, rows in tables.items()}
    )
