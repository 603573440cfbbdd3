"""Try drafts, the most faithful first, until one fails as the original did."""

import itertools
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..budget import Budget
from ..errors import InputError
from ..journal import Journal
from ..knowledge.packages import DATA_PACKAGES
from ..options import Options
from ..oracle.candidate_runner import CandidateRunner
from ..oracle.oracle import Oracle
from ..oracle.place import Place
from ..oracle.reproduction import Unconfirmed
from ..oracle.trial import Trial
from ..runner.pool import Pool
from ..syntax.program import Program
from ..synth.edge_values import without_edge_values
from .drafter import Drafter
from .outside import Outside
from .plan import Plan, Steps
from .planner import Planner
from .repair import has_other_shapes, next_cuts
from .seeds import draws, seeded_to_fail, unseeded

_MAX_REPAIRS = 30
_SEEDS = 4
_MIN_RUN_SECONDS = 20
# The shares of the budget at which the faithful plans and the last resorts end. The rest is for the result.
_EARLY, _LATE, _LATEST = 0.5, 0.7, 0.9
_DEEPER = 0.2  # of what is left, for a second draft
_NEEDS_VALUES = " The failure may need the real values; --keep-values saves the fewest of them."


@dataclass(frozen=True)
class Draft:
    """The run of a plan's program, and the oracle that judged it."""

    trial: Trial
    plan: Plan
    oracle: Oracle


class NoDraft(Unconfirmed):
    """No draft fails as the original did. The program is the best attempt."""


def find_draft(drafter: Drafter, pool: Pool, options: Options, budget: Budget, journal: Journal) -> Draft:
    """The first draft that fails as the original did. Without one, the job ends with the best attempt."""
    evidence, seconds = drafter.evidence, budget.left
    # Side by side, candidates could fake a lack of GPU memory.
    on_gpu = "gpu" in drafter.recording.versions or options.device in ("cuda", "mps")
    limit = max(_MIN_RUN_SECONDS, min(2 * evidence.seconds, seconds))
    runner = CandidateRunner(pool, 1 if on_gpu else options.jobs, limit, values=evidence.values)
    modules = tuple(source.module for source in drafter.recording.files)
    search = _Search(drafter, Oracle.of(drafter.error, runner, modules), journal)
    if draft := search.find(options, seconds):
        if options.level not in ("model", draft.plan.level):
            journal.note(f"No repro at level {options.level} failed the same way.")
        journal.show(draft.trial.program)
        return draft
    if search.best_attempt is None:
        raise search.bugs[0]
    attempt = search.best_attempt
    advice = _NEEDS_VALUES if attempt.outcome.passed and not options.keep_values else ""
    if (raiser := drafter.error.frames[-1].package) in DATA_PACKAGES:
        advice = f" The error comes from {raiser}, whose objects reprogen cannot imitate."
    raise NoDraft(
        attempt.program, f"Without the real data, the best attempt {attempt.outcome.summary}.{advice}"
    )


def draft_with(
    packages: frozenset[str], draft: Draft, drafter: Drafter, budget: Budget, journal: Journal
) -> Draft | None:
    """A draft like this one that keeps these packages too, and so has the code that uses them."""
    outside = Outside(drafter.recording, drafter.stack, draft.plan.keep)
    more = {name for name in packages if outside.is_foreign(name) and name not in DATA_PACKAGES}
    if not more or draft.plan.partial or draft.plan.real:
        return None
    plan = replace(
        draft.plan, keep=draft.plan.keep | more, cuts=frozenset(), with_edge_values=False, quoted=None
    )
    search = _Search(drafter, draft.oracle, journal)
    found = search.first_failing([plan], time.monotonic() + _DEEPER * budget.left)
    journal.show((found or draft).trial.program)
    return found


class _Search:
    def __init__(self, drafter: Drafter, oracle: Oracle, journal: Journal) -> None:
        self._drafter, self._oracle, self._journal = drafter, oracle, journal
        self._place = Place.of(drafter.program, drafter.stack.nodes, drafter.error)
        self.bugs: list[Exception] = []  # of plans that could not be drafted
        self.best_attempt: Trial | None = None  # of those that do not reproduce
        self._starts: set[tuple[str, Plan]] = set()
        self._trials: dict[str, Trial] = {}
        self._seed_dependent: list[Draft] = []  # the first that ran to its end, and those that add a draw

    def find(self, options: Options, seconds: float) -> Draft | None:
        planner, start = Planner(self._drafter, options.libraries), time.monotonic()
        early, late, latest = (start + share * seconds for share in (_EARLY, _LATE, _LATEST))
        has_values = self._oracle.runner.values is not None
        return (
            self.first_failing(planner.first(options.level), early)
            or self._with_a_seed(early)
            or self.first_failing(planner.with_real_values() if has_values else (), late)
            or self.first_failing(planner.last_resorts(), late)
            or self.first_failing(planner.operations(), latest)
            or self.first_failing(
                (replace(plan, real=True) for plan in planner.last_resorts() if has_values), latest
            )
        )

    def first_failing(self, plans: Iterable[Plan], deadline: float) -> Draft | None:
        """A draft that fails by luck, or with other shapes on the way, counts if no better one follows."""
        lucky = None
        for plan in plans:
            if self.best_attempt and time.monotonic() > deadline:
                break
            misshapen = None
            for trial, final in self._attempts(plan):
                self._note(trial, final)
                if self._fails_in_place(trial):
                    draft = Draft(trial, final, self._oracle)
                    if has_other_shapes(trial, self._drafter.stack, final):
                        misshapen = misshapen or draft
                    elif self._always_fails(trial):
                        return draft
                    else:
                        lucky = lucky or draft
                if self.best_attempt and time.monotonic() > deadline:
                    return lucky or misshapen
            if misshapen:
                return lucky or misshapen
        return lucky

    def _with_a_seed(self, deadline: float) -> Draft | None:
        """The program's own draws, such as dropout or a sampled action, may need a certain seed."""
        for draft, late in itertools.product(reversed(self._seed_dependent), (True, False)):
            if time.monotonic() > deadline:
                break
            trial = seeded_to_fail(draft.trial.program, self._oracle, deadline, late=late)
            if trial and self._fails_in_place(trial) and (not late or self._always_fails(trial)):
                return Draft(trial, draft.plan, self._oracle)
        return None

    def _note(self, trial: Trial, plan: Plan) -> None:
        """The best attempt is the first that runs to its end, or else the first of all."""
        self._journal.show(trial.program)
        if plan.with_edge_values or plan.real or plan.quoted is not None or plan.sizes:
            return
        if trial.outcome.passed and not plan.partial:
            known = {mark for draft in self._seed_dependent for mark in draws(draft.trial.program)}
            if not self._seed_dependent or draws(trial.program) - known:
                self._seed_dependent.append(Draft(trial, plan, self._oracle))
        is_first_to_pass = trial.outcome.passed and self.best_attempt and not self.best_attempt.outcome.passed
        if self.best_attempt is None or (is_first_to_pass and not plan.partial):
            self.best_attempt = trial

    def _always_fails(self, trial: Trial) -> bool:
        return not self._oracle.misses(trial.program, range(1 if trial.outcome.is_slow else _SEEDS))

    def _fails_in_place(self, trial: Trial) -> bool:
        return trial.same_error and self._place.is_reached(trial)

    def _attempts(self, plan: Plan) -> Iterator[tuple[Trial, Plan]]:
        """The plan's draft and its repairs; each with plain values, then with edge values."""
        for repairs in range(_MAX_REPAIRS):
            if not (drafted := self._draft(plan)):
                return
            if plan.shrink_from and not drafted[1].sizes:
                return
            start = (drafted[0].code, replace(plan, steps=Steps.ONE))
            if not repairs and start in self._starts:  # more steps have changed nothing
                return
            self._starts.add(start)
            planted, planted_plan = program, plan = drafted
            trial = self._run(program)
            missed = self._oracle.missed_number(trial.outcome)
            if trial.outcome.passed or trial.same_error or missed is not None:
                planted, planted_plan = self._draft(replace(plan, with_edge_values=True)) or drafted
            # Plain values may hit an extreme by chance. If they can also miss it, planting it is better.
            if planted.code != program.code and (
                not trial.same_error or self._run(without_edge_values(planted)).outcome.passed
            ):
                yield self._run(planted), planted_plan
            yield trial, plan
            yield from self._with_quoted_value(trial, plan)
            if missed is not None and (loose := self._up_to_chance(trial)):
                yield loose, plan
            cuts = next_cuts(trial, self._drafter.stack, plan)
            if not cuts:
                return
            plan = replace(plan, cuts=plan.cuts | cuts)

    def _with_quoted_value(self, trial: Trial, plan: Plan) -> Iterator[tuple[Trial, Plan]]:
        """For a draft whose error names another value than the original's, always or by chance."""
        runs = self._oracle.repeat(trial.program, range(_SEEDS)) if trial.same_error else [trial]
        for number in {self._oracle.missed_number(run.outcome) for run in runs} - {None}:
            if drafted := self._draft(replace(plan, quoted=number)):
                yield self._run(drafted[0]), drafted[1]

    def _up_to_chance(self, trial: Trial) -> Trial | None:
        """The trial under a target without the numbers that the seed decides, as a drawn index is."""
        errors = [run.outcome.error for run in self._oracle.repeat(unseeded(trial.program), range(_SEEDS))]
        loose = replace(
            self._oracle, target=self._oracle.target.varying_as([error for error in errors if error])
        )
        if not (loose.fails(trial.outcome) and self._place.is_reached(trial)):
            return None
        self._oracle = loose
        return Trial(trial.program, trial.outcome, same_error=True)

    def _draft(self, plan: Plan) -> tuple[Program, Plan] | None:
        try:
            drafted = self._drafter.draft(plan)
        except InputError:
            raise
        except Exception as bug:  # a later plan may avoid the code that it stumbled over
            self.bugs.append(bug)
            self._journal.skipped(bug)
            return None
        self._oracle = self._oracle.allowing(self._drafter.redactor.stand_ins)
        return drafted

    def _run(self, program: Program) -> Trial:
        """Plans often give the same text."""
        if program.code not in self._trials:
            self._trials[program.code] = self._oracle.once(program)
        known = self._trials[program.code]
        return Trial(program, known.outcome, same_error=known.same_error)
