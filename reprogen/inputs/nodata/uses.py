"""What a name must be, judging by where its value goes. Names are followed without regard to scope."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from ...text.python import bound_names
from .trees import Function, Import, key, last_name

_PASSES_ON = re.compile(
    r"(torch|np|numpy)\.(as_?|from_|\w*)?([tT]ensor|array|numpy|stack|cat|concatenate|flatten|(un)?squeeze)$"
    r"|(.*\.)?(Variable|DataLoader|random_split|Subset|tqdm|enumerate|iter|next|cycle|(fit_)?transform)$"
)
_TENSOR_METHODS = frozenset(
    "to cuda float long double half view reshape permute transpose unsqueeze squeeze size dim astype".split()  # noqa: SIM905
)
_TABLE_METHODS = frozenset("iloc loc columns drop dropna head groupby keys items eval state_dict".split())  # noqa: SIM905
_TENSOR_FIELDS = {"shape", "T", "dtype", "device", "data", "ndim", "size", "grad", "requires_grad", "is_cuda"}
_LOSS = re.compile(r"(?i)loss|crit|entropy|^(bce|mse|nll|ce)")
_LABEL = re.compile(r"(?i)(^|_|\.)(y[sb]?|labels?|lbls?|targets?|classes|gt|truth)($|_|\d)")
_LOADER = re.compile(r"(?i)loader|batches|(^|_)(dl|iter|iterator)($|_)")
_SETTING = re.compile(
    r"(?i)(^|_)(n|num|size|dims?|len|length|epochs?|lr|rate|dropout|momentum|decay|hidden|channels|seed"
    r"|interval|every|steps|bs|layers|heads)($|_)|^d_"
)


class Kind(Enum):
    TENSOR = "tensor"
    ARRAY = "array"
    DATASET = "dataset"
    LOADER = "loader"
    NUMBER = "number"


@dataclass(frozen=True)
class Batch:
    fields: tuple[str, ...]
    is_dict: bool = False


class Uses:
    def __init__(self, trees: Sequence[ast.Module]) -> None:
        self._nodes = [node for tree in trees for node in ast.walk(tree)]
        self._calls = [node for node in self._nodes if isinstance(node, ast.Call)]
        self.definitions = {n.name: n for n in self._nodes if isinstance(n, Function | ast.ClassDef)}
        imports = (bound_names(node) for node in self._nodes if isinstance(node, Import))
        self._not_models = {*self.definitions, *dir(builtins)}.union(*imports)
        self._records = {
            key(node.value)
            for node in self._nodes
            if isinstance(node, ast.Subscript) and isinstance(getattr(node.slice, "value", None), str)
        }
        self._edges: dict[str, set[str]] = {}
        for target, value in self._flows():
            for root in roots(value):
                self._edges.setdefault(root, set()).add(target)

    def kind(self, name: str) -> Kind | None:
        """None where nothing random could stand in for it."""
        names = self._reach(name)
        if any(
            last_name(c) in ("DataLoader", "random_split") and self._takes(c, names, 0) for c in self._calls
        ):
            return Kind.DATASET
        if self.is_opaque(name):
            return None
        if (batch := self._looped(names)) and "shape" not in self._fields(name):
            if _LOADER.search(name) or self._is_fed(batch):
                return Kind.LOADER
        elif _LOADER.search(name):
            return Kind.LOADER
        owners = {key(node.value) for node in self._nodes if isinstance(node, ast.Attribute | ast.Subscript)}
        if name not in owners and (_SETTING.search(name) or self._is_size(name)):
            return Kind.NUMBER
        if (
            self._is_tensor(names)
            and names.isdisjoint(self._records)
            and self._fields(name) <= _TENSOR_FIELDS
        ):
            return Kind.ARRAY if self.is_array(name) else Kind.TENSOR
        return None

    def is_training_loop(self, loop: ast.For) -> bool:
        """Whether it takes tensors from what it iterates over."""
        batch = self._looped(set(roots(loop.iter)))
        return bool(batch and (self._is_fed(batch) or _LOADER.search(ast.unparse(loop.iter))))

    def is_opaque(self, name: str) -> bool:
        """It is used as a table, a checkpoint or a function."""
        for node in self._nodes:
            match node:
                case ast.Subscript(base, ast.Constant(str()) | ast.List()) | ast.Call(base) if (
                    key(base) == name
                ):
                    return True
                case ast.Attribute(base, member) if key(base) == name and member in _TABLE_METHODS:
                    return True
                case ast.Call(ast.Attribute(attr="load_state_dict"), [state, *_]) if key(state) == name:
                    return True
        return False

    def is_array(self, name: str) -> bool:
        names = self._reach(name)
        return any(
            (last_name(call) == "astype" and names.intersection(roots(call)))
            or (
                re.search(r"^(np|numpy)\.|from_numpy|^torch\.\w*[tT]ensor$", ast.unparse(call.func))
                and self._takes(call, names, 0)
            )
            for call in self._calls
        )

    def is_label(self, name: str) -> bool:
        names = self._reach(name)
        return bool(_LABEL.search(name)) or (
            any(
                (_LOSS.search(last_name(call)) and len(call.args) == 2 and self._takes(call, names, 1))
                or (
                    last_name(call) == "TensorDataset" and len(call.args) > 1 and self._takes(call, names, -1)
                )
                for call in self._calls
                if not (self.is_model(call.func) and self._takes(call, names, 0))
            )
            and not any(self._feeds_a_model(call, names) for call in self._calls)
        )

    def is_model(self, callee: ast.expr) -> bool:
        """A variable that is called: a model, a layer or a loss."""
        return bool(key(callee)) and key(callee).removeprefix("self.") not in self._not_models

    def batch(self, name: str) -> Batch:
        """The parts into which the batches of a loader or dataset are taken."""
        loaders = {key(node) for node in self._nodes if _LOADER.search(key(node))}
        found = self._looped(self._reach(name)) or self._looped(loaders) or self._parts("batch")
        return found or Batch(("inputs", "labels"))

    def parameters(self, call: ast.Call) -> Iterator[tuple[str, str, ast.expr]]:
        """For a call of the program's own: its name, and each parameter with its argument."""
        function = definition = self.definitions.get(last_name(call))
        if isinstance(definition, ast.ClassDef):
            function = next(
                (n for n in definition.body if isinstance(n, Function) and n.name == "__init__"), None
            )
        if isinstance(function, Function):
            names = [
                parameter.arg for parameter in function.args.args if parameter.arg not in ("self", "cls")
            ]
            named = [(option.arg, option.value) for option in call.keywords if option.arg]
            yield from ((last_name(call), *pair) for pair in (*zip(names, call.args, strict=False), *named))

    def _fields(self, name: str) -> set[str]:
        """Its attributes that are read, not called."""
        called = {call.func for call in self._calls}
        members = (node for node in self._nodes if isinstance(node, ast.Attribute) and node not in called)
        return {member.attr for member in members if key(member.value) == name}

    def _flows(self) -> Iterator[tuple[str, ast.expr]]:
        for node in self._nodes:
            match node:
                case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                    yield from zip(map(key, targets), values, strict=False)
                case ast.Assign([ast.Tuple(targets)], ast.Call() as call) if "split" in last_name(call):
                    is_paired = last_name(call) == "train_test_split"
                    sources = (
                        [part for part in call.args for _ in "ab"] if is_paired else [call] * len(targets)
                    )
                    yield from zip(map(key, targets), sources, strict=False)
                case ast.Assign([target], value) if key(target):
                    yield key(target), value
                case ast.Call():
                    yield from ((parameter, value) for _, parameter, value in self.parameters(node))

    def _reach(self, name: str) -> set[str]:
        names, fresh = {name}, {name}
        while fresh := {target for source in fresh for target in self._edges.get(source, ())} - names - {""}:
            names |= fresh
        return names

    def _takes(self, call: ast.Call, names: set[str], position: int) -> bool:
        given = call.args or [option.value for option in call.keywords if option.arg == "dataset"]
        return bool(given) and not names.isdisjoint(roots(given[position]))

    def _feeds_a_model(self, call: ast.Call, names: set[str]) -> bool:
        is_top = isinstance(call.func, ast.Name) and not _LOSS.search(call.func.id)
        return is_top and self.is_model(call.func) and self._takes(call, names, 0)

    def _is_fed(self, batch: Batch) -> bool:
        names = set() if batch.is_dict else set[str]().union(*map(self._reach, batch.fields))
        return any(self.is_model(call.func) and self._takes(call, names, 0) for call in self._calls)

    def _is_tensor(self, names: set[str]) -> bool:
        for call in self._calls:
            if last_name(call) in _TENSOR_METHODS and names.intersection(roots(call.func)):
                return True
            is_torch = re.match(
                r"(torch|F|nn\.functional)\.(?!load|save|device|hub|jit)[\w.]+$|TensorD",
                ast.unparse(call.func),
            )
            if (is_torch or self.is_model(call.func)) and any(
                names.intersection(roots(a)) for a in call.args
            ):
                return True
        return False

    def _is_size(self, name: str) -> bool:
        for call in self._calls:
            is_layer = re.match(
                r"(torch\.)?nn\.(Linear|Conv|Embedding|LSTM|GRU|RNN|\w+Norm)", ast.unparse(call.func)
            )
            if (is_layer or last_name(call) == "range") and name in map(key, call.args):
                return True
            if any(
                key(option.value) == name and _SETTING.search(option.arg or "") for option in call.keywords
            ):
                return True
        return False

    def _looped(self, names: set[str]) -> Batch | None:
        for node in self._nodes:
            match node:
                case ast.For(target, value) | ast.comprehension(target, value):
                    if "enumerate(" in ast.unparse(value) and isinstance(target, ast.Tuple):
                        target = target.elts[-1]
                case ast.Assign([target], value) if last_name(value) == "next":
                    pass
                case _:
                    continue
            if names.intersection(roots(value)):
                return self._unpacked(target) or self._parts(key(target)) or Batch((key(target),))
        return None

    def _parts(self, name: str) -> Batch | None:
        indices: dict[object, None] = {}
        for node in self._nodes:
            match node:
                case ast.Assign([ast.Tuple() as target], value) if key(value) == name:
                    return self._unpacked(target)
                case ast.Subscript(base, ast.Constant(index)) if key(base) == name:
                    indices[index] = None
        if words := [index for index in indices if isinstance(index, str)]:
            return Batch(tuple(words), is_dict=True)
        return Batch(("inputs", "labels")[: 1 + (1 in indices)]) if 0 in indices and 1 in indices else None

    def _unpacked(self, target: ast.expr) -> Batch | None:
        if not isinstance(target, ast.Tuple | ast.List):
            return None
        return Batch(tuple(key(part).strip("_") or f"part{i}" for i, part in enumerate(target.elts)))


def roots(node: ast.expr) -> list[str]:
    """The variables of which an expression is only a part, a conversion or a wrapping."""
    match node:
        case _ if key(node):
            return [key(node)]
        case ast.Call(function, arguments, options) if _PASSES_ON.match(ast.unparse(function)):
            given = arguments or [option.value for option in options if option.arg == "dataset"]
            return roots(given[0]) if given else []
        case ast.Call(ast.Attribute() as method) if not key(method) and method.attr not in ("size", "item"):
            return roots(method)
        case ast.Attribute(inner, member) if member != "shape":
            return roots(inner)
        case ast.Subscript(inner) | ast.BinOp(inner) | ast.DictComp(value=inner):
            return roots(inner)
        case ast.Dict(values=parts) | ast.List(parts) | ast.Tuple(parts):
            return [root for part in parts for root in roots(part)]
    return []
