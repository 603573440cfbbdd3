"""Find the calls that need a file or a download that the code does not make itself."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from ..knowledge.io import Effect, effect_of, effect_of_path_method

_NEEDS_PATH = (Effect.OPENS, Effect.READS, Effect.CHANGES_FOLDER)
_MAKES_PATH = (Effect.WRITES, Effect.HOUSEKEEPING)
# A false finding stops a commit, so a call that merely sounds like a write excuses a later read.
_MAY_WRITE = re.compile(r"export|\w*write\w*|to_\w+|tofile")
_DATA_FILE = re.compile(r".+\.(csv|tsv|jsonl?|ya?ml|txt|np[yz]|pkl|h5|pth?|ckpt|bin|png|jpe?g|wav|parquet)")
_ALWAYS_THERE = ("/dev/", "/proc/")
_PATH_KEYWORDS = re.compile(r"f|fp|root|name|top|.*(file|path|dir).*")

_Parts = tuple[set[str], set[str], set[str]]  # the strings, variables and calls that make up a value


def outside_needs(tree: ast.Module) -> Iterator[tuple[ast.Call, str, str]]:
    """Yield each call that needs a file or a download, with a code and a message."""
    code = _Code(tree)
    for call in code.calls:
        shown = code.name(call.func, resolve=False).lstrip(".")
        need = code.need(call)
        if need == "download":
            yield call, need, f"`{shown}` needs a download; use random weights and inputs instead"
        elif need:
            yield call, need, f"`{shown}` reads a local file; make the data in the script instead"


class _Code:
    def __init__(self, tree: ast.Module) -> None:
        self._aliases: dict[str, str] = {}
        self._values: dict[str, list[ast.expr]] = defaultdict(list)
        self._defined: set[str] = set()
        self._in_functions: set[ast.AST] = set()
        for node in ast.walk(tree):
            self._note(node)
        self.calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        self._writes = [(call, self._parts(path)) for call in self.calls for path in self._written(call)]

    def _note(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            self._aliases |= {alias.asname: alias.name for alias in node.names if alias.asname}
        elif isinstance(node, ast.ImportFrom):
            self._aliases |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
        elif isinstance(node, ast.FunctionDef):
            self._defined.add(node.name)
            self._in_functions.update(ast.walk(node))
        elif isinstance(node, ast.ClassDef):
            self._defined.add(node.name)
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                for part in target.elts if isinstance(target, ast.Tuple) else [target]:
                    self._values[self.name(part)].append(node.value)
        elif isinstance(node, ast.AnnAssign) and node.value:
            self._values[self.name(node.target)].append(node.value)
        elif isinstance(node, ast.withitem) and node.optional_vars:
            self._values[self.name(node.optional_vars)].append(node.context_expr)
        elif isinstance(node, ast.For | ast.comprehension):
            self._values[self.name(node.target)].append(node.iter)

    def name(self, node: ast.expr, *, resolve: bool = True) -> str:
        """Spell a dotted name: `a.b.c`, or `.c` where the start is no plain name."""
        members = ""
        while isinstance(node, ast.Attribute):
            members = f".{node.attr}{members}"
            node = node.value
        start = node.id if isinstance(node, ast.Name) else ""
        return (self._aliases.get(start, start) if resolve else start) + members

    def _effect(self, name: str) -> Effect | None:
        """The code's own `load_dataset` is judged by its body, not by its name."""
        return None if name.removeprefix("self.") in self._defined else effect_of(name)

    def need(self, call: ast.Call) -> str | None:
        """The code of the finding for this call, if it needs something from outside."""
        name = self.name(call.func)
        if self._asks_for_download(call, name):
            return "download"
        path = self._read(call, name)
        if path is None:
            return None
        parts = self._parts(path)
        if self._is_made_here(call, parts):
            return None
        if any(re.match(r"(https?|ftp|s3|gs|hf)://", text) for text in parts[0]):
            return "download"
        is_local = any(re.match(r"[./~]|[A-Za-z]:[\\/]", text) for text in parts[0])
        return "download" if self._effect(name) is Effect.DOWNLOADS and not is_local else "local-file"

    def _asks_for_download(self, call: ast.Call, name: str) -> bool:
        if self._effect(name) is Effect.SHELL:
            return any(re.match(r"(wget|curl|gdown|git clone)\b", text) for text in self._parts(call)[0])
        for keyword in call.keywords:
            is_on = not isinstance(keyword.value, ast.Constant) or bool(keyword.value.value)
            is_zoo = keyword.arg == "weights" and re.match(r"(torchvision\.)?models\.", name)
            if is_on and (is_zoo or keyword.arg in ("download", "pretrained")):
                return isinstance(keyword.value, ast.Constant) or bool(is_zoo)
        return False

    def _read(self, call: ast.Call, name: str) -> ast.expr | None:
        """The expression that says what the call reads."""
        method, path = name.rpartition(".")[2], _first_argument(call)
        if self._effect(name) is Effect.DOWNLOADS:
            # This one wraps a tensor.
            return None if re.search(r"Embedding(Bag)?\.from_pretrained", name) else path or call
        if self._effect(name) in _NEEDS_PATH:
            return None if _has_writing_mode(call) else path
        if isinstance(call.func, ast.Attribute) and effect_of_path_method(method) in _NEEDS_PATH:
            is_path = method != "open" or bool({"Path", "pathlib.Path"} & self._parts(call.func.value)[2])
            return call.func.value if is_path and not _has_writing_mode(call) else None
        is_library = name.partition(".")[0] in {full.partition(".")[0] for full in self._aliases.values()}
        if path and ("." in name or is_library) and re.match("read|load|from_.*file", method):
            return path if any(map(_DATA_FILE.fullmatch, self._parts(path)[0])) else None
        return None

    def _written(self, call: ast.Call) -> list[ast.expr]:
        name = self.name(call.func)
        method = name.rpartition(".")[2]
        opens = _has_writing_mode(call)
        if isinstance(call.func, ast.Attribute) and (
            effect_of_path_method(method) in _MAKES_PATH or (opens and method == "open")
        ):
            return [call.func.value, *call.args[:1]]
        if opens or effect_of(name) in _MAKES_PATH or _MAY_WRITE.fullmatch(method):
            return [
                *call.args[:3],
                *(k.value for k in call.keywords if _PATH_KEYWORDS.fullmatch(k.arg or "")),
            ]
        return []

    def _is_made_here(self, call: ast.Call, parts: _Parts) -> bool:
        strings, variables, calls = parts
        # What comes from another reading call is reported there.
        if any(self._effect(name) in (Effect.SCRATCH, *_NEEDS_PATH) for name in calls):
            return True
        if variables in ({"__file__"}, {"os", "os.devnull"}) and not strings:
            return True
        if any(text.startswith(_ALWAYS_THERE) for text in strings):
            return True
        for write, (written, through, _) in self._writes:
            may_be_earlier = (
                write.lineno <= call.lineno or write in self._in_functions or call in self._in_functions
            )
            is_same = _stems(strings) <= _stems(written) if strings else bool(variables & through)
            is_its_folder = any(text.startswith(f"{folder}/") for folder in strings for text in written)
            if write is not call and may_be_earlier and (is_same or is_its_folder):
                return True
        return False

    def _parts(self, value: ast.expr) -> _Parts:
        strings, variables, calls = parts = (set[str](), set[str](), set[str]())
        pending: list[ast.AST] = [value]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                strings.add(node.value)
            elif isinstance(node, ast.Call):
                calls.add(self.name(node.func))
                pending += [*node.args, *([node.func.value] if isinstance(node.func, ast.Attribute) else [])]
            elif isinstance(node, ast.Name | ast.Attribute):
                name = self.name(node)
                if isinstance(node, ast.Attribute) and not name.startswith("self."):
                    pending.append(node.value)
                if name not in variables:
                    variables.add(name)
                    pending += self._values.get(name, [])
            else:
                pending += ast.iter_child_nodes(node)
        return parts


def _first_argument(call: ast.Call) -> ast.expr | None:
    named = (keyword.value for keyword in call.keywords if _PATH_KEYWORDS.fullmatch(keyword.arg or ""))
    return call.args[0] if call.args else next(named, None)


def _has_writing_mode(call: ast.Call) -> bool:
    is_method = isinstance(call.func, ast.Attribute) and call.func.attr == "open" and len(call.args) == 1
    positional = call.args if is_method else call.args[1:2]
    modes = [*positional, *(k.value for k in call.keywords if k.arg == "mode")]
    return any(
        isinstance(mode, ast.Constant) and re.fullmatch(r"[wax][bt+]{0,2}(:\w+)?", str(mode.value))
        for mode in modes
    )


def _stems(paths: set[str]) -> set[str]:
    """numpy adds the suffix when it saves."""
    return {re.sub(r"^\./|\.np[yz]$", "", path) for path in paths}
