"""The sign-off report as one HTML file."""

from html import escape

from feynman_harness.signoff import markdown
from feynman_harness.signoff.model import Report


def render(report: Report) -> str:
    return f'<!doctype html><meta charset="utf-8"><pre>{escape(markdown.render(report))}</pre>'
