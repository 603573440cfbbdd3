"""Measure the main job on each sample. With --compare, pysource-minimize too."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from measure import seconds_of, whole_job

ROOT = Path(__file__).parent.parent
STAGES = ("observe", "draft", "reduce", "confirm")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--compare", type=float, metavar="SECONDS", help="the other reducer's time for a sample"
    )
    cap = parser.parse_args().compare
    projects = sorted(ROOT.glob("samples/*/project"))
    print("| Sample | Lines | Runs | Observe | Draft | Reduce | Confirm | Peak memory | Over a plain run |")
    print("| --- " * 9 + "|")
    for project in projects:
        plain, job = seconds_of(["-B", "train.py"], project), whole_job(project, "train.py")
        if not job.confirmed:
            sys.exit(f"{project.parent.name} was not confirmed")
        stages = " | ".join(f"{job.stages[stage]:.1f} s" for stage in STAGES)
        figures = f"{job.before} to {job.after} | {job.runs} | {stages} | {job.megabytes} MB"
        print(f"| {project.parent.name} | {figures} | {job.seconds / plain:.1f} |", flush=True)
    if cap:
        compare(projects, cap)


def compare(projects: list[Path], cap: float) -> None:
    environment = ROOT / "build" / "pysource-minimize"
    python = environment / "bin" / "python"
    if not python.exists():
        venv.create(environment, with_pip=True)
    # click is for the parts of reprogen that minimize.py imports.
    subprocess.run([python, "-m", "pip", "install", "--quiet", "pysource-minimize", "click"], check=True)
    print("\n| Sample | Lines of train.py | Runs | Time | Finished | Needs the project |")
    print("| --- " * 6 + "|")
    for project in projects:
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(project, Path(scratch, "project"))
            command = [str(python), str(ROOT / "benchmarks" / "minimize.py"), sys.executable, str(cap)]
            row = json.loads(subprocess.check_output(command, cwd=copy))
        print(f"| {project.parent.name} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
