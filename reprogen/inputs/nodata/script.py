"""`--no-data`: a script and its modules, with random tensors in place of the files that it reads."""

import ast
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from ...child.imports import read_source
from ...errors import InputError
from ...oracle.posted import target_of
from ...prepared import Prepared
from ...runner.pool import Pool
from ...text.python import parse
from ..project import check_script
from .filler import Filler
from .inputs import Spec

_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_MAX_SETTINGS_BYTES = 16_000  # a longer file is taken for data
_Modules = dict[Path, tuple[Path, ast.Module]]  # by the path that imports it: each file, and its tree


def prepare_script(
    path: str | os.PathLike[str],
    *,
    inputs: Mapping[str, Spec],
    expect: str | None,
    pool: Pool,
    args: Sequence[str] = (),
) -> Prepared:
    script, target = Path(path), target_of(None, expect)
    text, tree = _read(script)
    installation = pool.python.installation
    roots = [script.parent, *map(Path, installation.own_roots)]

    def locate(name: Path) -> Path | None:
        file = next((root / name for root in roots if (root / name).is_file()), None)
        return file if file and not installation.is_published(str(file)) else None

    modules = _modules(tree, Path(), locate, {})
    files = {name.as_posix(): file.read_bytes() for name, (file, _) in modules.items()}
    trees = [tree, *(module for _, module in modules.values())]
    strings = [n.value for t in trees for n in ast.walk(t) if isinstance(n, ast.Constant)]
    files |= _settings(script.parent, [*args, *(value for value in strings if isinstance(value, str))])
    filler = Filler(os.fspath(path), pool, inputs, target, text, args=args, files=files, modules=trees[1:])
    candidate = filler.candidate(tree)
    candidate.search.fit()
    candidate.search.provoke()
    return filler.finish(candidate)


def _read(path: Path) -> tuple[str, ast.Module]:
    check_script(path, str(path))
    text = read_source(str(path))
    tree = parse(text)
    if isinstance(tree, SyntaxError):
        raise InputError(f"syntax error: {tree.msg}", str(path), tree.lineno)
    return text, tree


def _modules(
    tree: ast.Module, folder: Path, locate: Callable[[Path], Path | None], found: _Modules
) -> _Modules:
    """The user's files that a tree imports, directly or not. `folder` is that of its package."""
    for name in _imported(tree, folder):
        if name not in found and (file := locate(name)):
            found[name] = file, _read(file)[1]
            _modules(found[name][1], name.parent, locate, found)
    return found


def _imported(tree: ast.Module, folder: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for alias in node.names:
            place = [Path(), folder, *folder.parents][min(level, len(folder.parents) + 1)]
            for part in filter(None, f"{module}.{alias.name}".split(".")):
                place /= part
                yield from (place / "__init__.py", place.with_name(f"{part}.py"))


def _settings(folder: Path, names: Sequence[str]) -> dict[str, bytes]:
    """The small configuration files that the code or its arguments name."""
    files = {}
    for name in (os.path.normpath(name.rpartition("=")[2]) for name in names if name.endswith(_SETTINGS)):
        path = folder / name
        is_inside = not os.path.isabs(name) and not name.startswith("..")
        if is_inside and os.path.isfile(path) and path.stat().st_size <= _MAX_SETTINGS_BYTES:
            content = path.read_bytes()
            if path.suffix != ".json" or (content.lstrip().startswith(b"{") and content.count(b",") < 100):
                files[Path(name).as_posix()] = content
    return files
