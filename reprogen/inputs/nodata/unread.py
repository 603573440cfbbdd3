"""Take out of a program what needs missing data, and leave holes where something random can stand in.

A value is *lost* if it comes from a file, an undefined name or a missing package, or from another lost
value. The loss stops at a hole; a statement that it still reaches is dropped.
"""

import ast
import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...text.python import bound_names
from .holes import Hole, Unread
from .sources import Files, kind_of
from .trees import (
    Function,
    Import,
    after_imports,
    calls,
    expression,
    key,
    keys,
    last_name,
    parse,
    remove,
    rewrite,
)
from .uses import Kind, Uses, roots

_MARK = "__hole_{}__"
_ROUNDS = 6
_SAMPLE_METHODS = ("__getitem__", "__len__", "__iter__")
_Lost = dict[str, str]  # each name, and the missing thing to which its loss goes back


def unread(
    tree: ast.Module, modules: Sequence[ast.Module], files: Files, lacking: Mapping[str, int], given: set[str]
) -> Unread:
    """`lacking` are the undefined names and their lines, and `given` the names that `--input` describes."""
    walker = _Walker(Uses([tree, *modules]), files, given)
    # A function may use what is lost only further down, so go round until nothing more is.
    for _ in range(_ROUNDS):
        before = len(walker.anywhere)
        for module in modules:
            walker.walk(module, {}, can_edit=False)
        result = walker.walk(tree, lacking, can_edit=True)
        if len(walker.anywhere) == before:
            break
    read = keys(result.tree)
    unused = {mark for mark, hole in result.holes.items() if hole.name not in read}
    remove(result.tree, lambda node: isinstance(node, ast.Expr) and key(node.value) in unused)
    result.holes = {mark: hole for mark, hole in result.holes.items() if mark in keys(result.tree)}
    return result


class _Walker:
    def __init__(self, uses: Uses, files: Files, given: set[str]) -> None:
        self._uses, self._files, self._given = uses, files, given
        self.anywhere: _Lost = {}  # globals, `function:parameter`, `Class:self.attribute` and `function()`
        self._result = Unread(ast.Module([], []))
        self._pending: list[ast.stmt] = []
        self._can_cut = True
        self._line = 0

    def walk(self, tree: ast.Module, lacking: Mapping[str, int], *, can_edit: bool) -> Unread:
        result = self._result = Unread(copy.deepcopy(tree))
        self._can_cut, self._pending = can_edit, []
        lost = {}
        for name, self._line in lacking.items():
            if kind := self._kind(name, None):
                self._cut(name, kind, None)
            else:
                lost[name] = name
        place = after_imports(result.tree)
        top = [*result.tree.body[:place], *self._pending]
        result.tree.body = top + self._block(result.tree.body[place:], lost, "")
        if can_edit:
            self.anywhere |= lost
        return result

    def _block(self, block: list[ast.stmt], lost: _Lost, owner: str) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for node in block:
            self._pending, self._line = [], node.lineno
            if isinstance(node, Function | ast.ClassDef):
                kept += [node] * self._definition(node, lost, owner)
            elif hasattr(node, "body"):
                kept += self._compound(node, lost, owner)
            else:
                is_kept = self._simple(node, lost, owner)
                kept += self._pending + [node] * is_kept
        return kept

    def _definition(self, node: Function | ast.ClassDef, lost: _Lost, owner: str) -> bool:
        cause = self._cause([*node.decorator_list, *getattr(node, "bases", ())], lost)
        can_cut = self._can_cut
        inner = dict(lost)
        if isinstance(node, Function):
            called = owner if node.name == "__init__" else node.name
            own = bound_names(node) | {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}
            inner = {name: why for name, why in (self.anywhere | lost).items() if name not in own}
            for name, why in self.anywhere.items():
                if name.startswith((f"{called}:", f"{owner}:self.")):
                    inner[name.partition(":")[2]] = why
            self._can_cut &= node.name not in _SAMPLE_METHODS
            if node.name in _SAMPLE_METHODS and (lack := self._cause(node.body, inner)):
                self.anywhere[f"{owner}()"] = lack
            if node.name == "forward":  # with a line dropped or cut it would be another model
                if lack := self._cause(node.body, inner):
                    self._result.gaps.append((lack, node.lineno))
                return True
        gaps = len(self._result.gaps)
        node.body = self._block(node.body, inner, node.name) or parse("pass")
        self._can_cut = can_cut
        if node.name == "__init__":
            self.anywhere |= {
                f"{owner}:{name}": why for name, why in inner.items() if name.startswith("self.")
            }
        if cause:
            self.anywhere[f"{node.name}()"] = cause
        if f"{node.name}()" not in self.anywhere or node.name.startswith("__"):
            return True
        if not cause and isinstance(node, ast.ClassDef):
            del self._result.gaps[gaps:]
        self._result.dropped.append(node.lineno)
        lost[node.name] = self.anywhere[f"{node.name}()"]
        return False

    def _compound(self, node: ast.stmt, lost: _Lost, owner: str) -> list[ast.stmt]:
        for name, part in ast.iter_fields(node):
            if isinstance(part, ast.expr) and name != "target":
                setattr(node, name, self._mended(part, lost, "", can_cut=isinstance(node, ast.For)))
        header = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr | ast.withitem)]
        before, cause = self._pending, self._cause(header, lost)
        if cause and isinstance(node, ast.With):
            lost |= {name: cause for part in header for name in keys(part, ast.Store)}
            self._result.dropped.append(node.lineno)
            return self._block(node.body, lost, owner)
        if cause and isinstance(node, ast.For) and self._can_cut and self._uses.is_training_loop(node):
            is_counted = last_name(node.iter) == "enumerate"
            self._cut("loader", Kind.LOADER, node.iter, roots(node.iter)[0])
            node.iter = expression("enumerate(loader)" if is_counted else "loader")
        elif cause:
            self._drop(node, cause, lost, owner)
            return self._pending
        for name in keys(getattr(node, "target", ast.Pass()), ast.Store):
            lost.pop(name, None)
        for holder in (node, *getattr(node, "handlers", ())):
            for name in ("body", "orelse", "finalbody"):
                if block := getattr(holder, name, None):
                    setattr(holder, name, self._block(block, lost, owner) or parse("pass"))
        return [*before, node]

    def _simple(self, node: ast.stmt, lost: _Lost, owner: str) -> bool:
        targets = [
            key(part) for target in getattr(node, "targets", ()) for part in getattr(target, "elts", [target])
        ]
        value = getattr(node, "value", None)
        if isinstance(value, ast.expr):
            holes = {hole.name for hole in self._result.holes.values()}
            cause = self._cause([value], lost)
            is_loaded = cause or keys(value) & holes or last_name(value) in self._uses.definitions
            is_given = self._given.intersection(targets) - holes and is_loaded
            if cause and not is_given and (len(targets) == 1 or not kind_of(value)):
                name = targets[0] if len(targets) == 1 else ""
                if not (kind_of(value) and name):
                    can_cut = not (
                        isinstance(node, ast.Expr) and last_name(value) in ("print", "load_state_dict")
                    )
                    vars(node)["value"] = self._mended(value, lost, name, can_cut=can_cut)
            elif is_given and all(targets) and not keys(value) & set(targets):
                self._drop(node, cause or "its data", lost, owner)
                return False
        if cause := self._cause([node], lost):
            self._drop(node, cause, lost, owner)
            return False
        for name in keys(node, ast.Store) | (bound_names(node) if isinstance(node, Import) else set()):
            lost.pop(name, None)
        return True

    def _drop(self, node: ast.stmt, cause: str, lost: _Lost, owner: str) -> None:
        filled = (call.func for call in calls(node) if last_name(call) in ("append", "extend"))
        names = keys(node, ast.Store) | {key(getattr(method, "value", method)) for method in filled} - {""}
        value = node.value if isinstance(node, ast.Assign) else None
        self._pending = []
        for name in sorted(names, key=ast.unparse(node).find):
            kind = self._kind(name, value) if self._can_cut and not hasattr(node, "body") else None
            lost.pop(name, None)
            if kind and not isinstance(node, ast.AugAssign):
                self._cut(name, kind, value)
            else:
                lost[name] = cause
        marks = [ast.unparse(mark) for mark in self._pending]
        holes = [self._result.holes[mark] for mark in marks]
        is_pair = (
            len(holes) == 2 and holes[0].kind is holes[1].kind and holes[0].kind in (Kind.ARRAY, Kind.TENSOR)
        )
        if is_pair and not any(hole.is_label for hole in holes) and "split" not in ast.unparse(node):
            self._result.holes[marks[1]] = replace(holes[1], is_label=True)  # as in `x, y = load()`
        if any(isinstance(part, ast.Return | ast.Yield) for part in ast.walk(node)):
            self.anywhere[f"{owner}()"] = cause
        if any(re.fullmatch(r"(?i)backward|fit|\w*(model|net)", last_name(call)) for call in calls(node)):
            self._result.gaps.append((cause, node.lineno))
        if not self._pending:
            self._result.dropped.append(node.lineno)
            self._result.causes[node.lineno] = cause

    def _kind(self, name: str, value: ast.expr | None) -> Kind | None:
        used, formed = self._uses.kind(name), kind_of(value) if value else None
        if value and last_name(value) == "DataLoader":
            return Kind.LOADER
        if used in (Kind.DATASET, Kind.LOADER):
            return used
        if name in self._given:
            return Kind.ARRAY if formed is Kind.ARRAY or self._uses.is_array(name) else Kind.TENSOR
        return None if self._uses.is_opaque(name) else formed or used

    def _mended(self, node: ast.expr, lost: _Lost, hint: str, *, can_cut: bool = True) -> ast.expr:
        """The expression with holes in place of its lost parts, where their form or their place allows."""

        def part(inner: ast.expr, kind: Kind | None, name: str) -> ast.expr:
            if not (kind and can_cut and self._can_cut and self._cause([inner], lost)):
                return self._mended(inner, lost, hint, can_cut=can_cut)
            if key(inner):
                name = key(inner)
                lost.pop(name, None)
            elif not name or name in (
                hole.name for hole in self._result.holes.values() if hole.line == self._line
            ):
                name = self._result.new_name(inner, kind)
            self._cut(name, kind, inner, hint)
            return ast.Name(name, ast.Load())

        def change(inner: ast.expr) -> ast.expr | None:
            if not self._cause([inner], lost):
                return inner
            if (kind := kind_of(inner)) and can_cut and self._can_cut:
                return part(inner, kind, "" if kind is Kind.NUMBER else hint)
            if self._is_source(inner) or isinstance(inner, ast.ListComp | ast.GeneratorExp | ast.Lambda):
                return inner
            if not isinstance(inner, ast.Call):
                return None
            if self._cause([inner.func], lost):
                inner.func = self._mended(inner.func, lost, hint, can_cut=can_cut)
                return inner
            name, kind = last_name(inner), None
            if name == "DataLoader":
                kind = Kind.DATASET
                inner.keywords = [
                    k for k in inner.keywords if k.arg == "dataset" or not self._cause([k], lost)
                ]
            elif re.fullmatch(r"from_numpy|(as_)?tensor|\w*Tensor", name):
                kind = Kind.ARRAY
            elif name == "TensorDataset" or self._uses.is_model(inner.func):
                kind = Kind.TENSOR
            inner.args = [part(argument, kind, hint * (kind is Kind.ARRAY)) for argument in inner.args]
            for option in inner.keywords:
                option.value = part(option.value, kind if option.arg == "dataset" else None, "")
            return self._without_lost_arguments(inner, lost)

        holder = ast.Expr(node)
        rewrite(holder, change)
        return holder.value

    def _without_lost_arguments(self, call: ast.Call, lost: _Lost) -> ast.Call:
        """The program's own function may well do without a logger or a path."""
        gone = []
        for function, parameter, value in self._uses.parameters(call):
            if cause := self._cause([value], lost):
                self.anywhere[f"{function}:{parameter}"] = cause
                gone.append(value)
        rewrite(call, lambda node: ast.Constant(None) if node in gone else None)
        return call

    def _cut(self, name: str, kind: Kind, value: ast.expr | None, feeds: str = "") -> None:
        batch = self._uses.batch(feeds or name) if kind in (Kind.DATASET, Kind.LOADER) else None
        mark, source = _MARK.format(len(self._result.holes)), ast.unparse(value) if value else ""
        is_label = self._uses.is_label(name) or bool(
            re.search(r"(?<!drop\()'(label|target|class|y)s?'\]", source)
        )
        self._result.holes[mark] = Hole(name, kind, self._line, is_label, batch, source)
        self._pending += parse(mark, self._line)

    def _is_source(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and (
            self._files.reads(node) or f"{last_name(node)}()" in self.anywhere
        )

    def _cause(self, nodes: Sequence[ast.AST], lost: _Lost) -> str | None:
        datasets = {hole.name for hole in self._result.holes.values() if hole.kind is Kind.DATASET}
        for root in nodes:
            own = {
                name
                for n in ast.walk(root)
                if isinstance(n, ast.comprehension)
                for name in keys(n.target, ast.Store)
            }
            for node in ast.walk(root):
                if key(node) in lost.keys() - own and not isinstance(getattr(node, "ctx", None), ast.Store):
                    return lost[key(node)]
                if self._is_source(node):
                    return self.anywhere.get(f"{last_name(node)}()", "its data")
                if isinstance(node, ast.Attribute) and key(node.value) in datasets:
                    return "its data"
        return None
