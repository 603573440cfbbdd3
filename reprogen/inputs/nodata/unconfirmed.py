"""Make a program whose error does not show here short enough to hand on."""

import ast
import copy
import re
from collections.abc import Callable, Sequence

from ...text.python import bound_names, parse_ast
from .machine import DEVICE
from .trees import (
    Function,
    Import,
    Line,
    after_imports,
    calls,
    key,
    keys,
    last_name,
    listing,
    parse,
    remove,
    require,
    rewrite,
    statements,
    text_of,
)

_REPORTS = re.compile(
    r"(print|display|(torch|np)\.save\w*|os\.makedirs|(plt|wandb|logging|logger|log|writer)\.[\w.]+)\("
    r"|.*\.(mkdir|set_postfix|set_description|savefig)\("
)


def shortened(lines: Sequence[Line], runs: Callable[[str], bool], *, needs_a_gpu: bool) -> list[Line]:
    """Each step is kept only if the program still `runs`."""
    tree = parse_ast(text_of(lines))
    for node in statements(tree):
        line = lines[node.lineno - 1]
        vars(node).update(lineno=line.number, comment=line.comment)
    remove(tree, lambda node: isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
    if needs_a_gpu and not re.search("cuda|Trainer", ast.unparse(tree)):
        require(tree, "import torch")
        tree.body[after_imports(tree) : after_imports(tree)] = parse(
            f"device = {DEVICE}\ntorch.set_default_device(device)"
        )

    def tried(step: Callable[[ast.Module], object]) -> ast.Module | None:
        changed = copy.deepcopy(tree)
        step(changed)
        return changed if ast.dump(changed) == ast.dump(tree) or runs(ast.unparse(changed)) else None

    for step in (_remove_reports, _remove_unused):
        tree = tried(step) or tree
    return listing(tree)


def _remove_reports(tree: ast.Module) -> None:
    models = {key(call.func) for call in calls(tree)} & keys(tree, ast.Store)
    for node in statements(tree):
        if isinstance(node, ast.Expr) and _REPORTS.match(ast.unparse(node)):
            # The model's call may be inside the print.
            node.value = next((call for call in calls(node) if key(call.func) in models), node.value)
    remove(tree, lambda node: isinstance(node, ast.Expr) and _REPORTS.match(ast.unparse(node)))
    rewrite(
        tree, lambda n: n.args[0] if isinstance(n, ast.Call) and n.args and last_name(n) == "tqdm" else None
    )


def _remove_unused(tree: ast.Module) -> None:
    def is_unused(node: ast.stmt) -> bool:
        if isinstance(node, ast.Assign | ast.AugAssign):
            names = keys(node, ast.Store)
            is_plain = all(
                isinstance(t, ast.Name) for t in getattr(node, "targets", None) or [vars(node)["target"]]
            )
            has_effect = any(
                key(c.func) in stored
                or key(c.func) in defined
                or "." in key(c.func)
                or ast.unparse(c.func).startswith(("F.", "nn.functional."))
                for c in calls(node)
            )
            is_torch = re.search(r"torch\.(?!rand|utils|device|cuda)| @ ", ast.unparse(node.value))
            return is_plain and not (names & read or has_effect or is_torch) and node not in members
        if isinstance(node, Import):
            node.names = [a for a in node.names if a.name == "*" or bound_names(a) & read] or node.names
            return not (bound_names(node) & (read | {"*", "annotations"}))
        if isinstance(node, Function | ast.ClassDef) and node in tree.body:
            return not any(node.name in keys(other) for other in tree.body if other is not node)
        return False

    while True:
        read, stored = (
            keys(tree),
            keys(tree, ast.Store) | {n.arg for n in ast.walk(tree) if isinstance(n, ast.arg)},
        )
        defined = {node.name for node in ast.walk(tree) if isinstance(node, Function)}
        members = [node for cls in ast.walk(tree) if isinstance(cls, ast.ClassDef) for node in cls.body]
        if not remove(tree, is_unused):
            return
