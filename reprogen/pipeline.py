"""From a failing run to a result: draft, reduce, anonymise, verify, confirm."""

import time
import traceback
from dataclasses import replace

from .draft.drafter import Drafter
from .draft.hash_order import may_follow_hashes
from .draft.plan import Plan
from .draft.search import Draft, Search
from .finish.anonymise.anonymiser import anonymised
from .finish.anonymise.vocabulary import Vocabulary
from .finish.experiments import experiments
from .finish.needs import StillFails
from .finish.placement import placed
from .finish.seeding import steadied
from .model import Raised
from .options import Options
from .oracle.cause import Cause, FaultProperty
from .oracle.controls import passing_control
from .oracle.explicit_check import with_explicit_check
from .oracle.replaced import replaces_a_computation
from .oracle.signature import signature
from .oracle.substance import shows_nothing
from .oracle.trial import Bench, Trial, Unconfirmed
from .progress import ProgressReporter
from .reduce.loop import Reducer
from .report.results import Reporter
from .result import Condition, Result, Status
from .runner.evidence import Evidence
from .runner.pool import Job, Pool
from .syntax.program import Program

_MIN_DRAFT_SECONDS = 60
_HASH_SEEDS = range(3, 11)
_SHOWS_NOTHING = (
    "The script's own check fails on something outside its code, such as a file or a setting,"
    " so a repro would show nothing."
)
_OUT_OF_TIME = "The time budget ran out; a larger --budget may give a shorter repro."
_NEEDS_VALUES = " The failure may need the real values; --keep-values saves the fewest of them."
_DATA_PACKAGES = ("pandas", "polars", "pyarrow", "datasets", "h5py", "PIL")
_IS_DATA = "WARNING: the values-*.pt files hold your real data. Share them only if you may."


class Reproduction:
    def __init__(self, evidence: Evidence, pool: Pool, options: Options, progress: ProgressReporter) -> None:
        self._options, self._progress = options, progress
        self._drafter = Drafter(evidence, options.level)
        self._bench = _bench(evidence, self._drafter, pool, options)
        drafter = self._drafter
        nodes = [frame.node for frame in drafter.stack.user_frames]
        self._vocabulary = Vocabulary(drafter.program, drafter.redactor, drafter.error, nodes)
        self._reporter = Reporter(self._drafter, self._vocabulary, pool.python.installation)
        self._best: Program | None = None
        self._notes: list[str] = []

    def run(self) -> Result:
        try:
            draft = self._draft()
            trial, cause = self._reduce(draft)
            result = self._confirm(self._verify(trial, cause), cause, draft.plan)
        except Unconfirmed as ending:
            result = self._reporter.unconfirmed(ending.program, ending.reason)
        return replace(result, notes=(*result.notes, *dict.fromkeys(self._notes)))

    def interrupted(self) -> Result | None:
        reason = "Interrupted; this is the best result so far."
        return self._reporter.unconfirmed(self._best, reason, Status.INTERRUPTED) if self._best else None

    def _draft(self) -> Draft:
        options, search = self._options, Search(self._drafter, self._bench, self._show)
        draft = search.find(options.level, max(options.budget, _MIN_DRAFT_SECONDS))
        self._notes += map(_stumbled, search.bugs)
        program, outcome = draft.trial.program, draft.trial.outcome
        if not draft.reproduces:
            advice = _NEEDS_VALUES * (outcome.passed and not options.keep_values)
            if (raiser := self._drafter.error.frames[-1].package) in _DATA_PACKAGES:
                advice = f" The error comes from {raiser}, whose objects reprogen cannot imitate."
            raise Unconfirmed(program, f"Without the real data, the best attempt {outcome.summary}.{advice}")
        if options.level not in ("model", draft.plan.level):
            self._notes.append(f"No repro at level {options.level} failed the same way.")
        self._best = program
        return draft

    def _reduce(self, draft: Draft) -> tuple[Trial, Cause]:
        self._progress.enter("reduce")
        bench, trial, seconds = self._bench, draft.trial, self._bench.seconds
        if self._drafter.compiled and (eager := bench.eager(trial.program)).passed:
            bench.blames_compiler = True
            trial = Trial(trial.program, trial.outcome, same_error=True, eager=eager)
        reducer = Reducer(trial, bench, self._drafter.redactor, self._show)
        if not (draft.plan.whole or draft.plan.file):
            reducer.run(time.monotonic() + self._options.budget)
            self._notes += [_OUT_OF_TIME] * (not reducer.is_complete) + list(map(_stumbled, reducer.bugs))
        trial = self._anonymise(reducer.finish(), reducer.cause)
        bench.seconds, bench.bounds = max(bench.seconds, seconds), False
        return trial, reducer.cause

    def _anonymise(self, trial: Trial, cause: Cause) -> Trial:
        """What comes after this adds only reprogen's own code."""
        bench = self._bench
        if shows_nothing(trial):
            raise Unconfirmed(trial.program, _SHOWS_NOTHING)
        program = anonymised(trial.program, self._vocabulary, StillFails(trial, cause, bench))
        if program is trial.program:
            return trial
        (public,) = bench.run([program], [bench.seed_for(trial.program.code)])
        if not public.same_error:
            raise Unconfirmed(program, f"Without its private strings, the repro {public.outcome.summary}.")
        self._best = program
        return public

    def _verify(self, trial: Trial, cause: Cause) -> Trial:
        """The program as it will be published, failing every time."""
        self._progress.enter("confirm")
        bench = self._bench
        if bench.until:
            trial = with_explicit_check(trial, bench) or trial
        follows_values = cause.fault is FaultProperty.VALUES or bool(trial.checks)
        steady = steadied(trial, bench, follows_values=follows_values and "torch" in trial.program.code)
        self._best = steady.trial.program
        if steady.failed < steady.runs:
            raise Unconfirmed(
                self._best, f"The repro failed {steady.failed} of {steady.runs} runs, even with a seed."
            )
        return steady.trial

    def _confirm(self, trial: Trial, cause: Cause, plan: Plan) -> Result:
        bench, drafter = self._bench, self._drafter
        trial = placed(trial, cause, drafter.error, self._options.device, bench)
        program, recording = trial.program, trial.outcome.recording
        assert recording and recording.error
        conditions = self._what_matters(trial, cause)
        values = bench.files(program.code)
        claim = self._reporter.claim(program, plan, recording.error, recording.versions, values)
        assert claim.code
        error = self._as_a_stranger(trial, Job(claim.code, bench.seconds, fresh=True, files=values))
        self._notes += [_IS_DATA] * bool(values)
        tried = experiments(program, bench, on_gpu="gpu" in recording.versions, compiled=drafter.compiled)
        is_whole = not (plan.partial or plan.file or replaces_a_computation(program, drafter.program))
        claim = replace(
            claim, cause_kept=bool(conditions) and is_whole, what_matters=conditions, experiments=tried
        )
        return self._reporter.confirmed(claim, error)

    def _as_a_stranger(self, trial: Trial, job: Job) -> Raised:
        """The final text's own error. No new interpreter has the hash seed that the forks had."""
        (outcome,) = self._bench.pool.run([job])
        if not (outcome.error and self._bench.is_same(outcome)):
            raise Unconfirmed(trial.program, f"In a fresh interpreter, the repro {outcome.summary}.")
        seeds = _HASH_SEEDS if may_follow_hashes(trial) else ()
        for other in self._bench.outcomes([replace(job, hash_seed=seed) for seed in seeds]):
            if not self._bench.is_same(other):
                raise Unconfirmed(trial.program, f"Under another hash seed, the repro {other.summary}.")
        return outcome.error

    def _what_matters(self, trial: Trial, cause: Cause) -> tuple[Condition, ...]:
        describe, origin = self._reporter.condition, trial.program.origin
        if self._bench.blames_compiler:
            return (describe("Compiling", "Run eagerly", origin(trial.stack[-1])),)
        control = passing_control(trial, cause, self._drafter.redactor, self._bench)
        return (describe(control.fact, control.change, origin(control.node)),) if control else ()

    def _show(self, program: Program) -> None:
        self._best = program
        self._progress.resize(program.code.count("\n"))


def _stumbled(bug: Exception) -> str:
    frame = traceback.extract_tb(bug.__traceback__)[-1]
    place = f"{type(bug).__name__} in {frame.name}, line {frame.lineno}"
    return f"A bug in reprogen ({place}) made it skip a step. Please report it."


def _bench(evidence: Evidence, drafter: Drafter, pool: Pool, options: Options) -> Bench:
    recording = evidence.recording
    target = signature(drafter.error, tuple(source.module for source in recording.files))
    # Side by side, candidates could fake a lack of GPU memory.
    on_gpu = "gpu" in recording.versions or options.device in ("cuda", "mps")
    bench = Bench(pool, target, drafter.redactor.stand_ins, jobs=1 if on_gpu else options.jobs)
    bench.seconds = min(max(20, 2 * evidence.seconds), max(options.budget, _MIN_DRAFT_SECONDS))
    bench.values, bench.until = evidence.values, "nan" if drafter.error.type == "NotFinite" else None
    return bench
