"""Tell an error that a program caught and gave up over from one that it got over.

Only the first is its failure. The probes say which statements have run since the error was caught.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from .describe import Json
from .recorder import Recorder, Site
from .snapshot import Snapshot

_Place = tuple[int, int]  # a file's index, and a line


@dataclass(frozen=True)
class Caught:
    """An error that one of the program's handlers caught."""

    time: int
    handler: Site
    identity: int  # the error's `id`; holding the error would keep its frames' tensors alive
    described: Json


class Aftermath:
    """What the program did after it caught an error."""

    def __init__(self, recorder: Recorder, caught: Caught) -> None:
        self._recorder, self._caught = recorder, caught
        self._sites = [site for site in recorder.sites if site.time > caught.time and site.key[0] in "el"]
        self._trees = {
            file: ast.parse(recorder.files[file][2])
            for file in {caught.handler.file, *(s.file for s in self._sites)}
        }
        self._open: set[_Place] = {(f["file"], f["line"]) for f in caught.described["frames"] if "file" in f}

    @property
    def went_on(self) -> bool:
        """Whether it got over the error.

        It has then fallen back on another value, computed with tensors or built layers. Printing is no work.
        """
        attempt, handler = self._attempt
        wanted = {name for part in attempt.body for name in _changed(part)}
        fallbacks = (n for n in ast.walk(handler) if isinstance(n, ast.Assign) and not _is_a_flag(n.value))
        if any(wanted.intersection(_changed(fallback)) for fallback in fallbacks):
            return True
        return any(
            _is_torchs(site.value) and not isinstance(self._statement(site), ast.Expr) for site in self._sites
        )

    @property
    def only_left(self) -> bool:
        """Whether it has since only reported, cleaned up, and passed on what the handler decided."""
        attempt, handler = self._attempt
        file = self._caught.handler.file
        inside = [site.time for site in self._sites if site.file == file and _holds(handler, site.key[1])]
        ended = max(inside, default=0)
        decided = {name for part in (handler, *attempt.body, *attempt.orelse) for name in _changed(part)}
        for site in sorted((s for s in self._sites if s.time > ended), key=lambda site: site.time):
            statement = self._statement(site)
            if isinstance(statement, ast.Expr | ast.Raise) or self._cleans_up(site):
                continue
            head = statement.test if isinstance(statement, ast.If) else statement
            if any((site.file, line) in self._open for line in _lines(head)):
                decided.update(_changed(head))  # it called the function that caught the error
            elif isinstance(statement, ast.If | ast.Return):
                if (read := set(_names(head))) and read.isdisjoint(decided):
                    return False
            else:
                return False
        return True

    @cached_property
    def _attempt(self) -> tuple[ast.Try | ast.TryStar, ast.ExceptHandler]:
        handler = self._caught.handler
        attempts = (n for n in ast.walk(self._trees[handler.file]) if isinstance(n, ast.Try | ast.TryStar))
        return next((a, h) for a in attempts for h in a.handlers if h.body[0].lineno == handler.key[1])

    def _around(self, site: Site) -> list[ast.stmt]:
        """The statements that hold it, outermost first."""
        found: list[ast.stmt] = []
        level: list[ast.AST] = [self._trees[site.file]]
        while level:
            level = [c for node in level for c in ast.iter_child_nodes(node) if _holds(c, site.key[1])]
            found += [node for node in level if isinstance(node, ast.stmt)]
        return found

    def _statement(self, site: Site) -> ast.stmt | None:
        return next(reversed(self._around(site)), None)

    def _cleans_up(self, site: Site) -> bool:
        finals = (part for node in self._around(site) for part in getattr(node, "finalbody", ()))
        return any(_holds(part, site.key[1]) for part in finals)


def _holds(node: ast.AST, line: int) -> bool:
    return isinstance(node, ast.match_case) or line in _lines(node)


def _lines(node: ast.AST | None) -> range:
    return range(getattr(node, "lineno", 0), getattr(node, "end_lineno", -1) + 1)


def _names(root: ast.AST | None) -> Iterator[str]:
    """Variables and attributes alike."""
    for node in ast.walk(root) if root else ():
        if isinstance(node, ast.Name | ast.Attribute):
            yield node.id if isinstance(node, ast.Name) else node.attr


def _changed(root: ast.AST | None) -> Iterator[str]:
    """What it assigns to, or fills as in `failures.append(error)`."""
    for node in ast.walk(root) if root else ():
        match node:
            case ast.Name(name, ast.Store()) | ast.Attribute(_, name, ast.Store()):
                yield name
            case ast.Subscript(holder, _, ast.Store()) | ast.Call(ast.Attribute(holder, "append" | "add")):
                yield next(_names(holder), "")


def _is_a_flag(value: ast.expr) -> bool:
    """As opposed to a value to work on with."""
    return ast.unparse(value) in ("None", "True", "False", "1", "2", "-1")


def _is_torchs(snapshot: Snapshot) -> bool:
    match snapshot:
        case ("tensor", *_):
            return True
        case ("object", _, built, _):
            return built is not None
    return False
