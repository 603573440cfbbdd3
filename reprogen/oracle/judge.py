"""Decide whether a candidate still fails for the same reason.

The same message is not enough: delete a sigmoid, and `BCELoss` raises the same error from a new
bug. So every expression that survives must go on yielding the kind of tensor that it did.
"""

import libcst as cst

from ..model import Object, Tensor, tensors
from ..syntax.program import Mark
from .cause import Cause, FaultProperty, gets_through, tensor_operands
from .invariants import invariants
from .signature import is_out_of_memory, numbers_in
from .substance import shows_nothing
from .trial import Bench, Trial


def agree(cause: Cause, old: Tensor, new: Tensor, *, strict: bool = False) -> bool:
    """Whether `new` may take the place of `old`. `strict` is for the operands of the failing call."""
    if (old.dtype, old.device, old.layout) != (new.dtype, new.device, new.layout):
        return False
    if old.shape != new.shape and (strict or not cause.is_wiring):
        return False
    match cause.fault:
        case FaultProperty.LAYOUT:
            return old.contiguous == new.contiguous
        case FaultProperty.GRADIENT:
            return old.requires_grad == new.requires_grad or (old.requires_grad and not strict)
        case FaultProperty.VALUES:
            return set(old.bounds) <= set(new.bounds)
    return True


class Judge:
    """Compares candidates with the best program so far."""

    def __init__(self, best: Trial, cause: Cause, bench: Bench, *, same_numbers: bool = True) -> None:
        """Unless `same_numbers`, those in the program's own message may change."""
        self._same_numbers, self._shows_nothing = same_numbers, shows_nothing(best)
        self._best, self._cause, self._bench = best, cause, bench
        self._kinds: dict[Mark, set[Tensor]] = {}
        for node, record in best.records.items():
            self._kinds.setdefault(best.program.mark(node), set()).update(record.kinds)
        self._picked = _picked_layers(best)
        self._strict = {best.program.mark(node) for node in tensor_operands(best, best.stack[-1])}

    def accepts(self, trial: Trial) -> bool:
        if not (trial.same_error and self._fails_in_place(trial) and self._keeps_tensors(trial)):
            return False
        if shows_nothing(trial) and not self._shows_nothing:
            return False
        if any(self._picked.get(mark, cls) != cls for mark, cls in _picked_layers(trial).items()):
            return False
        if _layer_inputs(trial) != _layer_inputs(self._best) or _checks_a_tensor(
            self._best
        ) > _checks_a_tensor(trial):
            return False
        if any(shows(self._best) and not shows(trial) for shows in invariants(self._cause.message)):
            return False
        control = self._cause.following(self._best, trial).control(trial.program)
        if control is trial.program:  # its oddities have gone, so it failed by luck
            return False
        is_seed_dependent = self._cause.fault in (FaultProperty.VALUES, FaultProperty.OTHER)
        programs = (
            [control or trial.program, trial.program] if is_seed_dependent else [control] if control else []
        )
        runs = self._bench.run(programs, range(len(programs)), probes=False)
        return all(self._passes(run, trial) if run.program is control else run.same_error for run in runs)

    def _passes(self, control: Trial, trial: Trial) -> bool:
        mend = self._cause.mend
        return gets_through(control, trial) if mend and mend.is_option else control.outcome.passed

    def _fails_in_place(self, trial: Trial) -> bool:
        """At the same expression or, if that has gone with a wrapper, at one of its callers."""
        best, error, known = self._best, trial.outcome.error, self._best.outcome.error
        assert error and known
        # The words of the user's own message may be private, and must be free to change.
        is_changed = known.is_own and numbers_in(error.message) != numbers_in(known.message)
        if not trial.stack or (is_changed and self._same_numbers):
            return False
        if is_out_of_memory(known):
            return True
        failing, found = best.program.mark(best.stack[-1]), trial.program.mark(trial.stack[-1])
        if any(trial.program.marks.get(node) is failing for node in trial.program.parent):
            return found is failing
        return found in {best.program.mark(node) for node in best.stack}

    def _keeps_tensors(self, trial: Trial) -> bool:
        for node, record in trial.records.items():
            mark = trial.program.mark(node)
            is_unused = isinstance(trial.program.parent[node], cst.Param | cst.Expr | cst.Return)
            if is_unused or not (before := self._kinds.get(mark)):  # where it is used, it is checked
                continue
            if not record.kinds and not self._cause.is_wiring:
                return False
            strict = mark in self._strict
            if not all(
                any(agree(self._cause, old, new, strict=strict) for old in before) for new in record.kinds
            ):
                return False
        return True


def _picked_layers(trial: Trial) -> dict[Mark, str]:
    """What `layers[5]` yields. With a layer before it gone, that would be another one."""
    values = {node: trial.value(node) for node in trial.program.find(cst.Subscript)}
    return {
        trial.program.mark(node): value.cls.name
        for node, value in values.items()
        if isinstance(value, Object)
        and value.cls.is_layer
        and value.cls.module.startswith("torch")
        and value.cls.role != "sequential"
    }


def _layer_inputs(trial: Trial) -> tuple[str, ...]:
    """What torch's own failing layer was given. Inside a `Sequential`, no probe sees that."""
    frames = trial.outcome.error.frames if trial.outcome.error else ()
    last = next((frame for frame in reversed(frames) if frame.inputs or frame.file is not None), None)
    return last.inputs if last and last.file is None else ()


def _checks_a_tensor(trial: Trial) -> bool:
    return any(tensors(trial.value(node)) for node in trial.checks)
