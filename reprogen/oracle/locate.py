"""Find out, by intervention, which property of a draft is faulty and which operands are innocent."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import libcst as cst

from ..knowledge import torch_errors
from ..knowledge.torch_api import GRAPH_OPTIONS
from ..model import Tensor
from ..syntax.program import Mark
from ..syntax.tree import Expression, code_of, last_name
from ..synth.edge_values import without_edge_values
from .cause import Cause, gets_through, tensor_operands
from .fault import FaultProperty
from .intervention import Intervention
from .kinds.compiler import CompilerFailure
from .messages import headline, numbers_in
from .oracle import Oracle
from .reproduction import Reproduction
from .trial import Trial

_ABOUT_NAMES = ("AttributeError", "NameError", "UnboundLocalError", "NotImplementedError")
_RUNS = 10  # about as many as the interventions take
_MIN_SECONDS = _SLOWDOWN = 5  # a candidate may take this many times as long as the draft


def located(
    draft: Trial, oracle: Oracle, *, is_compiled: bool = False, time_left: float = math.inf
) -> Reproduction:
    """A failing draft with its cause, and with the oracle to reduce it under."""
    program, seconds = draft.program, max(_MIN_SECONDS, _SLOWDOWN * draft.outcome.seconds)
    if is_compiled:
        (eager,) = oracle.runner.outcomes([replace(oracle.job(program.code), eager=True)])
        if eager.passed:
            oracle = replace(oracle, kind=CompilerFailure(oracle.kind))
            draft = Trial(program, draft.outcome, same_error=True, eager=eager)
    if time_left < _RUNS * draft.outcome.seconds:
        assert draft.outcome.error
        unknown = Cause(oracle.kind.fault or FaultProperty.OTHER, headline(draft.outcome.error.message))
        return Reproduction(draft, unknown, oracle.limited(seconds))
    cause = _cause(draft, oracle.limited(seconds))
    is_an_index = bool(cause.culprits) and not any(culprit.floating for culprit in cause.culprits)
    oracle = oracle.limited(
        seconds, bounds=cause.fault is FaultProperty.VALUES and not (cause.planted or is_an_index)
    )
    if oracle.runner.bounds and (with_bounds := oracle.once(program, seed=0)).same_error:
        draft = with_bounds
    return Reproduction(draft, cause, oracle)


def _cause(trial: Trial, oracle: Oracle) -> Cause:
    assert trial.outcome.error
    program, message = trial.program, headline(trial.outcome.error.message)
    if oracle.kind.fault is FaultProperty.COMPILER:
        return Cause(FaultProperty.COMPILER, message)
    plain = without_edge_values(program)
    planted = plain is not program and all(run.outcome.passed for run in oracle.repeat(plain, range(2)))
    if oracle.kind.fault:
        return Cause(oracle.kind.fault, message, planted=planted)
    if re.search(torch_errors.NO_GRADIENT, message) and (option := _graph_option(trial, oracle)):
        return Cause(FaultProperty.GRADIENT, message, cure=option)
    given = tensor_operands(trial, trial.stack[-1])
    marked = [(program.mark(node), tensor) for node, tensor in given.items()]
    tried = [each for mark, tensor in marked for each in _interventions(mark, tensor, trial)]
    if re.search(torch_errors.SHAPE_CLASH, message) and not re.search(
        torch_errors.FAULT_WORDS["dtype"], message
    ):
        tried = [each for each in tried if each.fault is FaultProperty.SHAPE]  # a cast mask is no mask
    runs = oracle.intervene(program, tried)
    cures = [each for each, run in zip(tried, runs, strict=True) if run.outcome.passed]
    if not cures:
        return _without_a_culprit(trial, oracle, message, planted=planted)
    best = min(cures, key=lambda cure: (list(FaultProperty).index(cure.fault), "unsqueeze" in cure.code))
    guilty = {cure.mark for cure in cures}
    return Cause(
        FaultProperty.VALUES if planted else best.fault,
        message,
        culprits=tuple(tensor for mark, tensor in marked if mark in guilty),
        innocent=frozenset(m for m, tensor in marked if m not in guilty and _is_ordinary(tensor, best.fault)),
        cure=best,
        planted=planted,
    )


def _without_a_culprit(trial: Trial, oracle: Oracle, message: str, *, planted: bool) -> Cause:
    """The cause as far as the error's words tell it."""
    assert trial.outcome.error
    given = tensor_operands(trial, trial.stack[-1])
    if trial.outcome.error.type in _ABOUT_NAMES and re.search("attribute|missing|variable|defined", message):
        # What is missing from a layer is missing whatever it is given.
        arguments = [a.value for a in getattr(trial.stack[-1], "args", ()) if a.value in given]
        return Cause(FaultProperty.OTHER, message, innocent=frozenset(map(trial.program.mark, arguments)))
    named = (
        FaultProperty(name)
        for name, words in torch_errors.FAULT_WORDS.items()
        if re.search(words, message, re.IGNORECASE)
    )
    default = FaultProperty.SHAPE if len(set(numbers_in(message))) > 1 else FaultProperty.OTHER
    fault = FaultProperty.VALUES if planted else next(named, default)
    fit = _fit(trial, given, oracle) if fault is FaultProperty.SHAPE else None
    return Cause(fault, message, cure=fit, planted=planted)


def _is_ordinary(tensor: Tensor, fault: FaultProperty) -> bool:
    """Of two operands that clash, the one that a cure gives way to may be the wrong one."""
    if fault is FaultProperty.SHAPE:
        return bool(tensor.shape) and 1 not in tensor.shape
    return fault is not FaultProperty.DEVICE and (
        fault is not FaultProperty.DTYPE or tensor.dtype in ("float32", "int64")
    )


def _interventions(mark: Mark, tensor: Tensor, trial: Trial) -> Iterator[Intervention]:
    def calling(fault: FaultProperty, call: str, wording: str | None = None) -> Intervention:
        return Intervention(
            f"With `{call}` on it" if wording is None else wording, mark=mark, code=f"it{call}", fault=fault
        )

    seen = [kind for record in trial.records.values() for kind in record.kinds]
    if not tensor.contiguous:
        yield calling(FaultProperty.LAYOUT, ".contiguous()")
    for device in sorted({"cpu", *(kind.device for kind in seen)} - {tensor.device}):
        yield calling(FaultProperty.DEVICE, f'.to("{device}")')
    if tensor.floating and tensor.requires_grad:
        yield calling(FaultProperty.GRADIENT, ".detach()")
    elif tensor.floating:  # as advice, this would only hide a break in the graph
        yield calling(FaultProperty.GRADIENT, ".detach().requires_grad_()", "If it does")
    others = {kind.dtype for kind in seen if kind.floating and tensor.floating}
    for dtype in sorted({"float32", "int64", *others} - {tensor.dtype}):
        yield calling(FaultProperty.DTYPE, f".to(torch.{dtype})")
    if tensor.floating:
        yield calling(FaultProperty.VALUES, ".nan_to_num().clamp(0, 1)", "With values from 0 to 1")
    elif tensor.dtype != "bool":
        yield from (
            calling(FaultProperty.VALUES, f".clamp({n}, {n})", f"With {n} in the place of each")
            for n in (0, 1)
        )
    if 1 in tensor.shape:
        yield calling(FaultProperty.SHAPE, ".squeeze()")
    yield calling(FaultProperty.SHAPE, ".unsqueeze(-1)")
    if len(tensor.shape) and len(tensor_operands(trial, trial.stack[-1])) == 1:
        yield calling(FaultProperty.SHAPE, ".sum()", None if last_name(trial.stack[-1]) == "backward" else "")


def _graph_option(trial: Trial, oracle: Oracle) -> Intervention | None:
    """The cure for a call that would keep the graph if it were asked to."""
    program = trial.program
    for call in program.find(cst.Call):
        option = GRAPH_OPTIONS.get(program.scopes.path(call.func))
        if option and call in trial.records and option not in code_of(call).replace(" ", ""):
            code = f"lambda *args, **given: it(*args, **dict(given, {option}))"
            mark = program.mark(call.func)
            cure = Intervention(
                f"With `{option}`", mark=mark, code=code, fault=FaultProperty.GRADIENT, is_option=True
            )
            if gets_through(oracle.intervene(program, [cure])[0], trial):
                return cure
    return None


def _fit(trial: Trial, given: dict[Expression, Tensor], oracle: Oracle) -> Intervention | None:
    """Gives one of two operands the other's sizes, which clears neither of blame.

    It shows whether the call would take their values and dtypes, once the sizes are put right.
    """
    if len(given) != 2:
        return None
    (_, first), (node, second) = given.items()
    compared = len(first.shape) if len(first.shape) == len(second.shape) else 1  # or only the batch
    calls = "".join(
        f".index_select({dim}, torch.arange({wanted}, device='{second.device}') % {size})"
        for dim, (wanted, size) in enumerate(zip(first.shape[:compared], second.shape, strict=False))
        if size not in (0, wanted)
    )
    fit = Intervention("", mark=trial.program.mark(node), code=f"it{calls}", fault=FaultProperty.SHAPE)
    return fit if calls and oracle.intervene(trial.program, [fit])[0].outcome.passed else None
