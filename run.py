"""Runs the demo or the tests from a checkout, setting up what they need in .venv first.

python run.py demo [options of forewarn demo]
python run.py test [options of pytest]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "demo": ("[live]", ["forewarn", "demo"]),
    "test": ("[test]", ["pytest", "--numprocesses=2", "--dist=loadfile"]),
}


def install(extras):
    """Install the checkout with these extras, unless that was done for this pyproject.toml."""
    digest = hashlib.sha256(extras.encode() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    done = ENVIRONMENT / f"installed-{digest[:16]}"
    if done.exists():
        return
    print("Installing into .venv, which takes a minute or two the first time.", flush=True)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "-e", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed. Without internet access, see docs/install.md.")
    done.touch()


def main(task="", *options):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("forewarn needs Python 3.11 or later.")
    if task not in TASKS:
        sys.exit(__doc__)
    extras, command = TASKS[task]
    install(extras)
    return subprocess.call([PYTHON, "-m", *command, *options], cwd=ROOT if task == "test" else None)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
