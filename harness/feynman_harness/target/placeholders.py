"""The {placeholders} of a target file's commands and environment."""

import re
import secrets
import shlex
from collections.abc import Mapping

from feynman_harness.errors import suggest

# ${NAME} is the shell's, and {"a": 1} is JSON. {{name}} stands for a literal {name}.
PATTERN = re.compile(r"(?<!\$)\{(\{\w+\}|[A-Za-z_]\w*)\}")
SECRETS = ("jwt_secret", "model_key", "webhook_secret", "callback_secret")
REDIS = ("redis_url", "redis_host", "redis_port", "redis_password")
KNOWN = (
    "port",
    "database_url",
    "model_url",
    "callback_url",
    *REDIS,
    "python",
    *SECRETS,
    *(f"database_{part}" for part in ("host", "port", "name", "user", "password")),
)


def new_secrets() -> dict[str, str]:
    """Made anew for each run, so that finding one in a table or a log proves a leak."""
    return {name: secrets.token_hex(24) for name in SECRETS}


def names_in(text: str) -> set[str]:
    return {name for name in PATTERN.findall(text) if not name.startswith("{")}


def check(text: str, known: tuple[str, ...] = KNOWN) -> str:
    if "\0" in text:
        raise ValueError("must not hold the character U+0000")
    if unknown := sorted(names_in(text) - set(known)):
        name = unknown[0]
        raise ValueError(
            f"unknown placeholder {{{name}}}. {suggest(name, known)} For literal braces: {{{{{name}}}}}"
        )
    return text


def fill(text: str, values: Mapping[str, str]) -> str:
    if "?" in values.get("database_url", ""):  # options that a target adds go after the URL's own
        text = text.replace("{database_url}?", "{database_url}&")
    return PATTERN.sub(lambda match: match[1] if match[1].startswith("{") else values[match[1]], text)


def shell_command(command: str, values: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The argv that runs `command`, and the variables that it needs.

    Values reach the shell as variables, so they stay text wherever the placeholder stands.
    """

    def variable(match: re.Match[str]) -> str:
        if match[1].startswith("{"):
            return match[1]
        quote = _open_quote(command[: match.start()])
        return f'{quote}"$_FEYNMAN_{match[1]}"{quote}'

    variables = {f"_FEYNMAN_{name}": values[name] for name in names_in(command)}
    # The trap makes the shell sit out a SIGTERM, so that the exit we see is the service's own.
    return ["/bin/sh", "-c", "trap : TERM; " + PATTERN.sub(variable, command)], variables


def _open_quote(start_of_command: str) -> str:
    for quote in ("", '"', "'"):
        try:
            shlex.split(start_of_command + quote)
        except ValueError:
            continue
        return quote
    return ""
