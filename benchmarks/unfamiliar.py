"""Measure reprogen on bugs planted in packages from PyPI. With --compare, pysource-minimize too."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import whole_job
from planting import Bug, bugs, install

HERE = Path(__file__).parent.resolve()
LIBRARIES = HERE.parent / "build" / "bench-libraries"
PATIENCE = 10  # pysource-minimize gets this many times reprogen's time


def is_right(code: str, bug: Bug) -> bool:
    """Whether it holds the bug, fails alone in an empty folder, and runs to its end without the bug."""
    statuses = []
    for text in (code, code.replace(bug.call, "")):
        with tempfile.TemporaryDirectory() as empty:
            Path(empty, "repro.py").write_text(text)
            run = subprocess.run([sys.executable, "repro.py"], cwd=empty, capture_output=True)
            statuses.append(run.returncode)
    return statuses == [1, 0]


def compared(bug: Bug, seconds: float) -> str:
    command = [sys.executable, "-B", HERE / "minimize.py", str(seconds), bug.call]
    return " | ".join(json.loads(subprocess.check_output(command, cwd=bug.project)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", type=int, default=2, help="bugs in each package")
    parser.add_argument("--compare", action="store_true", help="on the first bug of each package")
    options = parser.parse_args()
    install(LIBRARIES, "einops==0.8.1", "pysource-minimize==0.11.1")
    os.environ["PYTHONPATH"] = str(LIBRARIES)
    print("| Bug | Right | Lines | Time | Over a plain run | Memory |\n" + "| --- " * 6 + "|")
    rows, firsts = [], {}
    with tempfile.TemporaryDirectory() as scratch:
        for host in sorted(HERE.glob("hosts/*.py")):
            for bug in itertools.islice(bugs(host, options.seed, Path(scratch).resolve()), options.each):
                job, name = whole_job(bug.project, "train.py"), f"{host.stem}, {bug.place} `{bug.call}`"
                right, ratio = job.confirmed and is_right(job.code, bug), job.seconds / bug.plain_seconds
                figures = (
                    f"{job.before} to {job.after} | {job.seconds:.0f} s | {ratio:.1f} | {job.megabytes} MB"
                )
                print(f"| {name} | {'yes' if right else 'no'} | {figures} |", flush=True)
                rows.append((right, job.after, ratio, job.megabytes))
                firsts.setdefault(host, (name, bug, job.seconds))
        rights, lines, ratios, memory = zip(*rows, strict=True)
        medians = f"{statistics.median(lines):.0f} lines, {statistics.median(ratios):.1f} plain runs"
        print(f"\n{sum(rights)} of {len(rows)} right; medians of {medians}; at most {max(memory)} MB\n")
        if options.compare:
            print("| Bug | Holds the bug | Lines | Runs | Time | Finished |\n" + "| --- " * 6 + "|")
            for name, bug, seconds in firsts.values():
                print(f"| {name} | {compared(bug, PATIENCE * seconds)} |", flush=True)


if __name__ == "__main__":
    main()
