"""Writing a recording, and beside it, outside the project, the secrets that were taken out of it."""

import json
import secrets
from pathlib import Path

from feynman_harness.scenario.recording.disguise import Disguise
from feynman_harness.scenario.recording.lines import Lines
from feynman_harness.scenario.recording.proxy import RecordingProxy
from feynman_harness.scenario.stand_ins import literals_of, private_file, read_private
from feynman_harness.target.stack import Stack

KEY = "(key)"


def save(proxy: RecordingProxy, stack: Stack, token: str | None, path: Path) -> Path | None:
    """Returns the private file, if the recording has secrets that a replay may need from there."""
    private = private_file(path)
    # With the same key, a secret keeps its stand-in from one recording to the next.
    kept = read_private(private.read_text(encoding="utf-8"), private) if private.exists() else {}
    disguise = Disguise(kept.setdefault(KEY, secrets.token_hex(32)), literals_of(stack.target))
    for secret in stack.secrets.planted.values():
        disguise.learn("secret", secret)
    token_header = stack.target.auth.header.lower() if stack.can_sign_in else None
    lines = Lines(disguise, proxy.url.rpartition(":")[2], token_header, token)
    draft = path.with_name(f"{path.name}.partial")  # a failure here must not cost an earlier recording
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines.of(proxy.exchanges))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if not lines.originals:
        return None
    private.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    private.touch(mode=0o600)
    private.write_text(json.dumps(kept | lines.originals), encoding="utf-8")
    return private
