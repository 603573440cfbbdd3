"""Write constants where they are used. A size that the error quotes keeps its name."""

from collections.abc import Iterator

import libcst as cst

from ...model import Atom, Constant, Container, Definition, Object, leaves, tensors
from ...syntax.prune import is_target
from ...syntax.tree import Changes, Expression, Node, Proposal, code_of, dotted, find, operands, walk
from ..subject import Subject
from .arguments import without_parameters

_LITERAL = (
    cst.BaseNumber,
    cst.SimpleString,
    cst.UnaryOperation,
    cst.BinaryOperation,
    cst.Tuple,
    cst.List,
    cst.Dict,
)
_PURE_CALLS = frozenset(
    {"len", "int", "float", "max", "min", "sum", "round", "abs", "list", "tuple", "bool", "str"}
)


def propagate_constants(subject: Subject) -> Iterator[Proposal]:
    """Write literals where they are read: all at once, then a variable or parameter at a time."""
    each = [
        changes
        for changes in (*_variables(subject), *_attributes(subject))
        if not _nests_quotes(subject, changes)
    ]
    yield {node: change for changes in each for node, change in changes.items()}
    yield from each
    yield from _parameters(subject)


def evaluate_literals(subject: Subject) -> Iterator[Proposal]:
    """Replace `len([...])` or `5 // 2` by its value. `32 * 8 * 8` stays if the error quotes that."""
    everything: Changes = {}
    for node in subject.expressions:
        value = subject.value(node)
        if not (isinstance(value, Atom | Container) and operands(node) and _is_closed(subject, node)):
            continue
        outer = subject.program.parent[node]
        if node in subject.trial.checks or (
            isinstance(node, cst.BinaryOperation) and isinstance(value, Container)
        ):
            continue
        if isinstance(outer, cst.BinaryOperation) and _is_closed(subject, outer):
            continue
        if isinstance(node, cst.UnaryOperation | cst.List | cst.Dict) or _is_telling_arithmetic(
            subject, node
        ):
            continue
        is_plain = all(isinstance(leaf, Atom) for leaf in leaves(value))
        if is_plain and (literal := subject.synthesiser().expression(value, "")):
            everything[node] = subject.program.marks.put(literal, subject.program.mark(node))
    yield everything
    yield from ({node: literal} for node, literal in everything.items())


def fold_calls(subject: Subject) -> Iterator[Proposal]:
    """Replace a call of the program's own function by the settings, or the class, that it always gave.

    Not if the function sees a tensor, or works out a size that the error quotes.
    """
    callees = {site.call: function for function, sites in subject.calls.items() for site in sites}
    for function, sites in subject.calls.items():
        for call in (site.call for site in sites if subject.is_constant(site.call)):
            value = subject.value(call)
            if value in (None, Atom(None)) or not all(
                isinstance(leaf, Atom | Definition) for leaf in leaves(value)
            ):
                continue
            if not _may_matter(subject, [call, function], callees):
                synthesiser = subject.synthesiser()
                if value and (literal := synthesiser.expression(value, "")) and not synthesiser.imports:
                    yield {call: subject.program.marks.put(literal, subject.program.mark(call))}


def _may_matter(subject: Subject, roots: list[Node], callees: dict[cst.Call, cst.FunctionDef]) -> bool:
    """Whether this code, or any that it calls, has tensors or telling arithmetic."""
    for root in roots:
        for node in walk(root):
            record = subject.records.get(node)
            if record and tensors(record.value):
                return True
            values = (
                (record.value, record.earlier) if record and isinstance(node, cst.BinaryOperation) else ()
            )
            if any(isinstance(value, Atom) and subject.cause.shows(value.value) for value in values):
                return True
            if isinstance(node, cst.Call) and node in callees and callees[node] not in roots:
                roots.append(callees[node])
    return False


def _nests_quotes(subject: Subject, changes: Changes) -> bool:
    """Before Python 3.12, an f-string cannot hold its own kind of quotes."""
    texts = (old for old, new in changes.items() if isinstance(new, cst.SimpleString))
    return any(subject.program.enclosing(old, cst.FormattedString) for old in texts)


def _is_telling_arithmetic(subject: Subject, node: Expression) -> bool:
    """A fraction, a size that the error quotes, or an argument of the layer or scheduler that fails."""
    value, parent = subject.value(node), subject.program.parent[node]
    if not (isinstance(node, cst.BinaryOperation) and isinstance(value, Atom)):
        return False
    made = subject.value(subject.program.parent[parent]) if isinstance(parent, cst.Arg) else None
    builds_it = isinstance(made, Object) and made.serial in subject.failing_layers
    is_padding = isinstance(parent, cst.Arg) and dotted(parent.keyword) == "padding"
    return type(value.value) is float or subject.cause.shows(value.value) or (builds_it and not is_padding)


def _is_literal(subject: Subject, node: Node) -> bool:
    if isinstance(node, cst.Name):
        return node.value in ("None", "True", "False")
    if isinstance(node, cst.Attribute):
        return isinstance(subject.value(node), Constant) and bool(subject.program.scopes.path(node))
    return isinstance(node, _LITERAL) and all(_is_literal(subject, part) for part in operands(node))


def _is_closed(subject: Subject, node: Expression) -> bool:
    """It reads no variable but those of its own comprehensions."""
    scopes, inside = subject.program.scopes, set(walk(node))
    for name in find(node, cst.Name):
        variable = scopes.variable.get(name)
        if variable is not None and not inside.issuperset(variable.writes):
            return False
        if variable is None and name.value not in _PURE_CALLS | {
            "None",
            "True",
            "False",
            "range",
            "reversed",
            "zip",
        }:
            return False
    return True


def _is_telling(subject: Subject, name: Node) -> bool:
    """Whether the error quotes its value, or it stands in the arithmetic that holds the cause."""
    value = subject.value(name)
    return name in subject.terms_of_cures or (isinstance(value, Atom) and subject.cause.shows(value.value))


def _is_mutable(value: Expression) -> bool:
    return isinstance(value, cst.List | cst.Dict) and not value.elements


def _variables(subject: Subject) -> Iterator[Changes]:
    program = subject.program
    own_calls = {site.call for sites in subject.calls.values() for site in sites}
    for statement in program.find(cst.Assign):
        target, value = statement.targets[0].target, statement.value
        pairs: list[tuple[Node, Expression]] = [(target, value)]
        if isinstance(target, cst.Tuple) and isinstance(value, cst.Tuple | cst.List):
            pairs = [(a.value, b.value) for a, b in zip(target.elements, value.elements, strict=False)]
        for name, literal in pairs if not program.class_of(statement) else ():
            variable = program.scopes.variable.get(name)
            if not (variable and len(variable.writes) == 1 and _is_literal(subject, literal)) or _is_mutable(
                literal
            ):
                continue
            if any(program.mark(part).note for part in walk(literal)):  # its name says what it stands for
                continue
            # A parameter of the user's will carry the name on.
            handed_on = all(program.parent.get(program.parent[read]) in own_calls for read in variable.reads)
            if handed_on or not any(_is_telling(subject, read) for read in variable.reads):
                yield {read: program.copy(literal) for read in variable.reads}


def _attributes(subject: Subject) -> Iterator[Changes]:
    program = subject.program
    for statement in program.find(cst.Assign):
        target, value, cls = statement.targets[0].target, statement.value, program.class_of(statement)
        name = target.attr.value if isinstance(target, cst.Attribute) else dotted(target) if cls else ""
        if not (name and _is_literal(subject, value)) or _is_mutable(value):
            continue
        owner = program.enclosing(statement, cst.ClassDef)
        uses = [a for a in program.find(cst.Attribute) if a.attr.value == name and a is not target]
        uses = [a for a in uses if dotted(a.value) != "self" or program.enclosing(a, cst.ClassDef) is owner]
        uses = [a for a in uses if not (program.scopes.path(a) or subject.tensor(a.value))]
        if uses and not any(is_target(program, use) or _is_telling(subject, use) for use in uses):
            yield {use: program.copy(value) for use in uses} | {statement: None}


def _parameters(subject: Subject) -> Iterator[Changes]:
    program = subject.program
    for function, sites in subject.calls.items():
        given = [arguments for site in sites if (arguments := site.arguments()) is not None]
        each = []
        for param in (
            find(function.params, cst.Param)[sites[0].implicit :] if len(given) == len(sites) else ()
        ):
            values = [arguments[param].value if param in arguments else param.default for arguments in given]
            variable, value = program.scopes.variable[param.name], values[0]
            is_same = value is not None and all(
                v is not None and code_of(v) == code_of(value) for v in values
            )
            is_constant = is_same and len(variable.writes) == 1 and not _is_telling(subject, param.name)
            if value and is_constant and _is_literal(subject, value):
                each.append((param, {read: program.copy(value) for read in variable.reads}))
        for group in [each, *([one] for one in each)] if each else []:
            changes = without_parameters(subject, function, [param for param, _ in group])
            yield changes | {read: value for _, reads in group for read, value in reads.items()}
