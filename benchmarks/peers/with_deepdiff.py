"""It is told which fields are noise, and that rows come in the same order, which is its fastest mode."""

import json
import sys
import time
from pathlib import Path

from deepdiff import DeepDiff

NOISE = [r"\['(id|job_id|created_at)'\]$"]

cases = json.loads(Path(sys.argv[1]).read_text())
for case in cases:
    for side in case:
        del side["window"]
started = time.perf_counter()
found = [DeepDiff(old, new, exclude_regex_paths=NOISE) for old, _, new in cases]
seconds = time.perf_counter() - started
print(json.dumps([seconds, [n for n, diff in enumerate(found) for kind in diff.values() for _ in kind]]))
