"""Run the passes until none helps, keeping the smallest candidate that the judge accepts."""

import itertools
import math
import time
from collections.abc import Hashable, Iterator

import libcst as cst

from ..journal import Journal
from ..oracle.judge import Judge
from ..oracle.reproduction import Reproduction
from ..syntax.names import own_name, restore_names
from ..syntax.program import Program
from ..syntax.prune import is_target, may_have_effect, prune, unused
from ..syntax.tree import Expression, Proposal, Statement, code_of, dotted, statements, value_of, walk
from ..synth.redactor import Redactor
from .passes import CAUTIOUS, FINISHING, PASSES, WHOLESALE
from .subject import Pass, Subject

_Candidate = tuple[Hashable, Program]
_LARGE = 60  # statements
_OUT_OF_TIME = "The time budget ran out; a larger --budget may give a shorter repro."


def size(program: Program) -> int:
    """The measure by which every accepted candidate is smaller than the last, so that the loop ends."""
    total = 6 * len(program.statements)
    for node in program.parent:
        if type(node) is cst.Name:
            total += 2 if own_name(node.value) == node.value else 3
        elif type(node) is cst.Integer and _counts_turns(program, node):
            total += 1 + min(value_of(node), 3)
        else:
            total += 1
    generated = [node for node in program.parent if program.mark(node).stands_for]
    buried = sum(
        isinstance(outer, cst.FunctionDef) for node in generated for outer in program.ancestors(node)
    )
    buried += sum(isinstance(outer, cst.ClassDef) for node in generated for outer in program.ancestors(node))
    return total - sum(len(list(walk(node))) for node in generated) // 2 + 8 * buried


def _counts_turns(program: Program, number: cst.Integer) -> bool:
    call = program.parent[program.parent[number]]
    return isinstance(call, cst.Call) and program.scopes.path(call.func) == "builtins.range"


def reduced(draft: Reproduction, redactor: Redactor, budget: float | None, journal: Journal) -> Reproduction:
    """The smallest repro found in `budget` seconds. Without a budget, only the finishing passes run."""
    reducer = _Reducer(draft, redactor, journal)
    if budget is not None and not reducer.run(time.monotonic() + budget):
        journal.note(_OUT_OF_TIME)
    return reducer.finish()


class _Reducer:
    def __init__(self, draft: Reproduction, redactor: Redactor, journal: Journal) -> None:
        self._oracle, self._redactor, self._journal = draft.oracle, redactor, journal
        self._tried = {draft.program.code}
        self._refused: set[Hashable] = set()
        self._adopt(draft)

    def run(self, deadline: float) -> bool:
        """Returns whether no pass helped any more before the deadline, a `time.monotonic` value."""
        for reduction in WHOLESALE if len(self.best.program.statements) > _LARGE else ():
            self._exhaust(reduction, deadline)
        while time.monotonic() < deadline:
            before = self.best
            for reduction in PASSES:
                self._exhaust(reduction, deadline)
            if self.best is before:
                # What was refused earlier may pass now that the code around it has gone.
                self._refused.clear()
                for reduction in (*PASSES, *CAUTIOUS):
                    self._exhaust(reduction, deadline)
                if self.best is before:
                    return time.monotonic() < deadline
        return False

    def finish(self) -> Reproduction:
        """Drop the real values that are not needed, whatever the time."""
        for reduction in FINISHING:
            self._exhaust(reduction, math.inf, must_shrink=False)
        return self.best

    def _adopt(self, best: Reproduction) -> None:
        self.best, trial = best, best.trial
        self._subject = Subject(trial, best.cause, self._redactor)
        self._judge = Judge(best)
        self._size = size(trial.program)
        program = trial.program
        self._failing_marks = {program.mark(node) for node in trial.stack}
        self._idle_marks = {program.mark(statement) for statement in unused(program)}
        self._undefined = {name.value for name in program.scopes.undefined}
        self._assigned = _attributes_assigned(program)
        self._idle_branches = _idle_branches(program)
        self._journal.show(program)

    def _exhaust(self, reduction: Pass, deadline: float, *, must_shrink: bool = True) -> None:
        while time.monotonic() < deadline and self._improve(reduction, deadline, must_shrink):
            pass

    def _improve(self, reduction: Pass, deadline: float, must_shrink: bool) -> bool:
        """Candidates run in batches, but the first one that passes wins, however large the batch."""
        candidates = self._until_a_bug(self._candidates(reduction, deadline, must_shrink), reduction)
        while batch := list(itertools.islice(candidates, self._oracle.runner.jobs)):
            for (key, _), trial in zip(
                batch, self._oracle.run([program for _, program in batch]), strict=True
            ):
                self._refused.add(key)
                self._tried.add(trial.program.code)
                if self._judge.accepts(trial):
                    cause = self.best.cause.following(self.best.trial, trial)
                    self._adopt(Reproduction(trial, cause, self._oracle))
                    return True
        return False

    def _until_a_bug(self, candidates: Iterator[_Candidate], reduction: Pass) -> Iterator[_Candidate]:
        """The repro is still right without one pass, unless that is what keeps it private."""
        try:
            yield from candidates
        except Exception as bug:
            if reduction in FINISHING:
                raise
            self._journal.skipped(bug)

    def _candidates(self, reduction: Pass, deadline: float, must_shrink: bool) -> Iterator[_Candidate]:
        for changes in reduction(self._subject):
            if time.monotonic() > deadline:
                return
            key = self._key(reduction, changes)
            if not changes or key in self._refused:
                continue
            program = self._build(changes, cautious=reduction in CAUTIOUS)
            if (
                program
                and (size(program) < self._size or not must_shrink)
                and program.code not in self._tried
            ):
                yield key, program

    def _key(self, reduction: Pass, changes: Proposal) -> Hashable:
        """Names a proposal across versions of the program."""
        mark = self.best.program.mark
        return reduction, frozenset(
            (mark(old), code_of(new) if isinstance(new, Expression) else isinstance(new, list) and len(new))
            for old, new in changes.items()
        )

    def _build(self, changes: Proposal, *, cautious: bool) -> Program | None:
        """None for a candidate that is sure to fail another way."""

        def spare(program: Program, statement: Statement) -> bool:
            is_definition = isinstance(statement, cst.FunctionDef | cst.ClassDef)
            if not is_definition and any(
                program.marks.get(n) in self._failing_marks for n in walk(statement)
            ):
                return True
            # What was unused before and is still here must matter for its effect.
            was_idle = program.mark(statement) in self._idle_marks
            return may_have_effect(statement) and (was_idle or (cautious and not is_definition))

        try:
            program = restore_names(prune(self.best.program.edit(changes).with_torch(), spare))
        except cst.CSTValidationError:
            return None
        if not {name.value for name in program.scopes.undefined} <= self._undefined:
            return None
        if _idle_branches(program) > self._idle_branches:
            return None
        lost = self._assigned - _attributes_assigned(program)
        reads = (node for node in program.find(cst.Attribute) if dotted(node.value) == "self")
        return None if any(node.attr.value in lost for node in reads) else program


def _idle_branches(program: Program) -> int:
    """An `if` that does nothing but rename stays only for its test, which would puzzle a reader."""

    def is_idle(statement: Statement) -> bool:
        match statement:
            case cst.Assign([cst.AssignTarget(cst.Name())], cst.Name() as value):
                return value in program.scopes.variable
            case cst.Assign([cst.AssignTarget(target)], value):
                return dotted(target) == dotted(value) != ""
        return False

    return sum(
        all(map(is_idle, statements(branch.body))) for branch in program.find(cst.If) if not branch.orelse
    )


def _attributes_assigned(program: Program) -> set[str]:
    return {node.attr.value for node in program.find(cst.Attribute) if is_target(program, node)}
