"""The small changes that may make a failure go. Each goes by marks, to fit every version of a program."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field

import libcst as cst

from ..model import Tensor
from ..syntax import build
from ..syntax.calls import positional, receiver
from ..syntax.imports import end_of_imports
from ..syntax.program import Mark, Program
from ..syntax.tree import (
    Changes,
    Expression,
    Node,
    code_of,
    dotted,
    find,
    last_name,
    operands,
    statements,
    value_of,
)
from ..synth.edge_values import input_of, plain_values
from .fault import FaultProperty


@dataclass(frozen=True, eq=False, kw_only=True)
class Cure:
    """A change. The program with it is a *control*, which must get past the failure."""

    fault: FaultProperty  # the property that it changes
    is_symptom: bool = False  # it mends a value that some earlier line got wrong
    finishes: bool = True  # its control runs to the end, and not just past the failing call

    def nodes(self, program: Program) -> list[Node]:
        """Where it applies; nowhere once an edit has lost its place."""
        raise NotImplementedError

    def changes(self, program: Program) -> Changes:
        """What it does to the program."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Site:
    """A node of the program, as long as it has the same form."""

    mark: Mark
    form: tuple[type, str]

    @classmethod
    def of(cls, program: Program, node: Node) -> "Site":
        """The site of a node."""
        return cls(program.mark(node), _form(node))

    def holds(self, program: Program, node: Node) -> bool:
        """Whether the node is this site. A random tensor stays the same one when it is simplified."""
        mark = program.marks.get(node)
        if self.mark.stands_for:
            return mark is not None and mark.stands_for is self.mark.stands_for
        return mark is self.mark and _form(node) == self.form

    def nodes(self, program: Program) -> list[Node]:
        """Its nodes. Inlining may have made several."""
        nodes = program.parent if self.mark.stands_for else program.find(self.form[0])
        return [node for node in nodes if self.holds(program, node)]


def _form(node: Node) -> tuple[type, str]:
    """With a method's name, but not a variable's, which may change."""
    if isinstance(node, cst.Comparison):  # `None is None` no longer tests anything
        return type(node), str(all(name.value in ("None", "True", "False") for name in find(node, cst.Name)))
    is_named = isinstance(node, cst.Call) and receiver(node) and dotted(receiver(node)) != "self"
    return type(node), last_name(node) if is_named else ""


@dataclass(frozen=True, eq=False)
class Edit(Cure):
    """A change to one site."""

    site: Site

    def nodes(self, program: Program) -> list[Node]:
        return self.site.nodes(program)

    def changes(self, program: Program) -> Changes:
        return {node: self.edited(node, program) for node in self.nodes(program)}

    def edited(self, node: Node, program: Program) -> Node | None:
        """What takes the node's place."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class LeftOut(Edit):
    """A call, a slice or a property gives way to the tensor that it works on."""

    is_argument: bool  # as opposed to its receiver

    def edited(self, node: Node, program: Program) -> Node | None:
        if not isinstance(node, cst.Call):
            return operands(node)[0]
        return (node.args[0].value if self.is_argument and node.args else receiver(node)) or node

    def changes(self, program: Program) -> Changes:
        """What would be left as `x = x` goes."""
        changes: Changes = {}
        for call, rest in super().changes(program).items():
            holder = program.parent[call]
            is_idle = (
                isinstance(holder, cst.Assign)
                and isinstance(rest, cst.Name)
                and dotted(holder.targets[0].target) == rest.value
            )
            changes |= {holder: None} if is_idle else {call: rest}
        return changes


@dataclass(frozen=True, eq=False)
class OneReplica(LeftOut):
    """A `DataParallel` gives way to its model."""


@dataclass(frozen=True, eq=False)
class Dropped(Edit):
    """A statement goes."""

    def edited(self, node: Node, program: Program) -> Node | None:
        return None


@dataclass(frozen=True, eq=False)
class Assigned(Edit):
    """The statement `x.to(device)` becomes `x = x.to(device)`."""

    def edited(self, node: Node, program: Program) -> Node | None:
        match node:
            case cst.Expr(cst.Call(cst.Attribute(cst.Name() | cst.Attribute() as target)) as call):
                return build.assignment(program.copy(target), call)
        return node


@dataclass(frozen=True, eq=False)
class Registered(Edit):
    """A layer's plain tensor becomes a buffer."""

    def edited(self, node: Node, program: Program) -> Node | None:
        match node:
            case cst.Assign([cst.AssignTarget(cst.Attribute(owner, cst.Name(name)))], value):
                return build.statement(f'owner.register_buffer("{name}", it)', owner=owner, it=value)
        return node


@dataclass(frozen=True, eq=False)
class OutOfPlace(Edit):
    """An operation makes a new tensor."""

    def edited(self, node: Node, program: Program) -> Node | None:
        match node:
            case cst.AugAssign(target, operator, value):
                sign = code_of(operator).strip().removesuffix("=")
                return build.statement(f"a = b {sign} c", a=target, b=program.copy(target), c=value)
            case cst.Call(cst.Attribute(attr=cst.Name(name)) as method):
                return node.with_changes(func=method.with_changes(attr=cst.Name(name.removesuffix("_"))))
        return node


@dataclass(frozen=True, eq=False)
class Renamed(Edit):
    """A name, an attribute or a called method gets another spelling."""

    name: str

    def edited(self, node: Node, program: Program) -> Node | None:
        match node:
            case cst.Call(cst.Attribute() as method):
                return node.with_changes(func=method.with_changes(attr=cst.Name(self.name)))
            case cst.Attribute():
                return node.with_changes(attr=cst.Name(self.name))
        return cst.Name(self.name)


@dataclass(frozen=True, eq=False)
class Converted(Edit):
    """A tensor gets one more call."""

    call: str

    def edited(self, node: Node, program: Program) -> Node | None:
        assert isinstance(node, Expression)
        return build.expression(f"it{self.call}", it=node)


@dataclass(frozen=True, eq=False)
class Replaced(Edit):
    """A size, an axis or a flag gets another value."""

    value: int

    def nodes(self, program: Program) -> list[Node]:
        """A count such as `len(names)` may give way to its value."""
        is_counted = self.site.form[0] is cst.Call
        return super().nodes(program) or [
            n for n in program.find(cst.Integer) if is_counted and program.mark(n) is self.site.mark
        ]

    def edited(self, node: Node, program: Program) -> Node | None:
        return build.expression(repr(self.value))


@dataclass(frozen=True, eq=False)
class AllLayers(Edit):
    """A slice of a `Sequential` goes on to its end. Where it is unpacked, the last name gets the rest."""

    def edited(self, node: Node, program: Program) -> Node | None:
        assert isinstance(node, cst.Subscript)
        part = cst.ensure_type(node.slice[0].slice, cst.Slice)
        whole, holder = code_of(node.value), program.parent[node]
        start = value_of(part.lower) if isinstance(part.lower, cst.Integer) else 0
        names = operands(holder)[0] if isinstance(holder, cst.Assign) else None
        if not isinstance(names, cst.Tuple):
            return build.expression(f"{whole}[{start}:]" if start else whole)
        *single, last = range(start, start + len(names.elements))
        return build.expression(f"({''.join(f'{whole}[{index}], ' for index in single)}{whole}[{last}:])")


@dataclass(frozen=True, eq=False)
class WithOption(Edit):
    """A call gets a keyword argument."""

    name: str
    value: bool

    def edited(self, node: Node, program: Program) -> Node | None:
        assert isinstance(node, cst.Call)
        return build.with_option(node, self.name, repr(self.value))


@dataclass(frozen=True, eq=False)
class OneTurn(Edit):
    """A loop ends after its first turn."""

    def edited(self, node: Node, program: Program) -> Node | None:
        assert isinstance(node, cst.For)
        return node.with_changes(iter=build.expression("range(1)"))


@dataclass(frozen=True, eq=False)
class PlainValues(Cure):
    """Random tensors do without their planted values and their recorded scale."""

    tensor: Tensor | None = None  # the one input that does; None for all

    def nodes(self, program: Program) -> list[Node]:
        return list(self.changes(program))

    def changes(self, program: Program) -> Changes:
        changes = plain_values(program).items()
        return {
            node: new
            for node, new in changes
            if self.tensor is None or input_of(program, node) is self.tensor
        }


@dataclass(frozen=True, eq=False)
class Resized(Cure):
    """Random tensors get other shapes."""

    shapes: Mapping[Site, tuple[int, ...]] = field(default_factory=dict)
    _: KW_ONLY
    is_earlier: bool = False  # they had these in an earlier step

    def nodes(self, program: Program) -> list[Node]:
        return [node for site in self.shapes for node in site.nodes(program)]

    def changes(self, program: Program) -> Changes:
        changes: Changes = {}
        for site, shape in self.shapes.items():
            assert site.mark.stands_for
            for node in site.nodes(program):
                changes |= dict(_resized(node, site.mark.stands_for, shape))
        return changes


def _resized(node: Node, tensor: Tensor, shape: tuple[int, ...]) -> Iterator[tuple[Node, Node]]:
    """By position or, in a tensor that is permuted after it is drawn, by value."""
    draw = find(node, cst.Call)[-1]
    packed = [argument for argument in positional(draw) if isinstance(argument, cst.Tuple)]
    given = operands(packed[0]) if packed else positional(draw)
    sizes = [value_of(size) if isinstance(size, cst.Integer) else None for size in given]
    by_value = {old: new for old, new in zip(tensor.shape, shape, strict=True) if old != new}
    wanted = shape if tuple(sizes) == tensor.shape else [by_value.get(size or 0, size) for size in sizes]
    yield from (
        (size, cst.Integer(str(new)))
        for size, old, new in zip(given, sizes, wanted, strict=True)
        if old != new
    )


@dataclass(frozen=True, eq=False)
class Eager(Cure):
    """The compilers are off. Each trial of a compiler's failure has run that way too."""

    def nodes(self, program: Program) -> list[Node]:
        return [program.tree]

    def changes(self, program: Program) -> Changes:
        compilers = (call for call in program.find(cst.Call) if last_name(call) in ("compile", "script"))
        return {call: call.args[0].value for call in compilers if positional(call)}


@dataclass(frozen=True, eq=False)
class WithoutCudnn(Cure):
    """torch uses its own kernels."""

    def nodes(self, program: Program) -> list[Node]:
        return [*statements(program.tree)[end_of_imports(program) - 1 :][:1]]

    def changes(self, program: Program) -> Changes:
        (last,) = self.nodes(program)
        return {last: [program.copy(last), build.statement("torch.backends.cudnn.enabled = False")]}
