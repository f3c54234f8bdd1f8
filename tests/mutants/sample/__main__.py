"""`make mutation-sample`: judges a sample of machine-made mutants by the packs. See docs/mutants.md."""

import difflib
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from feynman_harness import documents
from feynman_harness.postgres.cluster import private_cluster
from tests.mutants.catalogue import ENGINE
from tests.mutants.sample.drawing import draw
from tests.mutants.sample.trial import Trials, Verdict

REASONS = documents.load(dict[str, str], Path(__file__).with_name("survivors.yaml"))


def main(
    size: int = 100,
    seed: int = 0,
    out: Annotated[
        Path, typer.Option(help="A file for each verdict. Delete one to have it judged again.")
    ] = Path("mutation-sample"),
):
    """Fails if a mutant is not killed and survivors.yaml gives no reason."""
    out.mkdir(exist_ok=True)
    mutants, counts, unexplained = draw(seed), Counter(), []
    with tempfile.TemporaryDirectory(prefix="feynman-sample-") as folder, private_cluster() as server:
        trials = Trials(Path(folder), server)
        for mutant in mutants:
            if counts.total() - counts["does not start"] == size:
                break
            kept = out / f"{mutant.id}.json"
            if not kept.exists():
                kept.write_text(trials.judge(mutant).model_dump_json(), encoding="utf-8")
            verdict = Verdict.model_validate_json(kept.read_bytes())
            counts[verdict.outcome] += 1
            print(_describe(mutant, verdict), flush=True)
            if verdict.outcome in ("survived", "undecided") and mutant.id not in REASONS:
                unexplained.append(mutant.id)
    print(f"Drawn from {len(mutants)} places:", ", ".join(f"{n} {outcome}" for outcome, n in counts.items()))
    if unexplained:
        raise SystemExit(f"Not killed, and not in survivors.yaml: {', '.join(unexplained)}")


def _describe(mutant, verdict):
    original = (ENGINE / mutant.file).read_text(encoding="utf-8")
    diff = difflib.unified_diff(original.splitlines(), mutant.source().splitlines(), n=0)
    changes = [f"{line[0]} {line[1:].strip()}" for line in list(diff)[2:] if line[0] != "@"]
    why = f"{verdict.clause}: {verdict.says}" if verdict.clause else REASONS.get(mutant.id, "")
    return "\n    ".join(
        [f"{mutant.id} {mutant.file}:{mutant.line} {verdict.outcome}", *changes, why]
    ).rstrip()


if __name__ == "__main__":
    typer.run(main)
