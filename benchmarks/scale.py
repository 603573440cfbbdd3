"""Measure how the job grows with the project, the run and the model, on generated projects."""

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import Job, seconds_of, whole_job

TRAINING = """
import sys
import torch
from torch import nn
{imports}

class Rows(torch.utils.data.Dataset):
    def __init__(self, steps):
        self.count = 32 * steps + 1
        self.table = torch.randn(1000, 64)
        self.words = [f"word{{number % 50}}" for number in range(64)]
        self.weights = {{word: len(word) / 7 for word in self.words}}

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        row = {row}
        return (row - row.mean()) / row.std(), index % 10

width = {width}
body = [nn.Linear(64, width), nn.ReLU(), *(nn.Linear(width, width) for _ in range({depth}))]
model = nn.Sequential(*body, {blocks}nn.BatchNorm1d(width), nn.Linear(width, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
for x, y in torch.utils.data.DataLoader(Rows(int(sys.argv[1])), 32):
    loss = nn.functional.cross_entropy(model(x), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
"""
FROM_A_TABLE = "self.table[index % 1000]"
FROM_WORDS = "torch.tensor([self.weights.get(word.lower(), 0.0) for word in self.words])"
BLOCK = """
from torch import nn

class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.inner = nn.Linear(width, width)

    def forward(self, x):
        return x + helper0(self.inner(x))
"""
HELPER = """
def helper{number}(x, scale={number}.5):
    total = x * scale
    if total.ndim > 3:
        total = total.flatten(1)
    shifted = total - total.mean()
    for _ in range(2):
        shifted = shifted.tanh()
    clipped = shifted.clamp(-1, 1)
    return clipped
"""


def write_project(
    folder: Path, *, modules: int = 0, width: int = 256, depth: int = 1, row: str = FROM_A_TABLE
) -> Path:
    """It fails on its last batch, which has one row. Each module has 100 lines, and is part of the model."""
    folder.mkdir()
    names = [f"part{number}" for number in range(modules)]
    for name in names:
        helpers = "".join(HELPER.format(number=number) for number in range(9))
        (folder / f"{name}.py").write_text(BLOCK + helpers)
    imports, blocks = (
        "\n".join(f"import {name}" for name in names),
        "".join(f"{name}.Block(width), " for name in names),
    )
    (folder / "train.py").write_text(
        TRAINING.format(imports=imports, blocks=blocks, width=width, depth=depth, row=row)
    )
    return folder


def confirmed(folder: Path, steps: int) -> Job:
    job = whole_job(folder, "train.py", str(steps))
    if not job.confirmed:
        raise SystemExit(f"{folder.name} was not confirmed")
    return job


def long_run(folder: Path, title: str) -> tuple[int, Job]:
    """With as many steps as take about 20 s. The ratio is the median of three pairs of runs."""
    start, trial = (seconds_of(["train.py", steps], folder) for steps in ("1", "2001"))
    steps = int((20 - start) * 2000 / max(trial - start, 1))
    pairs = [(seconds_of(["train.py", str(steps)], folder), confirmed(folder, steps)) for _ in range(3)]
    ratios = sorted(job.stages["observe"] / plain for plain, job in pairs)
    figures = f"{ratios[1]:.2f} times ({ratios[0]:.2f} to {ratios[2]:.2f}), plain {pairs[0][0]:.0f} s"
    print(f"Observed run, {title}: {figures}", flush=True)
    return steps, pairs[-1][1]


def late_failure(scratch: Path) -> None:
    long_run(write_project(scratch / "model-bound", width=1024, depth=4), "4 million parameters")
    long_run(write_project(scratch / "words", row=FROM_WORDS), "85,000 parameters, 64 look-ups a sample")
    folder = write_project(scratch / "data-bound")
    steps, late = long_run(folder, "85,000 parameters")
    early = confirmed(folder, steps // 10)
    growth(f"Failure at step {steps // 10}, then {steps}", early, late)


def large_project(scratch: Path) -> None:
    small, large = (confirmed(write_project(scratch / f"of{n}", modules=n), 2) for n in (5, 50))
    growth("5 modules, then 50", small, large)


def large_model(scratch: Path) -> None:
    job = confirmed(write_project(scratch / "wide", width=4096, depth=6), 2)
    print(f"100 million parameters: {job.seconds:.1f} s, {job.runs} runs, {job.megabytes} MB")


def start_up(scratch: Path) -> None:
    runs = [seconds_of(["-m", "reprogen", "--help"], scratch) for _ in range(9)]
    print(f"--help: {statistics.median(runs):.2f} s")


def growth(title: str, before: Job, after: Job) -> None:
    times = f"{before.beyond_the_script:.1f} s, then {after.beyond_the_script:.1f} s beyond the script"
    ratio = after.beyond_the_script / before.beyond_the_script
    print(
        f"{title}: {times}: {ratio:.1f} times; {before.megabytes} MB, then {after.megabytes} MB", flush=True
    )


MEASURES: list[Callable[[Path], None]] = [late_failure, large_project, large_model, start_up]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for measure in MEASURES:
            measure(Path(temporary))
