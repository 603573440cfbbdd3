"""Cures that change how a call is made, or drop a statement."""

import re
from collections.abc import Iterator

import libcst as cst

from ...knowledge import torch_errors
from ...knowledge.torch_api import GRAPH_OPTIONS, REDUCTIONS, WITH_A_GRADIENT
from ...model import Atom, Object, is_model_part
from ...syntax.calls import keywords, receiver
from ...syntax.tree import Node, code_of, dotted, last_name
from ..cures import (
    AllLayers,
    Assigned,
    Cure,
    Dropped,
    LeftOut,
    OneReplica,
    OneTurn,
    OutOfPlace,
    Renamed,
    WithOption,
)
from ..fault import FaultProperty, differences
from ..origins import shape_of
from ..steps import Step
from .case import Case


def layers_cut_off(case: Case) -> Iterator[Cure]:
    """Run the layers that a slice of a `Sequential` leaves out. Another size would only make up for them."""
    for pick in case.program.find(cst.Subscript) if case.fault is FaultProperty.SHAPE else ():
        whole, part = case.trial.value(pick.value), pick.slice[0].slice
        is_cut = isinstance(part, cst.Slice) and part.upper and isinstance(part.lower, cst.Integer | None)
        if is_cut and isinstance(whole, Object) and whole.cls.role == "sequential":
            yield AllLayers(case.site(pick), fault=case.fault)


def in_place(case: Case) -> Iterator[Cure]:
    """Make a new tensor where one is overwritten, the latest first."""
    trial, fault = case.trial, FaultProperty.GRADIENT
    if not re.search(torch_errors.IN_PLACE, case.message):
        return
    ran: dict[Node, int] = {
        node: record.time for node, record in trial.records.items() if isinstance(node, cst.Call)
    }
    for update in case.program.find(cst.AugAssign):  # no probe sees its target, or a literal
        ran[update] = trial.records[update.value].time if update.value in trial.records else 0
    for node in (trial.stack[-1], *sorted(ran, key=lambda node: -ran[node])):
        if isinstance(node, cst.AugAssign) and not isinstance(trial.value(node.value), Atom):
            yield OutOfPlace(case.site(node), fault=fault)
        elif isinstance(node, cst.Call) and "inplace" in keywords(node):
            yield WithOption(case.site(node), "inplace", False, fault=fault)
        elif isinstance(node, cst.Call) and re.fullmatch(r"[a-z]\w*_", last_name(node)):
            is_of_a_graph = (tensor := trial.tensor(receiver(node))) and tensor.requires_grad
            if is_of_a_graph and last_name(node) != "requires_grad_" and case.is_users(node):
                yield OutOfPlace(case.site(node), fault=fault)


def graph_options(case: Case) -> Iterator[Cure]:
    """Ask a call to keep the graph."""
    for call in case.program.find(cst.Call) if case.fault is FaultProperty.GRADIENT else ():
        name, value = GRAPH_OPTIONS.get(case.program.scopes.path(call.func), ("", False))
        if name and call in case.trial.records and dotted(keywords(call).get(name)) != repr(value):
            yield WithOption(case.site(call), name, value, fault=FaultProperty.GRADIENT)


def breaks_in_the_graph(case: Case) -> Iterator[Cure]:
    """Call a function that has a gradient in the place of its twin that has none."""
    if not re.search(torch_errors.NO_GRADIENT, case.message):
        return
    for step in case.steps:
        if isinstance(step.node, cst.Call) and (twin := WITH_A_GRADIENT.get(last_name(step.node))):
            yield Renamed(case.site(step.node), twin, fault=FaultProperty.GRADIENT)
    for call in case.program.find(cst.Call):
        if (
            case.program.scopes.path(call.func) == "torch.no_grad"
            and receiver(call)
            and call in case.trial.records
        ):
            yield Renamed(case.site(call), "enable_grad", fault=FaultProperty.GRADIENT)


def discarded_results(case: Case) -> Iterator[Cure]:
    """Keep the result of a method that was called as if it worked in place."""
    for statement in case.program.find(cst.Expr):
        call = statement.value
        if isinstance(call, cst.Call) and dotted(receiver(call)) and not last_name(call).endswith("_"):
            before, after = case.trial.tensor(receiver(call)), case.trial.tensor(call)
            if before and after:
                changed = differences(before, after) or [FaultProperty.VALUES]
                yield Assigned(
                    case.site(statement), fault=case.fault if case.fault in changed else changed[0]
                )


def autocast(case: Case) -> Iterator[Cure]:
    """Switch autocast off."""
    for call in case.program.find(cst.Call):
        if last_name(call) == "autocast" and call in case.trial.records:
            yield WithOption(case.site(call), "enabled", False, fault=case.fault)


def casts_of_models(case: Case) -> Iterator[Cure]:
    """Leave a model's weights in the dtype that they were made in."""
    for call in case.program.find(cst.Call):
        is_a_layer = isinstance(value := case.trial.value(call), Object) and value.cls.is_layer
        if is_a_layer and last_name(call) in ("half", "bfloat16") and receiver(call):
            yield LeftOut(case.site(call), is_argument=False, fault=FaultProperty.DTYPE)


def replicas(case: Case) -> Iterator[Cure]:
    """Run the model itself, in place of its copies on several GPUs."""
    for call in case.program.find(cst.Call):
        if last_name(call) == "DataParallel" and call in case.trial.records:
            yield OneReplica(case.site(call), is_argument=True, fault=case.fault)


def earlier_calls(case: Case) -> Iterator[Cure]:
    """Leave out an earlier call of the failing method, on an object that allows only one in a step."""
    failing = case.trial.stack[-1]
    if isinstance(failing, cst.Call) and isinstance(case.trial.value(receiver(failing)), Object):
        for statement in case.program.find(cst.Expr):
            call = statement.value
            if call is not failing and call in case.trial.records and call.deep_equals(failing):
                yield Dropped(case.site(statement), fault=case.fault)


def later_turns(case: Case) -> Iterator[Cure]:
    """End the failing loop after one turn."""
    for loop in reversed(case.program.find(cst.For)):
        record = case.trial.records.get(loop)
        if last_name(loop.iter) == "range" and record and record.most_turns > 1 and loop in case.trial.open:
            yield OneTurn(case.site(loop), fault=case.fault)


def later_steps(case: Case) -> Iterator[Cure]:
    """Those of `later_turns` that are outside the model, whose own loops go over layers."""
    for cure in later_turns(case):
        home = case.program.enclosing(cure.nodes(case.program)[0], cst.FunctionDef)
        owners = (case.trial.value(param.name) for param in (home.params.params[:1] if home else ()))
        if not (case.program.class_of(home) and any(map(is_model_part, owners))):
            yield cure


def effects(case: Case) -> Iterator[Cure]:
    """Leave out a statement that changes the model or its graph, the latest first."""
    trial = case.trial
    calls = [s.value for s in case.program.find(cst.Expr) if s.value in trial.records and s not in trial.open]
    for call in sorted(calls, key=lambda call: -trial.records[call].time):
        is_of_the_model = isinstance(call, cst.Call) and is_model_part(trial.value(receiver(call)))
        if is_of_the_model and last_name(call) != "backward" and case.fault is FaultProperty.GRADIENT:
            yield Dropped(case.site(case.program.parent[call]), fault=case.fault)


def lost_axes(case: Case) -> Iterator[Cure]:
    """Let a reduction keep its axes."""
    for step in case.steps if case.fault is FaultProperty.SHAPE else ():
        is_a_reduction = last_name(call := step.node) in REDUCTIONS and shape_of(step)
        if is_a_reduction and isinstance(call, cst.Call) and "keepdim" not in keywords(call):
            yield WithOption(case.site(call), "keepdim", True, fault=case.fault)


def flags(case: Case) -> Iterator[Cure]:
    """Turn round a flag of a call on the way."""
    return _flags(case, case.steps)


def shaping_flags(case: Case) -> Iterator[Cure]:
    """Those of `flags` that may decide a size that clashes."""
    return _flags(case, case.shapers)


def _flags(case: Case, steps: list[Step]) -> Iterator[Cure]:
    """One that the user's code only hands on is turned where it takes effect."""
    calls = [step.node for step in steps if isinstance(step.node, cst.Call)]
    of_libraries = [call for call in calls if case.program.scopes.path(call.func)]
    handed_on = {last_name(value) for call in of_libraries for value in keywords(call).values()}
    for call in calls:
        for name, flag in keywords(call).items():
            if name in handed_on and call not in of_libraries:
                continue
            value = case.trial.value(flag) or Atom({"True": True, "False": False}.get(code_of(flag)))
            if (
                isinstance(value, Atom)
                and type(value.value) is bool
                and name not in ("bias", "requires_grad")
            ):
                yield WithOption(case.site(call), name, not value.value, fault=case.fault)
