"""Versioned prompts (E20).

A snapshot pins a version, so a version is never edited: add a module and list it in `_VERSIONS`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from feynman_engine.evaluation.prompts import v1_0_0
from feynman_engine.llm.prompt import Prompt

EVALUATION_KEY = "feynman-evaluation"
CARDS_KEY = "review-card-generation"
CURRENT_VERSION = "1.0.0"

_VERSIONS = {"1.0.0": v1_0_0}


class UnknownPrompt(LookupError):
    """A job asks for a prompt version that this build does not have."""

    code = "unknown_prompt"


def evaluation_prompt(
    version: str, *, title: str, content: str, explanation: str, references: Sequence[Mapping[str, Any]] = ()
) -> Prompt:
    texts = _VERSIONS[_known(version)]
    message = texts.evaluation_message(title, content, explanation, references)
    return Prompt(EVALUATION_KEY, version, texts.EVALUATION_SYSTEM, message)


def cards_prompt(
    version: str, *, summary: str, strengths: Sequence[str], weaknesses: Sequence[str], count: int
) -> Prompt:
    texts = _VERSIONS[_known(version)]
    return Prompt(
        CARDS_KEY, version, texts.CARDS_SYSTEM, texts.cards_message(summary, strengths, weaknesses, count)
    )


def _known(version: str) -> str:
    if version not in _VERSIONS:
        raise UnknownPrompt(f"there is no prompt version {version!r}; this build has {', '.join(_VERSIONS)}")
    return version
