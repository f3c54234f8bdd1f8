"""From a seed to a service and its target file, which has no rule, no race and no `until`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random

from tests.generated.designs import DESIGNS
from tests.generated.style import Style
from tests.support.command import ROOT

RUN = "{python} -m tests.generated.service"
PARTNER = [
    {"method": "POST", "path": "/cards/bad/charges", "status": 402, "json": {"error": "declined"}},
    {"method": "POST", "path": "/cards/*/charges", "status": 201, "json": {"id": "ch_{id}"}},
    {"method": "PUT", "path": "/deposits/*", "json": {"state": "held"}},
    {"method": "DELETE", "path": "/deposits/*", "json": {"state": "released"}},
    {"method": "POST", "path": "/*", "status": 202, "json": {"id": "{id}"}},
]


@dataclass(frozen=True)
class Blueprint:
    seed: int
    design: str
    fault: str | None
    style: Style

    @classmethod
    def draw(cls, seed: int) -> "Blueprint":
        """Seeds take the designs in turn: one round of sound services, then one round with a fault each."""
        random, (round_number, place) = Random(seed), divmod(seed, len(DESIGNS))
        design = list(DESIGNS)[place]
        fault = random.choice(list(DESIGNS[design].faults)) if round_number % 2 else None
        return cls(seed, design, fault, Style.draw(random))

    def __str__(self) -> str:
        return f"{self.seed} {self.design} ({self.fault or 'sound'})"

    def write(self, folder: Path) -> Path:
        design = DESIGNS[self.design](self.style, self.fault)
        has_worker_process = bool(design.work) and self.style.worker_in == "process"
        env = {"PORT": "{port}", "DATABASE_URL": "{database_url}", "PARTNER_URL": "{partner_url}"}
        target = {
            "name": self.design,
            "background_seconds": 1,
            "patience_seconds": 10,
            "bookkeeping": design.bookkeeping(),
            "service": {
                "setup": [f"{RUN} setup"],
                "start": [f"{RUN} serve", *[f"{RUN} worker"] * has_worker_process],
                "ready": "GET /health",
                "env": {**env, "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": ""},
            },
            "upstreams": {"partner": {"replies": PARTNER}},
            "operations": [
                {"name": name, "request": request} for name, request in design.operations().items()
            ],
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "blueprint.json").write_text(json.dumps(asdict(self), indent=2))
        (folder / "feynman.toml").write_text(
            "".join(f"{key} = {_toml(value)}\n" for key, value in target.items())
        )
        return folder / "feynman.toml"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
