"""Adapt a program to this machine: its packages, its device, and a run of a few seconds."""

import ast
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from ...finish.devices import CHOICES
from ...runner.pool import Job, Pool
from ...text.prose import numbered
from ...text.python import bound_names
from .trees import (
    Import,
    after_imports,
    constant,
    expression,
    key,
    keys,
    last_name,
    parse,
    remove,
    require,
    rewrite,
)
from .trees import statements as statements_of

DEVICE = CHOICES["cuda"]
# A job's only answer is its error.
_QUESTION = """
import importlib.util
missing = [name for name in {names!r} if not importlib.util.find_spec(name)]
has_gpu = bool(importlib.util.find_spec("torch")) and __import__("torch").cuda.is_available()
raise LookupError(" ".join([str(has_gpu), *missing]))
"""
_CUDA_ONLY = re.compile(r"torch\.cuda\.(set_device|synchronize|current_device|get_device_\w+|reset_\w+)\(")
_PROGRESS = re.compile(r"\w+\.(set_postfix|set_description)\w*\(")
_EPOCHS = 2  # some bugs need a second turn


@dataclass(frozen=True)
class Capabilities:
    has_gpu: bool
    missing: frozenset[str]  # packages


def capabilities_of(pool: Pool, packages: Iterable[str]) -> Capabilities:
    (outcome,) = pool.run([Job(_QUESTION.format(names=sorted({*packages, "numpy"})), 60)])
    answer = outcome.error.message.split() if outcome.error and outcome.error.type == "LookupError" else []
    return Capabilities(answer[:1] == ["True"], frozenset(answer[1:]))


def packages(root: ast.AST) -> set[str]:
    """Those that it imports. "." stands for a relative import."""
    found: set[str] = set()
    for node in ast.walk(root):
        if isinstance(node, ast.ImportFrom):
            found.add("." if node.level else node.module or "")
        elif isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
    return {name.partition(".")[0] or "." for name in found}


def imported_names(root: ast.AST) -> dict[str, str]:
    """The package that each imported name comes from."""
    found: dict[str, str] = {}
    for node in ast.walk(root):
        for alias in node.names if isinstance(node, Import) else ():
            module = (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
            found |= dict.fromkeys(bound_names(alias), module.partition(".")[0])
    return found


def without_unused(tree: ast.Module) -> None:
    """Each trial would spend seconds on importing a package that only the data needed."""
    read = keys(tree) | {"*"}
    usual = {*sys.stdlib_module_names, "torch"}
    remove(tree, lambda n: isinstance(n, Import) and packages(n) - usual and not bound_names(n) & read)


def without_missing(tree: ast.Module, missing: frozenset[str]) -> list[str]:
    """Remove the imports that would fail, so that their names are undefined. Returns notes."""
    tried = {node for outer in ast.walk(tree) if isinstance(outer, ast.Try) for node in outer.body}
    gone = remove(tree, lambda n: isinstance(n, Import) and n not in tried and packages(n) & {*missing, "."})
    names = sorted({name for node in gone for name in packages(node) & missing})
    for node in gone:  # such as `import os, cv2`
        for alias in node.names if isinstance(node, ast.Import) else ():
            if alias.name.partition(".")[0] not in missing:
                require(tree, f"import {ast.unparse(alias)}")
    if "tqdm" in names:
        remove(tree, lambda node: _PROGRESS.match(ast.unparse(node)))
        rewrite(tree, _without_progress_bar)
    return [
        f"Left out the imports that are missing here, or serve only data and plots: {', '.join(names)}."
    ] * bool(names)


def _without_progress_bar(node: ast.expr) -> ast.expr | None:
    if isinstance(node, ast.Call) and node.args and last_name(node) in ("tqdm", "trange"):
        return node.args[0] if last_name(node) == "tqdm" else ast.Call(ast.Name("range"), node.args, [])
    return None


def without_downloads(tree: ast.Module) -> list[str]:
    lines = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and re.match(
            r"(torchvision\.)?models\.|timm\.|resnet", ast.unparse(node)
        ):
            kept = [option for option in node.keywords if option.arg not in ("pretrained", "weights")]
            lines += [node.lineno] * (kept != node.keywords)
            node.keywords = kept
    return [f"Used random weights in place of a download: {numbered('line', lines)}."] if lines else []


def on_any_device(tree: ast.Module) -> list[str]:
    """Make it use the GPU where there is one, and the CPU elsewhere."""
    chooses = [
        node
        for node in statements_of(tree)
        if isinstance(node, ast.Assign) and "device" in key(node.targets[0]).lower()
    ]
    is_taken = "device" in {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)} or any(
        key(node.targets[0]) == "device" for node in chooses
    )
    name = "gpu" if is_taken else "device"

    def change(node: ast.expr, device: str = name) -> ast.expr | None:
        match node:
            case ast.IfExp() | ast.Compare() if "cuda" in ast.unparse(node):
                return node
            case ast.Call() if re.search("autocast|GradScaler|ProfilerActivity", last_name(node)):
                return node
            case ast.Constant(str(text)) if re.fullmatch(r"cuda(:\d+)?", text):
                return expression(device)
            case ast.Call(ast.Attribute(base, "cuda"), keywords=options):
                waits = "".join(f", {ast.unparse(k)}" for k in options if k.arg == "non_blocking")
                lines.extend(rewrite(base, change))
                return expression(f"({ast.unparse(base)}).to({device}{waits})")
            case ast.Call(ast.Attribute(base, "type"), [kind]) if "torch.cuda." in ast.unparse(kind):
                return expression(f"({ast.unparse(base)}).type(torch.{last_name(kind)}).to({device})")
            case ast.Call(function) if re.fullmatch(r"torch\.cuda\.\w+Tensor", ast.unparse(function)):
                return expression(f"{ast.unparse(node).replace('.cuda', '', 1)}.to({device})")
        return None

    lines: list[int] = []
    for choice in chooses:
        lines += rewrite(choice, lambda node: change(node, DEVICE))
    chosen = len(lines)
    lines += rewrite(tree, change)
    if len(lines) > chosen:
        require(tree, "import torch")
        tree.body[after_imports(tree) : after_imports(tree)] = parse(f"{name} = {DEVICE}")
    unguarded = remove(
        tree,
        lambda n: not hasattr(n, "body") and _CUDA_ONLY.search(ast.unparse(n)) and isinstance(n, ast.Expr),
    )
    lines += [node.lineno for node in unguarded]
    return [f"Made the GPU optional: {numbered('line', lines)}."] if lines else []


def shorten(tree: ast.Module) -> list[int]:
    """Cut the loops over epochs short. Returns their lines."""
    lines = []
    for node in statements_of(tree):
        if not isinstance(node, ast.For):
            continue
        for call in ast.walk(node.iter):
            if not (
                isinstance(call, ast.Call)
                and last_name(call) in ("range", "trange")
                and 0 < len(call.args) < 3
            ):
                continue
            turns = constant(call.args[-1], tree)
            is_long = "epoch" in ast.unparse(node).partition("\n")[0].lower() or (
                node in tree.body and (turns or 0) > 20 and ".backward(" in ast.unparse(node)
            )
            if is_long and (turns is None or turns > _EPOCHS + 1):
                start = constant(call.args[0], tree) or 0 if len(call.args) > 1 else 0
                call.args = [*map(ast.Constant, [start] * bool(start)), ast.Constant(start + _EPOCHS)]
                lines.append(node.lineno)
    return lines
