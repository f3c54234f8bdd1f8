"""Marking checks with their clauses, and reading a matrix as one pytest item a row."""

from collections import Counter
from pathlib import Path
from typing import Any

import pytest

from feynman_harness import documents
from feynman_harness.errors import UsageError

Row = dict[str, Any]


def clause(*ids: str) -> pytest.MarkDecorator:
    """Mark a test function, or one `pytest.param`, as a check of these clauses."""
    return pytest.mark.clause(*ids)


def read_matrix(suite_file: str, name: str) -> list[Row]:
    """The rows of the pack's `matrices/NAME.yaml`. Each has an `id` of its own."""
    path = Path(suite_file).parent.parent / "matrices" / f"{name}.yaml"
    rows = documents.load(list[Row], path)
    if not rows:
        raise UsageError(f"{path} has no rows")
    for number, row in enumerate(rows, 1):
        if "id" not in row:
            raise UsageError(f"{path}: row {number} has no `id`")
    for id, count in Counter(row["id"] for row in rows).items():
        if count > 1:
            raise UsageError(f"{path}: {count} rows have the id '{id}'")
    return rows


def matrix(suite_file: str, name: str) -> pytest.MarkDecorator:
    """`@matrix(__file__, "http")` runs a test for each `row`. A row's `clause`, an id or a list, marks it."""
    return pytest.mark.parametrize("row", [_item(row) for row in read_matrix(suite_file, name)])


def _item(row: Row) -> object:
    ids = row.get("clause", [])
    return pytest.param(row, id=str(row["id"]), marks=clause(*([ids] if isinstance(ids, str) else ids)))
