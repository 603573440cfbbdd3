"""Delete statements."""

import difflib
import re
from collections.abc import Iterator, Sequence

import libcst as cst

from ...model import Tensor
from ...oracle.cause import FaultProperty
from ...syntax.prune import unused
from ...syntax.tree import Import, Node, Proposal, Statement, dotted, find, last_name, statements, walk
from ..subject import Subject


def delete_statements(subject: Subject) -> Iterator[Proposal]:
    """All that seems idle at once; then runs of statements in each block, halving their length."""
    program = subject.program
    never_ran = [function for function in program.find(cst.FunctionDef) if not subject.ran(function.body)]
    effects: list[Statement] = [s for s in program.find(cst.Expr) if not _initialises(s)]
    for group in ([*never_ran, *unused(program), *effects], [*never_ran, *unused(program)], never_ran):
        yield dict.fromkeys(s for s in group if _may_go(subject, s))
    for block in (program.tree, *reversed(program.find(cst.IndentedBlock))):
        free = [s for s in statements(block) if _may_go(subject, s) and not isinstance(s, Import)]
        for run in runs(free):
            if not _leaves_names_undefined(subject, run):
                yield dict.fromkeys(run)


def delete_single_statements(subject: Subject) -> Iterator[Proposal]:
    for statement in reversed(subject.program.statements):
        if _may_go(subject, statement) and not _leaves_names_undefined(subject, [statement]):
            yield {statement: None}


def drop_ornaments(subject: Subject) -> Iterator[Proposal]:
    """Decorators, annotations, empty bases, and the arguments of `super`."""
    program = subject.program
    for decorator in program.find(cst.Decorator):
        if last_name(decorator.decorator) not in ("staticmethod", "classmethod", "property"):
            yield {decorator: None}
    yield {
        note: None for note in program.find(cst.Annotation) if type(program.parent[note]) is not cst.AnnAssign
    }
    supers = [call for call in program.find(cst.Call) if program.scopes.path(call.func) == "builtins.super"]
    yield {argument: None for call in supers for argument in call.args}
    bases = [base for cls in program.find(cst.ClassDef) for base in cls.bases]
    yield {base: None for base in bases if program.scopes.path(base.value) in ("builtins.object", "abc.ABC")}
    empty = {cls.name.value: cls for cls in program.find(cst.ClassDef) if not statements(cls.body)}
    for base in bases:
        if cls := empty.get(dotted(base.value)):
            yield {base: [program.copy(inherited) for inherited in cls.bases]}
    for cls in empty.values():
        if len(cls.bases) == 1 and subject.definition(subject.value(cls.bases[0].value)):
            yield {read: program.copy(cls.bases[0].value) for read in program.scopes.variable[cls.name].reads}


def runs(items: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """Slices from the end backwards: the whole, then halves, and so on down to single items."""
    length = len(items)
    while length:
        for end in range(len(items), 0, -length):
            yield items[max(0, end - length) : end]
        length = (length + 1) // 2 if length > 1 else 0


def _initialises(statement: cst.Expr) -> bool:
    return last_name(statement.value) in ("__init__", "register_buffer")


def _may_go(subject: Subject, statement: Statement) -> bool:
    if statement in subject.open or (isinstance(statement, cst.Return) and statement.value):
        return False
    if (
        isinstance(statement, cst.Expr)
        and _initialises(statement)
        and last_name(statement.value) == "__init__"
    ):
        return False
    is_definition = isinstance(statement, cst.FunctionDef | cst.ClassDef)
    inner = (
        [statement] if is_definition else [node for node in walk(statement) if isinstance(node, Statement)]
    )
    return not any(
        _protects(subject, s) or _is_discarded_mend(subject, s) or _is_near_miss(subject, s) for s in inner
    )


def _protects(subject: Subject, statement: Statement) -> bool:
    """Without `zero_grad` or `eval`, the same error could come from a bug that the user does not have."""
    name = last_name(statement.value) if isinstance(statement, cst.Expr) else ""
    if name == "zero_grad":
        return subject.cause.fault is FaultProperty.VALUES and ".step(" in subject.program.code
    return name == "eval" and bool(re.search(r"(Batch|Instance)Norm", subject.program.code))


def _is_discarded_mend(subject: Subject, statement: Statement) -> bool:
    """`x.to(device)` as a statement does nothing, and is the very bug if `x` goes on to fail."""
    match statement:
        case cst.Expr(cst.Call(cst.Attribute(cst.Name() as receiver, cst.Name(name))) as call):
            before, after = subject.tensor(receiver), subject.tensor(call)
            variable = subject.program.scopes.variable.get(receiver)
        case _:
            return False
    if not (before and after and variable) or name.endswith("_") or len(variable.reads) < 2:
        return False

    def essence(tensor: Tensor) -> object:
        properties = {
            FaultProperty.DEVICE: tensor.device,
            FaultProperty.DTYPE: tensor.dtype,
            FaultProperty.LAYOUT: tensor.contiguous,
            FaultProperty.GRADIENT: tensor.requires_grad,
            FaultProperty.VALUES: id(tensor),
        }
        return properties.get(subject.cause.fault, tensor.shape)

    return essence(before) != essence(after)


def _is_near_miss(subject: Subject, statement: Statement) -> bool:
    """It defines a name that is all but the one that the error misses, such as `foward`."""
    if not re.search(r"missing|no attribute|not defined", subject.cause.message):
        return False
    targets = (
        [t.target for t in find(statement, cst.AssignTarget)] if isinstance(statement, cst.Assign) else []
    )
    defined = [last_name(node) for node in (*targets, getattr(statement, "name", None))]
    missed = re.findall(r"['\"](\w+)['\"]", subject.cause.message)[-1:]
    return any(name not in missed and difflib.get_close_matches(name, missed, cutoff=0.8) for name in defined)


def _leaves_names_undefined(subject: Subject, run: Sequence[Node]) -> bool:
    going = {node for statement in run for node in walk(statement)}
    variables = {variable for node in going if (variable := subject.program.scopes.variable.get(node))}
    return any(going.issuperset(v.writes) and not going.issuperset(v.reads) for v in variables)
