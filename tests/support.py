"""Helpers that the tests share."""

import json
import subprocess
import sys
import time
import venv
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parent.parent
REPROGEN = [sys.executable, "-m", "reprogen"]
# For a script that must get going before it times out: try each, until one is long enough for this machine.
TIMEOUTS = (1, 5, 30)


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return folder


def run(command, cwd, **options):
    options.setdefault("input", "")
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300, **options)


def cli(cwd, *args, **options):
    return run([*REPROGEN, *args], cwd, **options)


def new_environment(folder):
    venv.create(folder, symlinks=True)
    return folder


def install(folder, name, files, source=None, requires=""):
    """As pip records it. `source` is the `dir_info` of a package that came from a folder."""
    files = files | {f"{name}-1.dist-info/METADATA": f"Name: {name}\nVersion: 1\n{requires}"}
    if source is not None:
        files[f"{name}-1.dist-info/direct_url.json"] = json.dumps({"url": "file:///src", "dir_info": source})
    return write(folder, files | {f"{name}-1.dist-info/RECORD": "".join(f"{file},,\n" for file in files)})


def site_of(environment):
    return next(environment.glob("lib/*/site-packages"))


def wait_until(is_done):
    deadline = time.monotonic() + 120
    while not is_done():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def body(code):
    """A repro without its header."""
    return code.split("\n", 5)[5]


# Everything that must stay private has this word in it.
SECRET = "Wurlitzer"
ROWS = "".join(f"{SECRET}-{i},{i % 7 / 3},{i % 5 - 2.5},{i % 3}\n" for i in range(21))
DATA = """
    import csv
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    def load(batch_size):
        rows = list(csv.reader(open("Wurlitzer.csv")))  # Wurlitzer's export
        x = torch.tensor([[float(row[1]), float(row[2])] for row in rows])
        y = torch.tensor([int(row[3]) for row in rows])
        return DataLoader(TensorDataset(x, y), batch_size)
"""
PRELUDE = "import torch\nfrom torch import nn\nfrom data import load\n"
