"""Find what matters: one change with which the repro runs to its end."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import libcst as cst

from ..model import Atom, Tensor, tensors
from ..privacy.numbers import is_near, two_digits
from ..syntax import build
from ..syntax.program import Mark, Program
from ..syntax.tree import Changes, Expression, Node, code_of, dotted, find, last_name, value_of
from ..synth.edge_values import without_edge_values
from ..synth.random_tensor import random_tensor
from ..synth.redactor import Redactor
from ..text.prose import one_line
from .cause import Cause, FaultProperty
from .invariants import graph_breaks
from .signature import numbers_in
from .trial import Bench, Trial

_MAX_RUNS = 16
_SLOW_SECONDS = 1


@dataclass(frozen=True)
class Control:
    program: Program
    fact: str  # what is so in the repro
    change: str  # what the control does about it
    node: Node  # where that arises


@dataclass(frozen=True)
class _Repro:
    trial: Trial
    cause: Cause
    redactor: Redactor

    @property
    def program(self) -> Program:
        return self.trial.program


def passing_control(trial: Trial, cause: Cause, redactor: Redactor, bench: Bench) -> Control | None:
    repro = _Repro(trial, cause, redactor)
    kinds = (
        _edge_values,
        _one_step,
        _out_of_place,
        _earlier_shapes,
        _single_precision,
        _mend,
        _default_dtype,
        _other_axes,
        _other_size,
    )
    limit = 2 if repro.trial.outcome.seconds > _SLOW_SECONDS else _MAX_RUNS
    controls = itertools.islice((control for kind in kinds for control in kind(repro)), limit)
    while batch := list(itertools.islice(controls, bench.jobs)):
        for control, outcome in zip(
            batch, bench.outcomes([bench.job(c.program.code) for c in batch]), strict=True
        ):
            if outcome.passed:
                return control
    return None


def _edge_values(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    plants = [statement for statement in program.statements if program.mark(statement).planted]
    scaled = [node for node in program.parent if program.mark(node).unscaled]
    if plants:
        fact = " and ".join(f"{_quoted(plant)} ({program.mark(plant).note})" for plant in plants[:2])
        yield Control(program.edit(dict.fromkeys(plants)), fact, "Without that", plants[0])
    if scaled:
        fact = f"The scale of {_name(program, scaled[0])}, as in the real data"
        yield Control(without_edge_values(program), fact, "With plain random values", scaled[0])


def _one_step(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    for loop in program.find(cst.For):
        record = repro.trial.records.get(loop)
        if last_name(loop.iter) == "range" and record and record.most_turns > 1:
            once = program.edit({loop.iter: build.expression("[*it][:1]", it=loop.iter)})
            yield Control(once, "What one turn of the loop leaves for the next", "With one turn", loop)


def _out_of_place(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    for node in program.parent if re.search(r"\bin-?place", repro.cause.message, re.I) else ():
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
            yield Control(program.edit({node: change}), fact, "Out of place", node)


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
        others = ", and the other inputs to match" * (len(earlier) > 1)
        yield Control(program.edit(changes), fact, f"With the earlier {before.shape}{others}", node)


def _mend(repro: _Repro) -> Iterator[Control]:
    mend, cause = repro.cause.mend, repro.cause
    if not (mend and mend.wording):
        return
    for node in mend.nodes(repro.program)[:1]:
        control = mend.applied(repro.program)
        if mend.is_option:
            yield Control(control, f"{_quoted(node)} leaves the graph", mend.wording, node)
        elif tensor := repro.trial.tensor(node):
            fact = _property(cause.fault, tensor)
            if cause.fault is FaultProperty.VALUES:
                yield Control(
                    control, f"{_quoted(node)} {fact}{_real_range(repro, node)}", mend.wording, node
                )
            else:
                yield Control(control, f"{_quoted(node)} {fact}", mend.wording, _first(repro, fact) or node)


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
        single = program.edit({node: build.expression("it.float()", it=node)})
        yield Control(single, f"{_name(program, node)} is float64", "With `.float()` on it", node)


def _default_dtype(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    for node in _doubles(program)[:1]:
        control = program.with_first([build.statement("torch.set_default_dtype(torch.float64)")])
        yield Control(control, f"{_name(program, node)} is float64", "With float64 layers", node)


def _doubles(program: Program) -> list[Expression]:
    return [node for node, tensor in _inputs(program).items() if tensor.dtype == "float64"]


def _other_axes(repro: _Repro) -> Iterator[Control]:
    program = repro.program
    for node, tensor in _inputs(program).items() if repro.cause.fault is FaultProperty.SHAPE else ():
        for code in (".movedim(-1, 1)", ".unsqueeze(1)") if len(tensor.shape) > 2 else ():
            control = program.edit({node: build.expression(f"it{code}", it=node)})
            fact = f"{_name(program, node)} has shape {tensor.shape}"
            yield Control(control, fact, f"With `{code}` on it", node)


def _other_size(repro: _Repro) -> Iterator[Control]:
    """Of two sizes that the error quotes, the code spells out one."""
    program, quoted = repro.program, numbers_in(repro.cause.message)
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
                control = program.edit({node: cst.Integer(str(other))})
                fact = f"The size {_quoted(node)} in {_quoted(_holder(program, node))}"
                yield Control(control, fact, f"With {other} there", node)


def _holder(program: Program, node: Node) -> Node:
    statement = program.statement_of(node)
    is_simple = isinstance(statement, cst.BaseSmallStatement)
    return program.enclosing(node, cst.Call) or (statement if is_simple else program.parent[node])


def _inputs(program: Program) -> dict[Expression, Tensor]:
    expressions = (node for node in program.parent if isinstance(node, Expression))
    return {node: tensor for node in expressions if (tensor := program.mark(node).stands_for)}


def _name(program: Program, node: Node) -> str:
    targets = getattr(program.statement_of(node), "targets", ())
    return f"`{dotted(targets[0].target)}`" if targets else "an input"


def _quoted(node: Node) -> str:
    code = code_of(node).replace("`", "").rstrip(", ")
    for argument in find(node, cst.Arg):
        code = (
            code.replace(f"{dotted(argument.keyword)} = ", f"{dotted(argument.keyword)}=")
            if argument.keyword
            else code
        )
    return f"`{one_line(code, 70)}`"
