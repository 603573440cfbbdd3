"""Find out, by experiment, what kind of fault a draft has and which operands are innocent."""

import re
from collections.abc import Iterator

import libcst as cst

from ..model import Tensor
from ..syntax.program import Mark
from ..syntax.tree import Expression, code_of, last_name
from ..synth.edge_values import without_edge_values
from .cause import Cause, FaultProperty, Intervention, gets_through, tensor_operands
from .signature import headline, numbers_in
from .trial import Bench, Trial

_WORDS = {
    FaultProperty.GRADIENT: r"grad|backward|graph|in-?place|\bleaf\b|finished reduction",
    FaultProperty.DEVICE: r"device|cuda",
    FaultProperty.DTYPE: r"dtype|scalar type|\b(Float|Double|Long|Half|BFloat16|Byte)(Tensor)?\b",
    FaultProperty.SHAPE: r"size|shape|dim|channel|length|elements|\b\dD\b|allocate",
}
_ABOUT_NAMES = ("AttributeError", "NameError", "UnboundLocalError", "NotImplementedError")
_KEEP_THE_GRAPH = {
    "torch.autograd.grad": "create_graph=True",
    "torch.utils.checkpoint.checkpoint": "use_reentrant=False",
}


def diagnose(trial: Trial, bench: Bench) -> Cause:
    assert trial.outcome.error
    program, message = trial.program, headline(trial.outcome.error.message)
    plain = without_edge_values(program)
    planted = plain is not program and all(run.outcome.passed for run in bench.repeat(plain, 2))
    if trial.outcome.error.type == "NotFinite":
        return Cause(FaultProperty.VALUES, message, planted=planted)
    if bench.blames_compiler:
        return Cause(FaultProperty.COMPILER, message)
    if "does not require grad" in message and (option := _graph_option(trial, bench)):
        return Cause(FaultProperty.GRADIENT, message, mend=option)
    given = tensor_operands(trial, trial.stack[-1])
    tried = [mend for node, tensor in given.items() for mend in _mends(program.mark(node), tensor, trial)]
    if re.search(r"\b(shape|size)s?\b.* match", message) and not re.search(
        _WORDS[FaultProperty.DTYPE], message
    ):
        tried = [mend for mend in tried if mend.fault is FaultProperty.SHAPE]  # a cast mask is no mask
    runs = bench.run([mend.applied(program) for mend in tried], probes=False) if tried else []
    worked = [mend for mend, run in zip(tried, runs, strict=True) if run.outcome.passed]
    if not worked:
        return _without_a_culprit(trial, bench, message, planted=planted)
    best = min(worked, key=lambda mend: (list(FaultProperty).index(mend.fault), "unsqueeze" in mend.code))
    guilty = {mend.mark for mend in worked}
    marked = [(program.mark(node), tensor) for node, tensor in given.items()]
    return Cause(
        FaultProperty.VALUES if planted else best.fault,
        message,
        culprits=tuple(tensor for mark, tensor in marked if mark in guilty),
        innocent=frozenset(m for m, tensor in marked if m not in guilty and _is_ordinary(tensor, best.fault)),
        mend=best,
        planted=planted,
    )


def _without_a_culprit(trial: Trial, bench: Bench, message: str, *, planted: bool) -> Cause:
    """Only the error's words are left to go by."""
    assert trial.outcome.error
    given = tensor_operands(trial, trial.stack[-1])
    if trial.outcome.error.type in _ABOUT_NAMES and re.search("attribute|missing|variable|defined", message):
        # What is missing from a layer is missing whatever it is given.
        arguments = [a.value for a in getattr(trial.stack[-1], "args", ()) if a.value in given]
        return Cause(FaultProperty.OTHER, message, innocent=frozenset(map(trial.program.mark, arguments)))
    named = (fault for fault, words in _WORDS.items() if re.search(words, message, re.IGNORECASE))
    default = FaultProperty.SHAPE if len(numbers_in(message)) > 1 else FaultProperty.OTHER
    fault = FaultProperty.VALUES if planted else next(named, default)
    fit = _fit(trial, given, bench) if fault is FaultProperty.SHAPE else None
    return Cause(fault, message, mend=fit, planted=planted)


def _is_ordinary(tensor: Tensor, fault: FaultProperty) -> bool:
    """Of two operands that clash, the one that a mend gives way to may be the wrong one."""
    if fault is FaultProperty.SHAPE:
        return bool(tensor.shape) and 1 not in tensor.shape
    return fault is not FaultProperty.DEVICE and (
        fault is not FaultProperty.DTYPE or tensor.dtype in ("float32", "int64")
    )


def _mends(mark: Mark, tensor: Tensor, trial: Trial) -> Iterator[Intervention]:
    def mend(fault: FaultProperty, call: str, wording: str | None = None) -> Intervention:
        return Intervention(mark, fault, f"it{call}", f"With `{call}` on it" if wording is None else wording)

    seen = [kind for record in trial.records.values() for kind in record.kinds]
    if not tensor.contiguous:
        yield mend(FaultProperty.LAYOUT, ".contiguous()")
    for device in sorted({"cpu", *(kind.device for kind in seen)} - {tensor.device}):
        yield mend(FaultProperty.DEVICE, f'.to("{device}")')
    if tensor.floating and tensor.requires_grad:
        yield mend(FaultProperty.GRADIENT, ".detach()")
    elif tensor.floating:  # as advice, this would only hide a break in the graph
        yield mend(FaultProperty.GRADIENT, ".detach().requires_grad_()", "If it does")
    others = {kind.dtype for kind in seen if kind.floating and tensor.floating}
    for dtype in sorted({"float32", "int64", *others} - {tensor.dtype}):
        yield mend(FaultProperty.DTYPE, f".to(torch.{dtype})")
    if tensor.floating:
        yield mend(FaultProperty.VALUES, ".nan_to_num().clamp(0, 1)", "With values from 0 to 1")
    elif tensor.dtype != "bool":
        yield from (
            mend(FaultProperty.VALUES, f".clamp({n}, {n})", f"With {n} in the place of each") for n in (0, 1)
        )
    if 1 in tensor.shape:
        yield mend(FaultProperty.SHAPE, ".squeeze()")
    yield mend(FaultProperty.SHAPE, ".unsqueeze(-1)")
    if len(tensor.shape) and len(tensor_operands(trial, trial.stack[-1])) == 1:
        yield mend(FaultProperty.SHAPE, ".sum()", None if last_name(trial.stack[-1]) == "backward" else "")


def _graph_option(trial: Trial, bench: Bench) -> Intervention | None:
    """For a call that would keep the graph if it were asked to."""
    program = trial.program
    for call in program.find(cst.Call):
        option = _KEEP_THE_GRAPH.get(program.scopes.path(call.func))
        if option and call in trial.records and option not in code_of(call).replace(" ", ""):
            code = f"lambda *args, **given: it(*args, **dict(given, {option}))"
            mend = Intervention(
                program.mark(call.func), FaultProperty.GRADIENT, code, f"With `{option}`", is_option=True
            )
            if gets_through(bench.once(mend.applied(program)), trial):
                return mend
    return None


def _fit(trial: Trial, given: dict[Expression, Tensor], bench: Bench) -> Intervention | None:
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
    mend = Intervention(trial.program.mark(node), FaultProperty.SHAPE, f"it{calls}", "")
    return mend if calls and bench.once(mend.applied(trial.program)).outcome.passed else None
