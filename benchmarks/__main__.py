"""Prints every figure, and writes the ratios to the peers, where higher is better."""

import argparse
import json
import os
import signal
from pathlib import Path

from benchmarks import callbacks, capacity, compare, isolation, jobs, race
from benchmarks.rig import open_rig

MEASUREMENTS = {
    "compare_with_learning": compare.measure,
    "isolation": isolation.measure,
    "race": race.measure,
    "callbacks": callbacks.measure,
    "jobs": jobs.measure,
    "workers": jobs.measure_workers,
    "latency": capacity.measure_latency,
    "slow_calls": capacity.measure_slow_calls,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--out", type=Path, help="the JSON file for the ratios")
parser.add_argument("--only", action="append", choices=MEASUREMENTS, help="may be repeated")
parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many")
parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the work")
arguments = parser.parse_args()
if arguments.rounds < 1 or not 0 < arguments.scale <= 100:
    parser.error("--rounds must be at least 1, and --scale above 0 and at most 100")
if arguments.out and (arguments.out.is_dir() or not arguments.out.parent.is_dir()):
    parser.error(f"--out must name a file in a folder that exists, not {arguments.out}")

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the clusters' folders are removed
ratios = {}
with open_rig(arguments.rounds, arguments.scale) as rig:
    for name in arguments.only or MEASUREMENTS:
        print(f"{name} (load average {os.getloadavg()[0]:.1f})", flush=True)
        figures = MEASUREMENTS[name](rig)
        ours = figures.get("ours.per_second")
        for key, value in figures.items():
            print(f"  {key:<40}{value:>10.2f}", flush=True)
            side, _, figure = key.partition(".")
            if ours and side != "ours" and figure == "per_second":
                ratios[f"{name}_vs_{side}"] = round(ours / value, 2)

text = json.dumps(ratios, indent=2)
print(text)
if arguments.out:
    arguments.out.write_text(text + "\n")
