"""The time to find the race in racy/: by `feynman race`, and by bursts of simultaneous requests."""

import asyncio
import json
import math
import subprocess
import sys
import time

import aiohttp

from benchmarks.rig import ROOT, Figures, Rig, require
from feynman_harness.postgres.cluster import private_cluster
from feynman_harness.target.file import load_target
from feynman_harness.target.lab import Lab

TARGET = str(ROOT / "benchmarks/racy/feynman.toml")
BURSTS = 400
BURST = 20
CERTAINTY = 0.99


async def send_bursts(url: str, bursts: int) -> None:
    async with aiohttp.ClientSession(url, raise_for_status=True) as session:

        async def place(key: str) -> None:
            async with session.post("/orders", json={"key": key}):
                pass

        for number in range(bursts):
            await asyncio.gather(*(place(f"k{number}") for _ in range(BURST)))


def measure(rig: Rig) -> Figures:
    bursts, target = rig.size(BURSTS), load_target(TARGET)

    def ours() -> Figures:
        out = rig.folder / "race"
        command = ["race", "--target", TARGET, "--postgres", server.url, "--out", out]
        started = time.perf_counter()
        run = subprocess.run(
            [sys.executable, "-m", "feynman_harness", *command], capture_output=True, text=True
        )
        whole = time.perf_counter() - started
        require(f"The exit status of feynman race ({run.stdout}{run.stderr})", run.returncode, 1)
        report = json.loads((out / "report.json").read_text())
        require(
            "Findings", sorted(finding["clause"] for finding in report["findings"]), ["ONCE", "RACE-OUTCOME"]
        )
        # Without the start of Python and PostgreSQL, which a test that repeats would pay as well.
        seconds = sum(check["seconds"] for clause in report["clauses"] for check in clause["checks"])
        return {"per_second": 1 / seconds, "seconds": seconds, "command_seconds": whole}

    def repetition() -> Figures:
        started = time.perf_counter()
        with Lab(target, server).launch() as stack:
            booted = time.perf_counter()
            asyncio.run(send_bursts(stack.url, bursts))
            each = (time.perf_counter() - booted) / bursts
            require("Bursts", stack.db.value("select count(distinct key) from orders"), bursts)
            hits = len(stack.db.rows(target.rules[0].never))
        chance = max(hits, 1) / bursts  # with no hit, the truth is worse for repetition
        needed = math.ceil(math.log(1 - CERTAINTY) / math.log(1 - chance)) if chance < 1 else 1
        seconds = booted - started + needed * each
        figures = {"burst_ms": 1000 * each, "hits_percent": 100 * hits / bursts}
        return {"per_second": 1 / seconds, "seconds": seconds, **figures}

    with private_cluster() as server:
        return rig.alternate({"ours": ours, "repetition": repetition})
