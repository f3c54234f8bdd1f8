import typer

from feynman_harness.cli import options as o


def doctor(
    target: o.TargetName = o.DEFAULT_TARGET, variant: o.Variant = None, postgres: o.Postgres = None
) -> None:
    """Prove that a target starts, and that its traffic passes through the harness."""
    from rich.console import Console

    from feynman_harness.cli.single import open_lab
    from feynman_harness.report.terminal import say
    from feynman_harness.runner.diagnosis import diagnose

    console = Console()
    problems = 0
    with open_lab(target, variant, postgres) as lab:
        for found in diagnose(lab):
            if found.problem is None:
                say(console, f"ok      {lab.secrets.mask(found.subject)}", "green")
                if found.note:
                    say(console, lab.secrets.mask(found.note), indent=8)
            else:
                problems += 1
                say(console, f"FAILED  {lab.secrets.mask(found.subject)}", "bold red")
                say(console, lab.secrets.mask(found.problem), indent=8)
    say(console, f"\n{problems} to fix." if problems else "\nAll is wired. Next: feynman verify")
    raise typer.Exit(2 if problems else 0)
