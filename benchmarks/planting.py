"""Put a package from PyPI into a project, so that it counts as the user's code, and plant a bug in it."""

import ast
import json
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Spellings that the packages do not use, so that the bug can be found in a repro.
CALLS = (".double()", ".swapdims(0, 1)", ".swapdims(-1, -2)", ".ravel()", ".diff()")
_DATA = "import torch; torch.manual_seed(0); torch.save(torch.randn(18, 1000), 'data.pt')"
# Prints the lines of the project that ran after its imports, in a frame that held a tensor.
_TRACE = """
import json, os, runpy, sys, torch
seen = set()
def trace(frame, event, value):
    if not frame.f_code.co_filename.startswith(os.getcwd()):
        return None
    if any(type(local) is torch.Tensor for local in frame.f_locals.values()):
        seen.add((os.path.relpath(frame.f_code.co_filename), frame.f_lineno))
    return trace
sys.settrace(trace)
runpy.run_path("train.py")
sys.settrace(None)
print(json.dumps(sorted(seen)))
"""


@dataclass(frozen=True)
class Bug:
    project: Path
    place: str
    call: str
    plain_seconds: float


def install(folder: Path, *packages: str) -> None:
    if not folder.exists():
        command = ["pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", folder, *packages]
        subprocess.run([sys.executable, "-m", *command], check=True)


def bugs(host: Path, seed: int, scratch: Path) -> Iterator[Bug]:
    """One more call behind an assignment, wherever that makes another line of the project fail."""
    healthy = scratch / host.stem
    install(healthy, re.findall(r"Needs (\S+)\. ", host.read_text())[0])
    shutil.copyfile(host, healthy / "train.py")
    subprocess.run([sys.executable, "-c", _DATA], cwd=healthy, check=True)
    ran = json.loads(subprocess.check_output([sys.executable, "-B", "-c", _TRACE], cwd=healthy))
    choices = [
        (file, node, call)
        for file in sorted({file for file, _ in ran} - {"train.py"})
        for node in ast.walk(ast.parse((healthy / file).read_bytes()))
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and [file, node.lineno] in ran
        for call in CALLS
    ]
    random.Random(f"{host.stem} {seed}").shuffle(choices)
    for number, (file, node, call) in enumerate(choices):
        project = shutil.copytree(healthy, scratch / f"{host.stem}{number}")
        lines = (project / file).read_bytes().splitlines(keepends=True)
        line, end = lines[node.end_lineno - 1], node.end_col_offset
        lines[node.end_lineno - 1] = line[:end] + call.encode() + line[end:]
        (project / file).write_bytes(b"".join(lines))
        start = time.monotonic()
        plain = subprocess.run(
            [sys.executable, "-B", "train.py"], cwd=project, capture_output=True, text=True
        )
        frames = re.findall(rf'File "{re.escape(str(project))}/(.*?)", line (\d+)', plain.stderr)
        if plain.returncode and not (
            frames[-1][0] == file and node.lineno <= int(frames[-1][1]) <= node.end_lineno
        ):
            yield Bug(project, f"{Path(file).name}:{node.lineno}", call, time.monotonic() - start)
