"""Says why a check failed: one sentence with what was expected and what came, then the lines that led there."""

import ast
import re
from collections.abc import Callable, Mapping
from os.path import commonprefix
from pathlib import Path
from textwrap import indent

import pytest

from feynman_harness.report.text import shorten

Mask = Callable[[str], str]

LONGEST_VALUE = 240
LONGEST_LINE = 600
MOST_LINES = 25
MOST_FRAMES = 4
SAME_START = 40
EXPECTATIONS = {
    "==": "",
    "is": "",
    "!=": "anything but ",
    "is not": "anything but ",
    "<": "less than ",
    "<=": "at most ",
    ">": "more than ",
    ">=": "at least ",
}
MEMBERSHIPS = {"in": "to be in", "not in": "not to be in"}
# pytest puts its own account of an assertion after the author's message, if there is one.
ASSERTION = re.compile(r"^assert (.*)", re.MULTILINE)


def comparison(operator: str, got: object, expected: object, mask: Mask) -> str:
    """Words a failed comparison, whose right side is taken to be the expected one."""
    where = ""
    if operator == "==":
        got, expected, where = _difference(got, expected, mask)
    # Masked before they are cut, since half a secret would not be recognised.
    got, expected = (shorten(mask(repr(value)), LONGEST_VALUE) for value in (got, expected))
    if operator in MEMBERSHIPS:  # either side may be the one that was found
        return f"expected {got} {MEMBERSHIPS[operator]} {expected}"
    return f"expected {EXPECTATIONS[operator]}{expected}, got {got}{where}"


def summary(failure: pytest.ExceptionInfo[BaseException], mask: Mask) -> str:
    text = mask(str(failure.value).strip())
    assertion = ASSERTION.search(text)
    message = text[: assertion.start() if assertion else None].partition("\n")[0]
    if not assertion:
        return shorten(message, LONGEST_LINE) or f"{failure.typename} with no message"
    account, test = assertion[1], _asserted(failure)
    is_comparison = account.startswith("expected ")
    if message:
        return shorten(message, LONGEST_LINE) + f" ({account})" * is_comparison
    if is_comparison:
        subject = f", for {_quoted(test.left)}" if isinstance(test, ast.Compare) else ""
        return f"E{account[1:]}{subject}"
    return (
        f"Expected {_quoted(test) if test else 'an assertion'} to hold, got {shorten(account, LONGEST_VALUE)}"
    )


def detail(failure: pytest.ExceptionInfo[BaseException], mask: Mask) -> str:
    """The rest of the message, and the last frames that are the check's own and no library's."""
    rest = mask(str(failure.value).strip()).splitlines()[1:]
    lines = [line for line in rest if not line.startswith("assert expected ")]
    frames = [entry for entry in failure.traceback if _is_of_a_check(entry.frame.f_globals)]
    frames = (frames or list(failure.traceback))[-MOST_FRAMES:]
    places = [f"{Path(entry.path).name}:{entry.lineno + 1} in {entry.name}" for entry in frames]
    statement = indent(str(frames[-1].statement.deindent()), "    ") if frames[-1].getsource() else ""
    if statement.lstrip().startswith("raise "):  # it would only repeat the message
        statement = ""
    return brief("\n".join([*lines[:MOST_LINES], *places, statement]))


def brief(text: str) -> str:
    """Cuts the long lines of a text that is already masked."""
    return "\n".join(shorten(line, LONGEST_LINE) for line in text.splitlines())


def _is_of_a_check(module: Mapping[str, object]) -> bool:
    """pytest rewrites the assertions of packs and drivers, and those of our own plugin too."""
    return "@pytest_ar" in module and "pytest_runtest_call" not in module


def _asserted(failure: pytest.ExceptionInfo[BaseException]) -> ast.expr | None:
    try:
        [statement] = ast.parse(str(failure.traceback[-1].statement.deindent())).body
    except (SyntaxError, ValueError):
        return None
    return statement.test if isinstance(statement, ast.Assert) else None


def _quoted(expression: ast.expr) -> str:
    return f"`{shorten(ast.unparse(expression), LONGEST_VALUE)}`"


def _difference(got: object, expected: object, mask: Mask) -> tuple[object, object, str]:
    """Leaves out what two long values share. Keys stay, since masking goes by them."""
    if max(len(repr(got)), len(repr(expected))) <= LONGEST_VALUE:
        return got, expected, ""
    if isinstance(got, dict) and isinstance(expected, dict):
        for key in [*expected, *got]:
            if key not in got or key not in expected:
                has, wants = ({key: side[key]} if key in side else {} for side in (got, expected))
                return has, wants, " (in part)"
            if got[key] != expected[key]:
                if mask(shown := repr({key: got[key]})) != shown:
                    return {key: got[key]}, {key: expected[key]}, " (in part)"
                left, right, where = _difference(got[key], expected[key], mask)
                return {key: left}, {key: right}, where or " (in part)"
    if isinstance(got, list | tuple) and isinstance(expected, list | tuple):
        for index, pair in enumerate(zip(got, expected, strict=False)):
            if pair[0] != pair[1]:
                left, right, where = _difference(pair[0], pair[1], mask)
                return left, right, f"{where} (item {index + 1})"
        shared = min(len(got), len(expected))
        return got[shared:], expected[shared:], f" (after {shared} equal items)"
    if isinstance(got, str) and isinstance(expected, str):
        left, right = mask(got), mask(expected)
        start = max(0, len(commonprefix([left, right])) - SAME_START)  # noqa: RUF071 (these are no paths)
        lengths = f" ({len(expected)} characters expected, {len(got)} found)"
        end = start + 2 * SAME_START
        left, right = (
            "…" * bool(start) + text[start:end] + "…" * (len(text) > end) for text in (left, right)
        )
        return left, right, lengths
    return got, expected, ""
