"""Measure the main job on each sample."""

import sys
from pathlib import Path

from measure import seconds_of, whole_job

ROOT = Path(__file__).parent.parent
STAGES = ("observe", "draft", "reduce", "confirm")


def main() -> None:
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


if __name__ == "__main__":
    main()
