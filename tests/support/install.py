"""The project as users get it: in an empty virtual environment, beside a folder that is awkward to run in."""

import os
import subprocess
import sys

from tests.support.command import ROOT


def run(*command, cwd=None):
    path = [folder for folder in os.environ["PATH"].split(os.pathsep) if not folder.startswith(sys.prefix)]
    env = {**os.environ, "PATH": os.pathsep.join(path)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-8000:]
    return done.stdout


def install(requirement, venv):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--quiet", "--constraint", ROOT / "constraints.txt", requirement)
    return venv / "bin/feynman"


def build_wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT)
    [wheel] = folder.glob("*.whl")
    return wheel


def awkward_folder(parent):
    folder = parent / "our 服务"
    folder.mkdir()
    (folder / "conftest.py").write_text("raise SystemExit('this conftest breaks pytest')")
    return folder
