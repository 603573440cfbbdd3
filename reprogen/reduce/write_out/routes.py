"""Choose which steps of a trace are written out."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field, replace

import libcst as cst

from ...model import Definition, Tensor
from ...oracle.cause import Cause
from ...oracle.fault import FaultProperty
from ...oracle.origins import is_finite
from ...oracle.path import held_by, steps_of
from ...oracle.trace import Step, Trace
from ...syntax.calls import receiver
from ...syntax.tree import last_name


@dataclass(frozen=True)
class Route:
    """One way from the cause to the failure."""

    start: Step  # at the cause
    end: Step  # the failing call, or the backward pass that it is part of
    kept: Set[Step]  # written as the user wrote them
    shortcuts: Mapping[Step, Step] = field(default_factory=dict)  # earlier tensors in the place of later ones
    loss: Step | None = None  # the backward pass starts from this tensor's sum


def routes(trace: Trace, cause: Cause) -> Iterator[Route]:
    """From the last time that the cause ran, and then from every time; each with shortcuts first."""
    end = next((step for step in trace.stack if last_name(step.node) in ("backward", "grad")), trace.failing)
    each = [steps for cure in cause.cures if (steps := _forward(steps_of(cure, trace), trace, end))]
    every = tuple(step for steps in each for step in steps)
    choices = [tuple({step.node: step for step in every}.values()), every]
    for starts in dict.fromkeys(choices) if each else ():
        roots = {*held_by(cause, trace), *(step for start in starts for step in _around(start, trace, cause))}
        roots |= {
            step
            for step in trace.slice
            if any(site.holds(trace.program, step.node) for site in cause.anchors)
        }
        route = Route(starts[0], end, trace.ahead(roots) | {end})
        if last_name(end.node) == "backward" and cause.fault is not FaultProperty.VALUES:
            later = sorted(route.kept, key=lambda step: step.time)
            later = [step for step in later if step.time >= max(start.time for start in starts)]
            graph = [step for step in later if isinstance(step.value, Tensor) and step.value.computed]
            yield from (replace(route, loss=step) for step in graph[:3])
        if shortcuts := _shortcuts(trace, starts, end):
            yield replace(route, shortcuts=shortcuts)
        yield route


def _forward(steps: list[Step], trace: Trace, end: Step) -> list[Step]:
    """For the steps of a custom function's `backward`, the calls of that function."""
    cls = trace.program.enclosing(steps[0].node, cst.ClassDef) if steps else None
    if not cls or last_name(getattr(trace.events.function(steps[0].frame), "name", None)) != "backward":
        return steps
    calls = (step for step in trace.behind(end) if isinstance(step.node, cst.Call))
    owners = {step: trace.at(holder, step).value for step in calls if (holder := receiver(step.node))}  # type: ignore[arg-type]
    applied = (
        step
        for step, owner in owners.items()
        if isinstance(owner, Definition) and owner.name == cls.name.value
    )
    return sorted(applied, key=lambda step: step.time)


def _around(start: Step, trace: Trace, cause: Cause) -> list[Step]:
    """With the calls inside its expression and, in a graph, those that may have saved what it changes."""
    found = [start]
    for step in found:
        inside = (part for part in trace.parts(step) if trace.source(part) is part and part not in found)
        found += [
            part for part in inside if isinstance(part.value, Tensor | Definition) and trace.inputs(part)
        ]
    return [*found, *trace.inputs(start)] if cause.fault is FaultProperty.GRADIENT else found


def _shortcuts(trace: Trace, starts: tuple[Step, ...], end: Step) -> dict[Step, Step]:
    """A tensor gives way to the first one like it. The failing call's operands keep their own lines."""
    behind_all = set.intersection(*(trace.ahead({start}) for start in starts))
    first: dict[object, Step] = {}
    found = {}
    for step in sorted(behind_all - set(trace.inputs(end)), key=lambda step: step.time):
        if isinstance(step.value, Tensor):
            kind = step.value.shape, step.value.dtype, step.value.device, is_finite(trace, step)
            if first.setdefault(kind, step) is not step:
                found[step] = first[kind]
    return found
