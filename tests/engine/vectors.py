"""The test vectors. Those that the evaluation pack also runs live in the pack."""

import json
from importlib.resources import files
from pathlib import Path

import pytest

OWN = Path(__file__).parent / "cases"
PACK = files("feynman_contracts") / "evaluation" / "matrices"

VALID_OUTPUT = {
    "score": 78,
    "clarityLevel": "clear",
    "summary": "讲清了原料，漏了氧气。",
    "strengths": ["类比贴近生活"],
    "weaknesses": ["没有提到氧气"],
    "blindSpots": [],
    "suggestions": [],
    "isBeginnerFriendly": True,
    "jargonUsage": "minimal",
}


def each_vector(file):
    """Parametrizes a test's `case` with the lines of a file, split on LF alone."""
    cases = [json.loads(line) for line in file.read_bytes().split(b"\n") if line]
    assert cases, f"{file} is empty"
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def output_text(**changes):
    return json.dumps(VALID_OUTPUT | changes, ensure_ascii=False)
