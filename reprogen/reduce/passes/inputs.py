"""Put random tensors in the place of computations that the cause does not lie in."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

import libcst as cst

from ...model import VALUES_FILE, Atom, Object, Statistics, Tensor
from ...oracle.cause import tensor_operands
from ...oracle.fault import FaultProperty
from ...syntax import build
from ...syntax.names import renamed
from ...syntax.program import Mark
from ...syntax.tree import Changes, Expression, Node, Proposal, Statement, code_of, last_name, walk
from ...synth.random_tensor import random_tensor
from ..subject import Subject

_UNIT_RANGE = Statistics(low=0, high=1, mean=0.5, std=0.3)


def randomise_innocent_operands(subject: Subject) -> Iterator[Proposal]:
    """Randomise the operands that are cleared by a cure of another one."""
    given = tensor_operands(subject.trial, subject.failing)
    innocent = [
        n for n in given if subject.program.mark(n) in subject.cause.innocent and not given[n].parameter
    ]
    for group in (innocent, *([node] for node in innocent)):
        for statistics in (None, _UNIT_RANGE):
            yield _randomised(subject, {node: replace(given[node], statistics=statistics) for node in group})


def randomise_upstream(subject: Subject) -> Iterator[Proposal]:
    """Randomise the latest tensor that does not yet have the faulty property."""
    records = subject.trial.records
    calls = [
        node for node in subject.expressions if isinstance(node, cst.Call | cst.Name) and node in records
    ]
    for node in sorted(calls, key=lambda node: -records[node].time):
        tensor = subject.tensor(node)
        if tensor is None or not tensor.floating or tensor.parameter or len(records[node].kinds) > 1:
            continue
        is_argument = isinstance(subject.program.parent[node], cst.Arg)
        is_result = isinstance(node, cst.Call) and not isinstance(subject.program.parent[node], cst.Expr)
        if (is_result or is_argument) and _is_blameless(subject, node, tensor):
            if not subject.cause.lacks_gradient:
                yield _randomised(subject, {node: tensor})
            if subject.cause.is_wiring and tensor.requires_grad:
                yield _randomised(subject, {node: tensor}, requires_grad=True)


def randomise_nearest(subject: Subject) -> Iterator[Proposal]:
    """The first of `randomise_upstream`, which frees the most."""
    yield from itertools.islice(randomise_upstream(subject), 1)


def lift_inputs(subject: Subject) -> Iterator[Proposal]:
    """Make a random tensor that a function creates for itself its argument."""
    program = subject.program
    for statement in program.find(cst.Assign):
        target, function = statement.targets[0].target, program.enclosing(statement, cst.FunctionDef)
        sites = (
            subject.calls.get(function, []) if function and not function.name.value.startswith("__") else []
        )
        if not (
            len(sites) == 1 and isinstance(target, cst.Name) and program.mark(statement.value).stands_for
        ):
            continue
        site, variable = sites[0], program.scopes.variable[target]
        given, params = site.arguments(), site.function.params
        if given is None or params.posonly_params:
            continue
        plants = [s for s in map(program.statement_of, variable.reads) if program.mark(s).planted]
        name, caller = subject.names.new(target.value), program.statement_of(site.call)
        moved = [program.edit_node(s, renamed(program, variable, name)) for s in (statement, *plants)]
        changes: Changes = dict.fromkeys([statement, *plants])
        changes[caller] = [*moved, caller]
        if param := next((param for param in given if param.name.value == target.value), None):
            changes[given[param].value] = program.marks.put(cst.Name(name), Mark())
        else:
            first, rest = params.params[: site.implicit], params.params[site.implicit :]
            changes[params] = params.with_changes(params=[*first, cst.Param(cst.Name(target.value)), *rest])
            changes[site.call] = site.call.with_changes(args=[cst.Arg(cst.Name(name)), *site.call.args])
        yield changes


def fold_sizes(subject: Subject) -> Iterator[Proposal]:
    """Replace a tensor that is only ever asked for its size by the number."""
    program = subject.program
    for statement in program.find(cst.Assign):
        variable = program.scopes.variable.get(statement.targets[0].target)
        is_input = program.mark(statement.value).stands_for is not None
        if (
            variable
            and subject.tensor(statement.value)
            and (is_input or subject.cause.fault is not FaultProperty.SHAPE)
        ):
            changes: Changes = {}
            for read in variable.reads:
                for outer in itertools.islice(program.ancestors(read), 3):
                    value = subject.value(outer)
                    is_size = {"len", "shape", "size"} & set(map(last_name, walk(outer)))
                    if (
                        is_size
                        and isinstance(value, Atom)
                        and type(value.value) is int
                        and subject.is_constant(outer)
                    ):
                        changes[outer] = program.marks.put(
                            cst.Integer(str(abs(value.value))), Mark(derived=True)
                        )
                        break
            if len(changes) == len(variable.reads):
                yield changes


def simplify_inputs(subject: Subject) -> Iterator[Proposal]:
    """Make random tensors contiguous and unscaled."""
    for node in subject.program.parent:
        if (tensor := subject.program.mark(node).stands_for) and not re.search(VALUES_FILE, code_of(node)):
            facts = tensor.statistics and replace(tensor.statistics, descending=False)
            contiguous = replace(tensor, stride=None)
            if "enforce_sorted=False" in subject.program.code.replace(" ", ""):
                contiguous = replace(contiguous, statistics=facts)
            for plainer, with_edge_values in ((contiguous, False), (contiguous, True), (tensor, False)):
                # The plain range of whole numbers may hold the very extreme that is planted.
                if not tensor.parameter and (
                    with_edge_values or tensor.floating or not _has_a_plant(subject, node)
                ):
                    code, mark = (
                        random_tensor(plainer, subject.redactor, with_edge_values=with_edge_values),
                        subject.program.mark(node),
                    )
                    mark = replace(mark, unscaled=mark.unscaled if " * " in code else "")
                    yield {node: subject.program.marks.put(build.expression(code), mark)}


def _has_a_plant(subject: Subject, node: Node) -> bool:
    program = subject.program
    targets = [target.target for target in getattr(program.statement_of(node), "targets", ())]
    reads = (read for name in targets if (v := program.scopes.variable.get(name)) for read in v.reads)
    return any(program.mark(program.statement_of(read)).planted for read in reads)


def randomise_real_values(subject: Subject) -> Iterator[Proposal]:
    """Replace each tensor that is loaded from real data by a random one."""
    program = subject.program
    for node in program.parent:
        mark = program.mark(node)
        if mark.stands_for and re.search(VALUES_FILE, code_of(node)):
            for with_edge_values in (False, True):
                code = random_tensor(mark.stands_for, subject.redactor, with_edge_values=with_edge_values)
                note = mark.note.removeprefix("real data, ")
                yield {node: program.marks.put(build.expression(code), replace(mark, note=note))}


def _is_blameless(subject: Subject, node: Expression, tensor: Tensor) -> bool:
    cause = subject.cause
    if node in tensor_operands(subject.trial, subject.failing) or not tensor.shape:
        return False
    consumer = subject.program.parent[subject.program.parent[node]]
    callee = subject.value(consumer.func) if isinstance(consumer, cst.Call) else None
    feeds_a_layer = isinstance(callee, Object) and callee.cls.is_layer and consumer not in subject.open
    match cause.fault:
        case FaultProperty.LAYOUT:
            return tensor.contiguous
        case FaultProperty.DEVICE:  # only where there is no second device to clash with
            return {kind.device for record in subject.trial.records.values() for kind in record.kinds} == {
                "cpu"
            }
        case FaultProperty.DTYPE:
            faulty = {culprit.dtype for culprit in cause.culprits}
            return bool(faulty) and tensor.dtype == "float32" and "float32" not in faulty
        case FaultProperty.VALUES:
            return cause.planted
        case FaultProperty.GRADIENT:
            return cause.is_wiring or (feeds_a_layer and bool(cause.culprits))
        case FaultProperty.SHAPE:
            return (
                feeds_a_layer
                and isinstance(callee, Object)
                and _hides_earlier_shapes(subject, callee, tensor)
            )
    return feeds_a_layer


def _hides_earlier_shapes(subject: Subject, layer: Object, tensor: Tensor) -> bool:
    """A `Linear` that ran has accepted its last dimension; the others must have come with the data."""
    inputs = [t for node in subject.program.parent if (t := subject.program.mark(node).stands_for)]
    leading = tensor.shape[:-1]
    with_the_data = any(given.shape[: len(leading)] == leading for given in inputs)
    return layer.cls.name == "Linear" and with_the_data and not subject.cause.shows(tensor.shape[-1])


def _randomised(subject: Subject, likes: dict[Expression, Tensor], *, requires_grad: bool = False) -> Changes:
    """The expressions are all in one statement."""
    program = subject.program
    changes: Changes = {}
    prelude: list[Statement] = []
    for node, like in likes.items():
        tensor = replace(like, stride=None, requires_grad=requires_grad, computed=False)
        value, mark = build.expression(random_tensor(tensor, subject.redactor)), program.mark(node)
        place = program.marks.place(mark)
        program.marks[value] = Mark(
            stands_for=tensor,
            note=place and f"as computed at {place}",
            origin=mark.origin or mark,
            computed=True,
        )
        statement = program.statement_of(node)
        if isinstance(statement, cst.Assign) and statement.value is node:
            changes[node] = value
        else:
            name = subject.names.new(node.value if isinstance(node, cst.Name) else _name_for(subject, node))
            prelude.append(build.assignment(name, value, program.marks.carry))
            changes |= {node: cst.Name(name), statement: [*prelude, statement]}
    return changes


def _name_for(subject: Subject, node: Expression) -> str:
    return "output" if node in tensor_operands(subject.trial, subject.failing) else "features"
