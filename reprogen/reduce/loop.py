"""Run the passes until none helps, keeping the smallest candidate that the judge accepts."""

import contextlib
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from ..budget import Budget
from ..journal import Journal
from ..oracle.judge import Judge
from ..oracle.oracle import Oracle
from ..oracle.reproduction import Reproduction
from ..oracle.suspicion import leads_to_the_failure
from ..oracle.trial import Trial
from ..syntax.names import own_name, restore_names
from ..syntax.program import Program
from ..syntax.sites import spans_in
from ..syntax.tree import Expression, Proposal, code_of
from ..synth.redactor import Redactor
from .builder import Builder
from .groups import Groups, merged
from .passes import BULK, CAUTIOUS, FINISHING, FREEING, PASSES
from .settle import settled
from .size import is_large, size
from .slice import off_the_path
from .subject import Pass, Subject
from .write_out import written_out

_T = TypeVar("_T")
_Broken = frozenset[str]  # the lines in which a candidate failed another way
_FINISHING_RUNS = 40
_LONG = 24  # statements
_MIN_SECONDS, _SLOWDOWN = 2, 8  # an edit to a large model can make it far slower, and seldom for the better
_OUT_OF_TIME = "The time budget ran out; a larger --budget may give a shorter repro."


class _OutOfTime(BaseException):
    pass


def reduced(draft: Reproduction, redactor: Redactor, budget: Budget | None, journal: Journal) -> Reproduction:
    """The smallest repro found within the budget. Without one, only the finishing passes run."""
    reducer = _Reducer(draft, redactor, journal)
    try:
        if budget:
            reducer.run(budget)
    except _OutOfTime:
        journal.note(_OUT_OF_TIME)
    return reducer.finish()


class _Reducer:
    def __init__(self, draft: Reproduction, redactor: Redactor, journal: Journal) -> None:
        self._oracle, self._redactor, self._journal = draft.oracle, redactor, journal
        self._tried: dict[str, _Broken] = {draft.program.code: frozenset()}
        self._refused: dict[Hashable, _Broken] = {}
        self._budget: Budget | None = None
        self._adopt(draft)

    def run(self, budget: Budget) -> None:
        """Go on until no pass helps any more."""
        self._budget = budget
        draft = self.best
        # A small program reads better when it is reduced as it is written, if its controls allow that.
        cause = draft.cause
        is_first = cause.is_found and (self._is_large or not all(cure.finishes for cure in cause.cures))
        if is_first:
            self._write_out(draft)
        self._with_passes()
        # Without a cure, the fault may lie in a branch or a loop, which straight code would lose.
        is_last = cause.is_found or len(self.best.program.statements) > _LONG
        if not is_first and is_last and self._write_out(draft):
            self._with_passes()

    def finish(self) -> Reproduction:
        """Give the inputs their names and ranges, whatever the time."""
        self._budget = None
        for reduction in FINISHING:
            self._exhaust(reduction)
        return self.best

    @property
    def _is_large(self) -> bool:
        return is_large(self.best.program)

    def _adopt(self, best: Reproduction) -> None:
        self.best, self._size = best, size(best.program)
        self._subject = Subject(best.trial, best.cause, self._redactor)
        self._judge, self._builder = Judge(best), Builder(self._subject)
        self._journal.show(best.program)

    def _write_out(self, draft: Reproduction) -> bool:
        trace, cause = draft.trace, draft.cause
        if not trace or cause.is_a_check:
            return False
        ending = replace(cause, cures=tuple(replace(cure, finishes=True) for cure in cause.cures))
        judge = Judge(replace(draft, cause=ending), same_tensors=False)
        for program in filter(self._is_worth_a_run, self._guarded(written_out(trace, cause, self._redactor))):
            self._tried[program.code] = frozenset()
            if judge.accepts(trial := self._limited().once(program)) and self._keeps_its_suspects(trial):
                self._adopt(Reproduction(trial, ending, self._oracle))
                return True
        return False

    def _with_passes(self) -> None:
        while self._in_bulk() or self._one_by_one(PASSES) or self._again():
            pass

    def _in_bulk(self) -> bool:
        """This and the next two are the tiers, the cheapest first. Each tells whether it helped."""
        before = self.best
        if self._is_large:
            self._settle()
        for reduction in FREEING:
            if self._is_large:
                self._in_groups(reduction, settle=True)
        if self._is_large:
            self._slice()
        for reduction in BULK:
            if self._is_large and self._in_groups(reduction):
                self._settle()
        return self.best is not before

    def _one_by_one(self, reductions: Sequence[Pass]) -> bool:
        before = self.best
        for reduction in reductions:
            if self._exhaust(reduction) and self._is_large:
                self._settle()
        return self.best is not before

    def _again(self) -> bool:
        """What was refused may pass once the lines in which it broke have changed.

        In a small program, so may what was refused for another reason.
        """
        lines = set(map(str.strip, self.best.program.code.split("\n")))
        self._refused = {
            key: broken
            for key, broken in self._refused.items()
            if (broken or self._is_large) and broken <= lines
        }
        return self._one_by_one((*PASSES, *CAUTIOUS))

    def _settle(self) -> None:
        programs = (restore_names(settled(self._subject, cautious=each)) for each in (False, True))
        for program in self._guarded(programs):
            if program.code == self.best.program.code or self._first_accepted([program]) is not None:
                return

    def _slice(self) -> None:
        flows = [self._limited().flow(self.best.program)]
        programs = (self._builder.build(dict.fromkeys(off_the_path(self._subject, flow))) for flow in flows)
        if self._first_accepted(list(self._guarded(programs))) is not None:
            self._settle()

    def _in_groups(self, reduction: Pass, *, settle: bool = False) -> bool:
        before, groups, offered = self.best, Groups(), dict(self._offers(reduction))
        while batch := groups.take(offered, self.best.program, self._oracle.runner.jobs):
            built = (self._builder.build(merged(group, offered), settle=settle) for group in batch)
            programs = list(self._guarded(built))
            winner = self._first_accepted(programs)
            for group, program in itertools.zip_longest(batch[:winner], programs[:winner]):
                if len(group) > 1:
                    groups.split(group)
                else:
                    self._refuse(group[0], program)
                    del offered[group[0]]
            if winner is not None:
                groups.put_back(batch[winner + 1 :])
                offered = dict(self._offers(reduction))
        return self.best is not before

    def _exhaust(self, reduction: Pass) -> bool:
        before = self.best
        while self._improve(reduction):
            pass
        return self.best is not before

    def _improve(self, reduction: Pass) -> bool:
        """Most of these are refused, so the next candidate is built while a batch runs."""
        candidates, jobs = self._guarded(self._candidates(reduction)), self._oracle.runner.jobs
        ready: list[tuple[Hashable, Program | None]] = []

        def build_ahead() -> None:
            with contextlib.suppress(_OutOfTime):
                ready.extend(itertools.islice(candidates, 0 if ready or not self._budget else 1))

        while batch := [*ready, *itertools.islice(candidates, jobs - len(ready))]:
            ready.clear()
            winner = self._first_accepted([program for _, program in batch], build_ahead)
            for key, program in batch[: None if winner is None else winner + 1]:
                self._refuse(key, program)
            if winner is not None:
                return True
        return False

    def _refuse(self, key: Hashable, program: Program | None) -> None:
        self._refused[key] = self._tried.get(program.code if program else "", frozenset())

    def _candidates(self, reduction: Pass) -> Iterator[tuple[Hashable, Program | None]]:
        for key, changes in self._offers(reduction):
            program = self._builder.build(changes, cautious=reduction in CAUTIOUS)
            if self._is_worth_a_run(program):
                yield key, program
            elif self._is_large:
                self._refuse(key, program)

    def _offers(self, reduction: Pass) -> Iterator[tuple[Hashable, Proposal]]:
        for changes in self._guarded(reduction(self._subject)):
            if changes and (key := self._key(reduction, changes)) not in self._refused:
                yield key, changes

    def _first_accepted(
        self, programs: Sequence[Program | None], meanwhile: Callable[[], None] | None = None
    ) -> int | None:
        """Adopt the first candidate that the judge accepts, however many run together, and give its index."""
        worth = {at: p for at, p in enumerate(programs) if p and self._is_worth_a_run(p)}
        oracle = self._limited(meanwhile or (lambda: spans_in(next(iter(worth.values())))))
        for at, trial in zip(worth, oracle.run(list(worth.values())), strict=True):
            self._tried[trial.program.code] = frozenset() if trial.same_error else _broken(trial)
            if self._judge.accepts(trial) and self._keeps_its_suspects(trial):
                self._adopt(Reproduction(trial, self.best.cause, self._oracle))
                return at
        return None

    def _keeps_its_suspects(self, trial: Trial) -> bool:
        cause = self.best.cause
        answers = (leads_to_the_failure(cause, each, self._limited()) for each in [trial])
        return not cause.suspects or any(self._guarded(answers))

    def _is_worth_a_run(self, program: Program | None) -> bool:
        """The finishing passes, which have no budget, need not make it smaller."""
        if program is None or (self._budget and size(program) >= self._size):
            return False
        return program.code not in self._tried and self.best.cause.is_in(program)

    def _limited(self, meanwhile: Callable[[], object] = tuple) -> Oracle:
        usual = max(_MIN_SECONDS, _SLOWDOWN * self.best.trial.outcome.seconds) if self._is_large else math.inf
        runner = self._oracle.runner.within(min(self._seconds_left(), usual))
        return replace(self._oracle, runner=replace(runner, meanwhile=meanwhile))

    def _seconds_left(self) -> float:
        if self._budget is None:
            return math.inf
        if (left := self._budget.for_reducing(_FINISHING_RUNS * self.best.trial.outcome.seconds)) <= 0:
            raise _OutOfTime
        return left

    def _guarded(self, items: Iterator[_T]) -> Iterator[_T]:
        """Ends at the deadline, or at a bug: a repro can do without any step but those for privacy."""
        try:
            self._seconds_left()
            for item in items:
                yield item
                self._seconds_left()
        except Exception as bug:
            if self._budget is None:
                raise
            self._journal.skipped(bug)

    def _key(self, reduction: Pass, changes: Proposal) -> Hashable:
        """Names a proposal across versions of the program."""
        mark = self.best.program.mark
        return reduction, frozenset(
            (
                mark(old),
                own_name(code_of(new)) if isinstance(new, Expression) else isinstance(new, list) and len(new),
            )
            for old, new in changes.items()
        )


def _broken(trial: Trial) -> _Broken:
    """Going by the text of the failing lines, since the places of nodes take long to find."""
    lines, error = trial.program.code.split("\n"), trial.outcome.error
    return frozenset(
        lines[f.line - 1].strip()
        for f in (error.frames if error else ())
        if f.file == 0 and f.line <= len(lines)
    )
