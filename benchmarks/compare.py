"""Pairs of 3 KB observations. Ids and times differ in every pair, and one in twenty has a real change."""

import json
import random
import time
from datetime import UTC, datetime
from uuid import UUID

from benchmarks.receiver import EVALUATION
from benchmarks.rig import Figures, Rig, peers_python, require
from feynman_harness.compare.comparer import Comparer
from feynman_harness.compare.noise import Noise
from feynman_harness.compare.observation import Observation, Row, Window

PAIRS = 1000
CHANGED_EVERY = 20


def observed(case: int, chance: random.Random, changed: bool = False) -> dict:
    def generated() -> dict[str, str]:
        return {"id": str(UUID(int=chance.getrandbits(128))), "created_at": datetime.now(UTC).isoformat()}

    sent = time.time()
    job, user = generated(), f"user{case}"
    owner = {"user_id": user, "job_id": job["id"]}
    items = [{**generated(), **owner, "title": title, "status": "open"} for title in EVALUATION["weaknesses"]]
    if changed:
        items[case % len(items)]["status"] = "closed"
    prompt = f"Try {case}. " + "A leaf is a kitchen, and the sun is its stove. " * 14
    return {
        "status": 201,
        "body": {**job, "status": "completed", "result": EVALUATION},
        "writes": {
            "job": [{**job, "user_id": user, "status": "completed", "attempt_count": 1, "error": None}],
            "result": [{**generated(), **owner, **EVALUATION}],
            "focus_item": items,
        },
        "model": [{"model": "primary", "messages": [{"role": "user", "content": prompt}]}],
        "window": [sent, time.time() + 0.001],
    }


def as_observation(seen: dict) -> Observation:
    """As a run records it: with its transaction, and with when each value was seen."""
    sent, ended = seen["window"]
    writes = {
        (table, "insert"): [
            Row(row, commits=frozenset("1"), seen_at=dict.fromkeys(row, ended)) for row in rows
        ]
        for table, rows in seen["writes"].items()
    }
    return Observation(
        seen["status"], seen["body"], writes=writes, model=seen["model"], window=Window(sent, ended, ended)
    )


def measure(rig: Rig) -> Figures:
    chance, pairs = random.Random(0), rig.size(PAIRS)
    changed = list(range(0, pairs, CHANGED_EVERY))
    cases = [
        [observed(n, chance), observed(n, chance), observed(n, chance, n in changed)] for n in range(pairs)
    ]
    file = rig.folder / "observations.json"
    file.write_text(json.dumps(cases))

    def ours() -> Figures:
        # Read back from the file, so that no two sides share an object.
        triples = [[as_observation(side) for side in case] for case in json.loads(file.read_text())]
        noise = Noise()
        learner, comparer = Comparer(noise, {}, learning=True), Comparer(noise, {})
        started = time.perf_counter()
        for old, control, _ in triples:
            learner.compare(old, control)
        learnt = time.perf_counter()
        found = [comparer.compare(old, new) for old, _, new in triples]
        ended = time.perf_counter()
        require("Explained", [n for n, differences in enumerate(found) for _ in differences], changed)
        return {
            "per_second": pairs / (ended - started),
            "without_learning_per_second": pairs / (ended - learnt),
        }

    def deepdiff() -> Figures:
        output = rig.run(
            [peers_python(), "-m", "benchmarks.peers.with_deepdiff", str(file)], rig.server.admin
        )
        seconds, found = json.loads(output)
        require("Explained by DeepDiff", found, changed)
        return {"per_second": pairs / seconds}

    return rig.alternate({"ours": ours, "deepdiff": deepdiff})
