"""Try drafts, the most faithful first, until one fails as the original did."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from ..errors import InputError
from ..oracle.signature import has_no_fixed_place
from ..oracle.trial import Bench, Trial
from ..syntax.program import Program
from ..synth.edge_values import without_edge_values
from .drafter import Drafter
from .plan import Plan
from .planner import Planner
from .repair import has_other_shapes, next_cuts
from .seeds import draws, seeded_to_fail

_MAX_REPAIRS = 30
_SEEDS = 4
_FIRST_SHARE = 0.6  # of the time: the rest is for the last resorts


@dataclass(frozen=True)
class Draft:
    trial: Trial
    plan: Plan
    reproduces: bool


class Search:
    def __init__(self, drafter: Drafter, bench: Bench, show: Callable[[Program], None]) -> None:
        self._drafter, self._bench, self._show = drafter, bench, show
        self.bugs: list[Exception] = []  # of plans that could not be drafted
        self._trials: dict[str, Trial] = {}
        self._best: Draft | None = None  # of those that do not reproduce
        self._seed_dependent: list[Draft] = []  # the first that ran to its end, and those that add a draw

    def find(self, level: str, seconds: float) -> Draft:
        """Returns the best attempt, marked as not reproducing, if none does."""
        planner, start = Planner(self._drafter), time.monotonic()
        early, late = start + _FIRST_SHARE * seconds, start + seconds
        has_values = self._bench.values is not None
        found = (
            self._first_failing(planner.first(level), early)
            or self._by_chance(early)
            or self._first_failing(planner.with_real_values() if has_values else (), late)
            or self._first_failing(planner.last_resorts(), late)
            or self._first_failing(planner.operations(), time.monotonic() + (1 - _FIRST_SHARE) * seconds)
            or self._first_failing(
                (replace(plan, real=True) for plan in planner.last_resorts() if has_values), late
            )
            or self._best
        )
        if found is None:
            raise self.bugs[0]
        return found

    def _first_failing(self, plans: Iterable[Plan], deadline: float) -> Draft | None:
        """A draft that fails by luck, or with other shapes on the way, counts if no better one follows."""
        lucky = None
        for plan in plans:
            misshapen = None
            for trial, final in self._attempts(plan):
                self._note(trial, final)
                if self._fails_in_place(trial):
                    draft = Draft(trial, final, reproduces=True)
                    if has_other_shapes(trial, self._drafter.stack, final):
                        misshapen = misshapen or draft
                    elif self._always_fails(trial):
                        return draft
                    else:
                        lucky = lucky or draft
                if self._best and time.monotonic() > deadline:
                    return lucky or misshapen
            if misshapen:
                return lucky or misshapen
        return lucky

    def _by_chance(self, deadline: float) -> Draft | None:
        """The program's own dice, such as dropout or a sampled action, may have to fall a certain way."""
        for draft, late in itertools.product(reversed(self._seed_dependent), (True, False)):
            if time.monotonic() > deadline:
                break
            trial = seeded_to_fail(draft.trial.program, self._bench, deadline, late=late)
            if trial and self._fails_in_place(trial) and (not late or self._always_fails(trial)):
                return Draft(trial, draft.plan, reproduces=True)
        return None

    def _note(self, trial: Trial, plan: Plan) -> None:
        """The best attempt is the first that runs to its end, or else the first of all."""
        self._show(trial.program)
        if plan.with_edge_values or plan.real or plan.quoted is not None:
            return
        if trial.outcome.passed and not plan.partial:
            known = {mark for draft in self._seed_dependent for mark in draws(draft.trial.program)}
            if not self._seed_dependent or draws(trial.program) - known:
                self._seed_dependent.append(Draft(trial, plan, reproduces=False))
        is_first_to_pass = trial.outcome.passed and self._best and not self._best.trial.outcome.passed
        if self._best is None or (is_first_to_pass and not plan.partial):
            self._best = Draft(trial, plan, reproduces=False)

    def _always_fails(self, trial: Trial) -> bool:
        seeds = 1 if trial.outcome.is_slow else _SEEDS
        return all(again.same_error for again in self._bench.repeat(trial.program, seeds))

    def _fails_in_place(self, trial: Trial) -> bool:
        if not (trial.same_error and trial.stack):
            return False
        failing = self._drafter.program.mark(self._drafter.stack.user_frames[-1].node)
        places = [trial.stack[-1], *trial.program.ancestors(trial.stack[-1])]
        survives = any(trial.program.mark(node) is failing for node in trial.program.parent)
        is_there = any(trial.program.mark(node) is failing for node in places)
        return is_there or not survives or has_no_fixed_place(self._drafter.error)

    def _attempts(self, plan: Plan) -> Iterator[tuple[Trial, Plan]]:
        """The plan's draft and its repairs; each with plain values, then with odd ones."""
        for _ in range(_MAX_REPAIRS):
            if not (drafted := self._draft(plan)):
                return
            odd, odd_plan = program, plan = drafted
            trial = self._run(program)
            missed = self._bench.missed_number(trial.outcome)
            if trial.outcome.passed or trial.same_error or missed is not None:
                odd, odd_plan = self._draft(replace(plan, with_edge_values=True)) or drafted
            # Plain values may hit an extreme by chance. If they can also miss it, planting it is better.
            if odd.code != program.code and (
                not trial.same_error or self._run(without_edge_values(odd)).outcome.passed
            ):
                yield self._run(odd), odd_plan
            yield trial, plan
            yield from self._with_quoted_value(trial, plan)
            cuts = next_cuts(trial, self._drafter.stack, plan)
            if not cuts:
                return
            plan = replace(plan, cuts=plan.cuts | cuts)

    def _with_quoted_value(self, trial: Trial, plan: Plan) -> Iterator[tuple[Trial, Plan]]:
        """For a draft whose error names another value than the original's, always or by chance."""
        runs = self._bench.repeat(trial.program, _SEEDS) if trial.same_error else [trial]
        for number in {self._bench.missed_number(run.outcome) for run in runs} - {None}:
            if drafted := self._draft(replace(plan, quoted=number)):
                yield self._run(drafted[0]), drafted[1]

    def _draft(self, plan: Plan) -> tuple[Program, Plan] | None:
        try:
            return self._drafter.draft(plan)
        except InputError:
            raise
        except Exception as bug:  # a later plan may avoid the code that it stumbled over
            self.bugs.append(bug)
            return None

    def _run(self, program: Program) -> Trial:
        """Plans often give the same text."""
        if program.code not in self._trials:
            self._trials[program.code] = self._bench.once(program)
        known = self._trials[program.code]
        return Trial(program, known.outcome, same_error=known.same_error)
