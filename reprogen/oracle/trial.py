"""Run programs, and read each run back onto the program's nodes."""

import itertools
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import libcst as cst

from ..model import VALUES_FILE, Built, Record, Span, Tensor, Value
from ..runner.pool import Job, Outcome, Pool
from ..syntax.program import Program
from ..syntax.sites import node_of, records_of, spans_in
from ..syntax.tree import Expression, Node, walk
from .signature import Signature, is_refusal, missed_number, same_failure, signature


class Unconfirmed(Exception):
    """The job ends with this program, which is not known to fail as the original did."""

    def __init__(self, program: Program, reason: str) -> None:
        super().__init__(reason)
        self.program, self.reason = program, reason


class Trial:
    """One run of one program."""

    def __init__(
        self, program: Program, outcome: Outcome, *, same_error: bool, eager: Outcome | None = None
    ) -> None:
        """Probes are silent in compiled code, so its values come from an `eager` run."""
        self.program = program
        self.outcome = outcome
        self.same_error = same_error  # as the original's, wherever it was raised
        self._recorded = eager or outcome

    @property
    def objects(self) -> Mapping[int, Built]:
        return self._recorded.recording.objects if self._recorded.recording else {}

    @cached_property
    def _spans(self) -> dict[Node, Span]:
        return spans_in(self.program)

    @cached_property
    def records(self) -> dict[Node, Record]:
        recording = self._recorded.recording
        return records_of(self.program, self._spans, recording, 0) if recording else {}

    @cached_property
    def stack(self) -> list[Node]:
        """Where the program's own frames stood, outermost first."""
        frames = (
            [frame for frame in self.outcome.error.frames if frame.file == 0] if self.outcome.error else []
        )
        return [node for frame in frames if (node := node_of(frame, self.program, self._spans))]

    @cached_property
    def open(self) -> set[Node]:
        """The stack and all that encloses it."""
        return {outer for node in self.stack for outer in (node, *self.program.ancestors(node))}

    @cached_property
    def checks(self) -> set[Node]:
        """If the failure is the program's own `raise` or `assert`, the parts of its conditions."""
        last = self.program.statement_of(self.stack[-1]) if self.stack else None
        if not isinstance(last, cst.Raise | cst.Assert):
            return set()
        tests = [
            node.test
            for node in (last, *self.program.ancestors(last))
            if isinstance(node, cst.If | cst.Assert)
        ]
        return {part for test in tests for part in walk(test)}

    def value(self, node: Node | None) -> Value | None:
        record = self.records.get(node) if node else None
        return record.value if record else None

    def tensor(self, node: Node | None) -> Tensor | None:
        """The node's latest value in this run, if that is a tensor."""
        value = self.value(node)
        return value if isinstance(value, Tensor) else None

    @cached_property
    def expressions(self) -> list[Expression]:
        """The program's expressions, outermost first, without the insides of random tensors and plants."""
        program = self.program
        roots = [n for n in program.parent if program.mark(n).stands_for or program.mark(n).planted]
        generated = {inner for root in roots for inner in walk(root)}
        return [node for node in program.parent if isinstance(node, Expression) and node not in generated]


class Bench:
    """Runs programs against the original failure, each time with another seed."""

    def __init__(self, pool: Pool, target: Signature, stand_ins: dict[str, str], *, jobs: int) -> None:
        self.pool = pool
        self.jobs = jobs
        self.target = target
        self.seconds = 30.0  # the limit for one run
        self.bounds = False
        self.until: str | None = None
        self.values: Path | None = None  # the folder of the real tensors that a program may load
        self.blames_compiler = False  # a program must then run to its end with the compilers off
        self.stand_ins = stand_ins

    def is_same(self, outcome: Outcome) -> bool:
        if outcome.error is None or outcome.passed or outcome.limit or is_refusal(outcome.error):
            return False
        return same_failure(self.target, signature(outcome.error), self.stand_ins)

    def missed_number(self, outcome: Outcome) -> int | None:
        return missed_number(self.target, signature(outcome.error)) if outcome.error else None

    def files(self, code: str) -> dict[str, bytes]:
        names = sorted(set(re.findall(VALUES_FILE, code)))
        return {name: (self.values / name).read_bytes() for name in names} if self.values else {}

    def seed_for(self, code: str) -> int:
        """It follows from the text, so that results do not depend on how runs are batched."""
        return zlib.crc32(code.encode())

    def job(self, code: str, seed: int | None = None) -> Job:
        seed = self.seed_for(code) if seed is None else seed
        return Job(code, self.seconds, seed, self.bounds, files=self.files(code), until=self.until)

    def outcomes(self, jobs: Sequence[Job]) -> list[Outcome]:
        batches = [jobs[start : start + self.jobs] for start in range(0, len(jobs), self.jobs)]
        return list(itertools.chain.from_iterable(map(self.pool.run, batches)))

    def eager(self, program: Program) -> Outcome:
        return self.outcomes([replace(self.job(program.code), eager=True)])[0]

    def run(
        self, programs: Sequence[Program], seeds: Sequence[int] | None = None, *, probes: bool = True
    ) -> list[Trial]:
        """Without `probes` a run is quicker, and its trial has no records."""
        jobs = [self.job(program.code, seeds[i] if seeds else None) for i, program in enumerate(programs)]
        jobs = [replace(job, probes=probes) for job in jobs]
        if not self.blames_compiler:
            pairs = zip(programs, self.outcomes(jobs), strict=True)
            return [Trial(program, outcome, same_error=self.is_same(outcome)) for program, outcome in pairs]
        eager = self.outcomes([replace(job, eager=True) for job in jobs])
        compiled = iter(self.outcomes([job for job, run in zip(jobs, eager, strict=True) if run.passed]))
        outcomes = [next(compiled) if run.passed else run for run in eager]
        return [
            Trial(program, outcome, same_error=run.passed and self.is_same(outcome), eager=run)
            for program, outcome, run in zip(programs, outcomes, eager, strict=True)
        ]

    def once(self, program: Program) -> Trial:
        return self.run([program])[0]

    def repeat(self, program: Program, times: int) -> list[Trial]:
        """To see how it ends under other seeds."""
        return self.run([program] * times, range(times), probes=False)
