"""Define the names that an excerpt leaves out because everyone knows them."""

import ast
import re

from .machine import DEVICE
from .trees import Function, after_imports, calls, key, keys, last_name, parse, require, rewrite, undefined

_GUESS = "a guess: the code does not define it"
_SETTINGS = ("args", "opt", "opts", "cfg", "config", "conf", "hparams", "params", "CFG", "FLAGS")
_LOSSES = (
    (r"with_logits|WithLogits|must be the same as input size", "BCEWithLogitsLoss"),
    (r"binary_cross_entropy|BCELoss|between 0 and 1", "BCELoss"),
    (r"mse_loss|MSELoss", "MSELoss"),
    (r"log_softmax|LogSoftmax|NLLLoss", "NLLLoss"),
    (r"", "CrossEntropyLoss"),
)


def add_customary(tree: ast.Module, hints: str, spared: set[str], *, is_excerpt: bool) -> list[str]:
    """`hints` is the whole post. The names in `spared` stay undefined. Returns notes."""
    notes: list[str] = []

    def add(code: str, place: int) -> None:
        tree.body[place:place] = parse(code, comment=_GUESS)
        require(tree, "import torch")
        notes.append(f"Guessed `{code}`.")

    models = _outermost_models(tree)
    lacking = undefined(tree).keys() - spared
    rewrite(tree, lambda node: _setting(node, lacking))
    called = {key(call.func) for call in calls(tree)}
    if is_excerpt and len(models) == 1 and not lacking & called & {"model", "net"}:
        _call_the_model(tree, models[0], notes)
    for name in sorted(undefined(tree).keys() - spared, key=lambda name: name.startswith("opt")):
        members = {last_name(call) for call in calls(tree) if key(getattr(call.func, "value", call)) == name}
        if re.fullmatch(r"(?i)(\w+_)?device", name):
            add(f"{name} = {DEVICE}", after_imports(tree))
        elif re.fullmatch(r"criterion|loss_f\w*", name) and name in called:
            loss = next(loss for pattern, loss in _LOSSES if re.search(pattern, hints))
            add(f"{name} = torch.nn.{loss}()", after_imports(tree))
        elif re.fullmatch(r"model|net|network", name) and len(models) == 1 and name not in _assigned(tree):
            _hoist_classes(tree, name)
            move = ".to(device)" * ("device" in keys(tree))
            place = max(i for i, n in enumerate(tree.body) if n is models[0] or "device" in _assigned(n))
            add(f"{name} = {_construction(models[0])}{move}", place + 1)
        elif "zero_grad" in members and "step" in members:
            for place, node in reversed(list(enumerate(tree.body))):
                if model := _assigned(node) & {"model", "net", "network"}:
                    add(f"{name} = torch.optim.SGD({min(model)}.parameters(), lr=0.001)", place + 1)
                    break
    return notes


def _hoist_classes(tree: ast.Module, name: str) -> None:
    """Above the first statement that needs `name`."""
    first = next((i for i, n in enumerate(tree.body) if name in keys(n) and not isinstance(n, Function)), 0)
    start = max(first, after_imports(tree))
    tree.body[start:] = sorted(tree.body[start:], key=lambda node: not isinstance(node, ast.ClassDef))


def _setting(node: ast.expr, lacking: set[str]) -> ast.expr | None:
    """`args.lr` becomes the plain name `args_lr`, which can then be given a value."""
    match node:
        case ast.Attribute(ast.Name(holder), member) | ast.Subscript(
            ast.Name(holder), ast.Constant(str(member))
        ):
            is_method = member in ("step", "zero_grad", "get", "param_groups")
            if holder in lacking and holder in _SETTINGS and member.isidentifier() and not is_method:
                return ast.Name(f"{holder}_{member}", node.ctx)
    return None


def _outermost_models(tree: ast.Module) -> list[ast.ClassDef]:
    """The module classes that no other one uses."""
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef) and _method(node, "forward")]
    return [
        cls for cls in classes if not any(cls.name in keys(other) for other in classes if other is not cls)
    ]


def _call_the_model(tree: ast.Module, cls: ast.ClassDef, notes: list[str]) -> None:
    """Many posts show the model and the error, and nothing that runs."""
    outside = [node for node in tree.body if not isinstance(node, ast.ClassDef)]
    built = [node for node in outside if cls.name in keys(node)]
    names = sorted(name for node in built for name in _assigned(node))
    uses = [
        call for node in outside for call in calls(node) if last_name(call) not in ("print", "to", "cuda")
    ]
    if built and not (
        names and all(names[0] not in keys(call) or "parameters" in ast.unparse(call) for call in uses)
    ):
        return
    name = names[0] if names else "model"
    inputs = ", ".join(_required(_method(cls, "forward")))
    moved = ".to(device)" if any("device" in keys(node) for node in built) and "," not in inputs else ""
    code = [f"{name} = {_construction(cls)}"] * (not built) + [f"{name}({inputs}{moved})"]
    tree.body += parse("\n".join(code), comment="a guess: the code never calls the model")
    notes.append(f"Nothing calls the model, so added `{'; '.join(code)}`.")


def _construction(cls: ast.ClassDef) -> str:
    return f"{cls.name}({', '.join(_required(_method(cls, '__init__')))})"


def _required(method: Function | None) -> list[str]:
    parameters = method.args.args[1 : len(method.args.args) - len(method.args.defaults)] if method else []
    return [parameter.arg for parameter in parameters]


def _method(cls: ast.ClassDef, name: str) -> Function | None:
    return next((node for node in cls.body if isinstance(node, Function) and node.name == name), None)


def _assigned(node: ast.AST) -> set[str]:
    """At the top level."""
    parts = node.body if isinstance(node, ast.Module) else [node]
    return {key(target) for part in parts if isinstance(part, ast.Assign) for target in part.targets}
