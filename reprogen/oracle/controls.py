"""Find what matters: one change with which the repro runs to its end."""

import itertools
import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import libcst as cst

from ..knowledge import torch_errors
from ..model import Atom, Tensor, tensors
from ..privacy.numbers import is_near, two_digits
from ..syntax import build
from ..syntax.names import own_name
from ..syntax.program import Mark, Program
from ..syntax.tree import Changes, Expression, Node, code_of, dotted, find, last_name, value_of
from ..synth.edge_values import plain_values
from ..synth.random_tensor import random_tensor
from ..synth.redactor import Redactor
from ..text.prose import one_line
from .fault import FaultProperty
from .intervention import Intervention
from .invariants import graph_breaks
from .kinds.compiler import CompilerFailure
from .messages import numbers_in
from .reproduction import Reproduction

_MAX_RUNS = 16
_SLOW_SECONDS = 1


@dataclass(frozen=True)
class Control:
    """An intervention, with the fact about the repro that it does away with."""

    fact: str
    node: Node  # where that arises
    intervention: Intervention


@dataclass(frozen=True)
class _Repro(Reproduction):
    redactor: Redactor


def passing_control(found: Reproduction, redactor: Redactor, deadline: float = math.inf) -> Control | None:
    """The first control with which the repro runs to its end, if one is found before the deadline."""
    if isinstance(found.oracle.kind, CompilerFailure):  # each of its trials has run eagerly too
        return Control("Compiling", found.trial.stack[-1], Intervention("Run eagerly", is_eager=True))
    repro = _Repro(found.trial, found.cause, found.oracle, redactor)
    kinds = (
        _edge_values,
        _one_step,
        _out_of_place,
        _earlier_shapes,
        _single_precision,
        _cure,
        _default_dtype,
        _other_axes,
        _other_size,
    )
    limit = 2 if repro.trial.outcome.seconds > _SLOW_SECONDS else _MAX_RUNS
    controls = itertools.islice((control for kind in kinds for control in kind(repro)), limit)
    while time.monotonic() < deadline and (
        batch := list(itertools.islice(controls, repro.oracle.runner.jobs))
    ):
        runs = repro.oracle.intervene(repro.program, [control.intervention for control in batch])
        for control, run in zip(batch, runs, strict=True):
            if run.outcome.passed:
                return control
    return None


def _edge_values(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    plants = [statement for statement in program.statements if program.mark(statement).planted]
    scaled = [node for node in program.parent if program.mark(node).unscaled]
    if plants:
        fact = " and ".join(f"{_quoted(plant)} ({program.mark(plant).note})" for plant in plants[:2])
        yield Control(fact, plants[0], Intervention("Without that", dict.fromkeys(plants)))
    if scaled:
        fact = f"The scale of {_name(program, scaled[0])}, as in the real data"
        yield Control(fact, scaled[0], Intervention("With plain random values", plain_values(program)))


def _one_step(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    for loop in program.find(cst.For):
        record = repro.trial.records.get(loop)
        if last_name(loop.iter) == "range" and record and record.most_turns > 1:
            once = Intervention("With one turn", {loop.iter: build.expression("[*it][:1]", it=loop.iter)})
            yield Control("What one turn of the loop leaves for the next", loop, once)


def _out_of_place(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    for node in program.parent if re.search(torch_errors.IN_PLACE, repro.cause.message) else ():
        change: Node | None = None
        match node:
            case cst.AugAssign(target, _, value):
                sign = code_of(node.operator).strip().removesuffix("=")
                change = build.statement(f"a = b {sign} c", a=target, b=program.copy(target), c=value)
            case cst.Arg(keyword=cst.Name("inplace")):
                change = node.with_changes(value=cst.Name("False"))
            case cst.Call(cst.Attribute(attr=cst.Name(name)) as method) if (
                name.endswith("_") and name[0] != "_"
            ):
                change = node.with_changes(func=method.with_changes(attr=cst.Name(name[:-1])))
        if change:
            fact = f"{_quoted(node)} works in place"
            yield Control(fact, node, Intervention("Out of place", {node: change}))


def _earlier_shapes(repro: _Repro) -> Iterator[Control]:
    program, earlier = repro.program, {}
    for node, tensor in _inputs(program).items():
        record = (program.mark(node).origin or Mark()).record
        pairs = zip(tensors(record.value), tensors(record.earlier), strict=False) if record else ()
        before = next((old for new, old in pairs if new == tensor and old.shape != new.shape), None)
        if before:
            earlier[node] = replace(tensor, shape=before.shape, stride=None)
    for node, before in list(earlier.items())[:1]:
        changes: Changes = {n: build.expression(random_tensor(t, repro.redactor)) for n, t in earlier.items()}
        fact = f"{_name(program, node)} has shape {_inputs(program)[node].shape}"
        others = ", and the other inputs to match" if len(earlier) > 1 else ""
        yield Control(fact, node, Intervention(f"With the earlier {before.shape}{others}", changes))


def _cure(repro: _Repro) -> Iterator[Control]:
    cure, cause = repro.cause.cure, repro.cause
    if not (cure and cure.wording):
        return
    for node in cure.nodes(repro.program)[:1]:
        if cure.is_option:
            yield Control(f"{_quoted(node)} leaves the graph", node, cure)
        elif tensor := repro.trial.tensor(node):
            fact = _property(cause.fault, tensor)
            if cause.fault is FaultProperty.VALUES:
                yield Control(f"{_quoted(node)} {fact}{_real_range(repro, node)}", node, cure)
            else:
                yield Control(f"{_quoted(node)} {fact}", _first(repro, fact) or node, cure)


def _first(repro: _Repro, fact: str) -> Node | None:
    """Where a tensor first has the property."""
    breaks = graph_breaks(repro.trial) if repro.cause.lacks_gradient else []
    seen = sorted(repro.trial.records, key=lambda node: repro.trial.records[node].time)
    alike = (n for n in seen if (t := repro.trial.tensor(n)) and _property(repro.cause.fault, t) == fact)
    return next(itertools.chain(breaks, alike), None)


def _real_range(repro: _Repro, node: Node) -> str:
    real = repro.program.recorded(node)
    facts = real.statistics if isinstance(real, Tensor) else None
    if not (facts and facts.whole):
        return ""
    # A long extreme may be an id, and stays exact only beside a number that the repro has anyway.
    shown, real_ends = (
        set(map(value_of, repro.program.find(cst.Integer))),
        (int(facts.low), int(facts.high)),
    )
    ends = [n if abs(n) < 1000 or is_near(n, shown) else f"about {int(two_digits(n))}" for n in real_ends]
    if ends[0] == ends[1]:
        return f" (the real ones are all {ends[0]})"
    return f" (the real ones run from {ends[0]} to {ends[1]})"


def _property(fault: FaultProperty, tensor: Tensor) -> str:
    return {
        FaultProperty.LAYOUT: "is contiguous" if tensor.contiguous else "is not contiguous",
        FaultProperty.DEVICE: f"is on {tensor.device}",
        FaultProperty.GRADIENT: "requires grad" if tensor.requires_grad else "does not require grad",
        FaultProperty.DTYPE: f"is {tensor.dtype}",
        FaultProperty.VALUES: "has values that the call cannot take",
    }.get(fault, f"has shape {tensor.shape}")


def _single_precision(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    for node in _doubles(program) if repro.cause.fault is FaultProperty.DTYPE else ():
        single = Intervention("With `.float()` on it", {node: build.expression("it.float()", it=node)})
        yield Control(f"{_name(program, node)} is float64", node, single)


def _default_dtype(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    for node in _doubles(program)[:1]:
        double = Intervention("With float64 layers", first=("torch.set_default_dtype(torch.float64)",))
        yield Control(f"{_name(program, node)} is float64", node, double)


def _doubles(program: Program) -> list[Expression]:
    return [node for node, tensor in _inputs(program).items() if tensor.dtype == "float64"]


def _other_axes(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    for node, tensor in _inputs(program).items() if repro.cause.fault is FaultProperty.SHAPE else ():
        for code in (".movedim(-1, 1)", ".unsqueeze(1)") if len(tensor.shape) > 2 else ():
            moved = Intervention(f"With `{code}` on it", {node: build.expression(f"it{code}", it=node)})
            fact = f"{_name(program, node)} has shape {tensor.shape}"
            yield Control(fact, node, moved)


def _other_size(repro: _Repro) -> Iterator[Control]:
    """Of two sizes that the error quotes, the code spells out one."""
    program, quoted = repro.program, set(numbers_in(repro.cause.message))
    for node in reversed(repro.trial.expressions):
        is_spelt_out = isinstance(node, cst.Integer | cst.BinaryOperation)
        size = value_of(node) if isinstance(node, cst.Integer) else repro.trial.value(node)
        number = size.value if isinstance(size, Atom) else size
        if (
            is_spelt_out
            and not isinstance(program.parent[node], cst.BinaryOperation)
            and repro.cause.shows(number)
        ):
            for other in sorted(quoted - {number, 0, 1}, reverse=True)[:3]:
                fact = f"The size {_quoted(node)} in {_quoted(_holder(program, node))}"
                yield Control(
                    fact, node, Intervention(f"With {other} there", {node: cst.Integer(str(other))})
                )


def _holder(program: Program, node: Node) -> Node:
    statement = program.statement_of(node)
    is_simple = isinstance(statement, cst.BaseSmallStatement)
    return program.enclosing(node, cst.Call) or (statement if is_simple else program.parent[node])


def _inputs(program: Program) -> dict[Expression, Tensor]:
    expressions = (node for node in program.parent if isinstance(node, Expression))
    return {node: tensor for node in expressions if (tensor := program.mark(node).stands_for)}


def _name(program: Program, node: Node) -> str:
    targets = getattr(program.statement_of(node), "targets", ())
    return f"`{own_name(dotted(targets[0].target))}`" if targets else "an input"


def _quoted(node: Node) -> str:
    code = own_name(code_of(node)).replace("`", "").rstrip(", ")
    for argument in find(node, cst.Arg):
        code = (
            code.replace(f"{dotted(argument.keyword)} = ", f"{dotted(argument.keyword)}=")
            if argument.keyword
            else code
        )
    return f"`{one_line(code, 70)}`"
