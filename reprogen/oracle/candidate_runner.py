"""Run candidates in batches, under one set of limits."""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ..model import VALUES_FILE
from ..runner.pool import Job, Outcome, Pool


@dataclass(frozen=True)
class CandidateRunner:
    """How candidates run. It knows nothing of the failure."""

    pool: Pool
    jobs: int = 1  # that run side by side
    seconds: float = 30  # the limit for one run
    bounds: bool = False  # as in `Job`
    values: Path | None = None  # the folder of the real tensors that a program may load
    meanwhile: Callable[[], object] = tuple  # work for this process while a batch runs

    def within(self, seconds: float) -> Self:
        """The same, with no more than this long for a run."""
        return replace(self, seconds=min(self.seconds, seconds))

    def job(self, code: str, seed: int | None = None) -> Job:
        """The job that runs this code; by default with the seed of its text."""
        return Job(
            code, self.seconds, seed_for(code) if seed is None else seed, self.bounds, files=self.files(code)
        )

    def files(self, code: str) -> dict[str, bytes]:
        """The saved tensors that the code loads, by name."""
        names = sorted(set(re.findall(VALUES_FILE, code)))
        return {name: (self.values / name).read_bytes() for name in names} if self.values else {}

    def outcomes(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Run the jobs, a batch at a time."""
        batches = (jobs[start : start + self.jobs] for start in range(0, len(jobs), self.jobs))
        return [outcome for batch in batches for outcome in self.pool.run(batch, self.meanwhile)]


def seed_for(code: str) -> int:
    """A seed that follows from the text, so that results do not depend on how runs are batched."""
    return zlib.crc32(code.encode())
