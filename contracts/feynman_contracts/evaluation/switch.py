"""Starting the service, or a part of it, in one of its modes (M-AI-05 §10)."""

from collections.abc import Mapping

from feynman_harness.api import Lab, NotSupported, ServiceProcess, Stack

from .client import PACK

LISTED_USERS = ("ann", "bob")
ENGINES = {"feynman_evaluation": "unified", "feynman-evaluation": "legacy"}


def mode_settings(lab: Lab, mode: str) -> dict[str, str]:
    """The allow-list is set in every mode, so that a mode which must ignore it is seen to."""
    lab.required_option(PACK, "legacy")
    settings = {lab.required_option(PACK, "mode_variable"): mode}
    if variable := lab.option(PACK, "allowlist_variable"):
        settings[variable] = ",".join(LISTED_USERS)
    return settings


def require_roles(lab: Lab, *roles: str) -> None:
    for role in roles:
        if role not in lab.target.service_for(lab.variant).roles:
            raise NotSupported(f"The check needs the '{role}' process alone. Add it under [service.roles].")


def start_api(stack: Stack, env: Mapping[str, str]) -> ServiceProcess:
    """One more API, on a port of its own."""
    api = stack.start("api", env)
    stack.wait_until_ready(api.port)
    return api


def front_commands(stack: Stack) -> list[str]:
    """The least that must run for the service to take a request."""
    roles = stack.service.roles
    return [roles["api"]] if "api" in roles else list(stack.service.start)
