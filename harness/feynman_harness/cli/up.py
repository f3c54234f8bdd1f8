import shlex
from typing import TYPE_CHECKING

from feynman_harness.cli import options as o
from feynman_harness.errors import NotSupported, ServiceDied, StartError

if TYPE_CHECKING:
    from feynman_harness.target.spec import Request
    from feynman_harness.target.stack import Stack


def up(
    target: o.TargetName = o.DEFAULT_TARGET, variant: o.Variant = None, postgres: o.Postgres = None
) -> None:
    """Start a target with its fakes, and print requests to try."""
    from feynman_harness.cli.single import open_lab

    with open_lab(target, variant, postgres) as lab, lab.launch() as stack:
        examples = [
            (example.says, example.request) for pack in lab.packs for example in pack.manifest.examples
        ]
        examples += [(operation.name, operation.request) for operation in lab.target.operations]
        print(f"{lab.target.name} is up at {stack.url}, with a scripted model and a throwaway database.")
        for says, request in examples:
            try:
                print(f"\n# {says}\n{_curl(stack, request)}")
            except NotSupported as reason:
                print(f"\n# {says}: {reason}")
        print("\nCtrl-C stops it and removes everything.", flush=True)
        try:
            stack.wait(lambda: None, "Ctrl-C", float("inf"))
        except ServiceDied as error:
            raise StartError(lab.secrets.mask(str(error))) from None


def _curl(stack: "Stack", request: "Request") -> str:
    """The token is shown on purpose: it opens only this throwaway service."""
    from feynman_harness.scenario.sources.declared import case_of

    case = case_of(request)
    headers = {name.title(): value for name, value in case.headers.items()}
    words = ["curl", "-sS", "-X", case.method, stack.url + case.path]
    for name, value in (headers | (stack.credentials(case.user) if case.user else {})).items():
        words += ["-H", f"{name}: {value}"]
    return shlex.join([*words, "--data-raw", case.body.decode(errors="replace")] if case.body else words)
