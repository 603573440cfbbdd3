"""A NaN or an infinity in training. A watcher raises it; the repro has none, so it gets an `assert`."""

from collections.abc import Iterator

import libcst as cst

from ...model import Raised
from ...syntax import build
from ...syntax.names import WorkingNames
from ...syntax.program import Program
from ...syntax.tree import Loop, Statement, statements
from ..fault import FaultProperty
from ..trial import Trial
from .base import FailureKind

_FIRST_GROUP = 'for p in it.param_groups[0]["params"]'
_ALL_GROUPS = 'for group in it.param_groups for p in group["params"]'
_LISTS = {
    "a gradient is not finite": "gradients = [p.grad {} if p.grad is not None]",
    "a parameter is not finite": "parameters = [p {}]",
}


class NotFinite(FailureKind):
    """The loss, a gradient or a parameter is not finite, under `--until nan`."""

    until = "nan"
    fault = FaultProperty.VALUES
    has_public_message = True

    def recognises(self, error: Raised, until: str | None) -> bool:
        return error.type == "NotFinite"

    def explicit_checks(self, trial: Trial) -> Iterator[Program]:
        assert trial.outcome.error
        return _variants(trial, trial.outcome.error.message)


def _variants(trial: Trial, message: str) -> Iterator[Program]:
    """The check goes at the very end, where what is not finite stays so; or else where the watcher stood."""
    program, call = trial.program, trial.stack[-1]
    if not (isinstance(call, cst.Call) and isinstance(call.func, cst.Attribute)):
        return
    statement, subject = program.statement_of(call), call.func.value
    if call.args and (program.scopes.path(call.func) or message in _LISTS):
        subject = call.args[0].value  # as in `scaler.step(optimizer)`
    is_repeated = any(isinstance(outer, Loop) for node in trial.stack for outer in program.ancestors(node))
    first: list[Statement] = []
    failing = statement
    if not isinstance(subject, cst.Name | cst.Attribute):
        name = WorkingNames(program).new("loss")
        first = [build.assignment(name, subject, program.marks.carry)]
        failing, subject = program.edit_node(statement, {subject: cst.Name(name)}), cst.Name(name)
    for lines in _checks(message):
        check = [program.marks.generated(build.statement(line, it=program.copy(subject))) for line in lines]
        if is_repeated:
            yield program.with_body([*statements(program.edit({statement: [*first, failing]}).tree), *check])
        before_it = [*check, failing] if is_repeated else check
        order = [failing, *check] if "parameter" in message else before_it
        yield program.edit({statement: [*first, *order]})


def _checks(message: str) -> Iterator[list[str]]:
    if message not in _LISTS:
        yield [f'assert it.isfinite().all(), "{message}"']
        return
    name = _LISTS[message].partition(" ")[0]
    for groups in (_FIRST_GROUP, _ALL_GROUPS):
        yield [_LISTS[message].format(groups), f'assert all(t.isfinite().all() for t in {name}), "{message}"']
