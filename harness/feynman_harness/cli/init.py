from pathlib import Path
from typing import Annotated

from typer import Option

from feynman_harness.cli import options as o
from feynman_harness.errors import UsageError


def init(
    target: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path(o.DEFAULT_TARGET),
) -> None:
    """Write a short target file to start from."""
    try:
        with target.open("xb") as file:
            file.write(Path(__file__).with_name("starter.toml").read_bytes())
    except FileExistsError:
        raise UsageError(f"{target} already exists, and is left as it is.") from None
    except OSError as error:
        raise UsageError(f"Cannot write {target}: {error.strerror}") from error
    print(f"Wrote {target}. Put in your service's commands. Then: feynman record -- YOUR-TESTS")
