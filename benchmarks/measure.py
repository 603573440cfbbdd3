"""Time one plain run and one whole job."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# In a process of its own, so that its peak memory and its imports are counted.
_JOB = """
import json, resource, sys, time
from reprogen.cli import generate
import reprogen

generate.collect_rarely()
starts = {}
note = lambda progress: starts.setdefault(progress.stage, time.time())
result = reprogen.generate(sys.argv[1], sys.argv[2:], progress=note)
ends = [*list(starts.values())[1:], time.time()]
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps({
    "confirmed": result.confirmed, "before": result.original_lines, "after": result.lines,
    "code": result.code or "", "runs": result.candidates,
    "stages": {stage: end - starts[stage] for stage, end in zip(starts, ends)},
    "megabytes": peak >> (20 if sys.platform == "darwin" else 10),
}))
"""


@dataclass(frozen=True)
class Job:
    confirmed: bool
    before: int
    after: int
    code: str
    runs: int
    stages: dict[str, float]
    megabytes: int  # of reprogen's own process
    seconds: float

    @property
    def beyond_the_script(self) -> float:
        return self.seconds - self.stages["observe"]


def seconds_of(command: Sequence[str], cwd: Path) -> float:
    start = time.monotonic()
    subprocess.run([sys.executable, *command], cwd=cwd, capture_output=True, check=False)
    return time.monotonic() - start


def whole_job(cwd: Path, *command: str) -> Job:
    start = time.monotonic()
    output = subprocess.check_output([sys.executable, "-B", "-c", _JOB, *command], cwd=cwd)
    return Job(**json.loads(output), seconds=time.monotonic() - start)
