"""Each peer is installed once, into an environment of its own."""

import json
import shutil
import subprocess
import sys

NEEDS_PYTHON = {"batrachian-toad": "python3.14"}


def programs(package, folder):
    """The `bin` folder of its environment, or None if it needs a Python that is absent."""
    name = package.partition("[")[0]
    home = folder / name
    if not list(home.glob(f"lib/*/site-packages/{name.replace('-', '_')}-*")):
        if not (python := shutil.which(NEEDS_PYTHON.get(name, sys.executable))):
            return None
        subprocess.run([python, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "-q", package], check=True)
    return home / "bin"


def printed(*command, env=None):
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True, env=env)
    return json.loads(done.stdout)


def ratio(name, ours, theirs, unit, peer, target=None):
    """A row of the table. With no target it is only for comparison."""
    figures = f"{ours:,.4g} {unit}", f"{peer} {theirs:,.4g} {unit}", f"{ours / theirs:.2f}x"
    return name, *figures, f"{target}x" if target else "", target and ours / theirs <= target
