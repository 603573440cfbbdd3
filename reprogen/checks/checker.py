"""The flow of a check: read, mend, judge, run."""

import functools
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..report.files import write_atomically
from ..text.lines import Text, UnreadableError, decode
from ..text.python import parses
from .document import Block, Document, Problem
from .findings import CheckResult, Finding, Snippet
from .fix import mend
from .header import read_header
from .ignores import Ignores
from .read import read
from .rules import judge
from .settings import Settings, find_settings, known_codes
from .targets import find_files

_MAX_BYTES = 1 << 20  # 16 times the longest issue that GitHub takes
_TEXT = "<text>"


def check(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    *,
    text: str | None = None,
    fix: bool = False,
    run: bool = False,
    ignore: Iterable[str] = (),
    python: str | os.PathLike[str] | None = None,
    yes: bool = False,
) -> CheckResult:
    """Check repros, Markdown files and issue forms at `paths`, and the Markdown of an issue in `text`.

    `fix` rewrites files, and returns the mended text. Only `run` executes code: each repro that has a
    header, with the interpreter `python`, and where the kernel cannot isolate it only with `yes`.
    `ignore` adds to the codes that `[tool.reprogen]` switches off.
    A malformed file is a finding; a missing file or a bad setting raises `InputError`.
    """
    files = find_files([paths] if isinstance(paths, str | os.PathLike) else paths)
    if python is not None and not run:
        raise InputError("--python has no use without --run")
    ignored = known_codes([ignore] if isinstance(ignore, str) else ignore)

    @functools.cache
    def settings_in(folder: Path) -> Settings:
        settings = find_settings(folder)
        return replace(settings, ignore=settings.ignore | ignored)

    # All that can be refused is refused before the first file changes.
    inputs = [(path, _contents(path), settings_in(Path(os.path.abspath(path)).parent)) for path in files]
    job = _Job(fix=fix, python=_interpreter(python) if run else None, yes=yes)
    if text is not None:
        text = job.check(Text(text), None, settings_in(Path.cwd())).raw
    for path, data, settings in inputs:
        job.check_file(path, data, settings)
    return CheckResult(
        findings=tuple(job.findings),
        snippets=tuple(job.snippets),
        fixed=tuple(job.fixed),
        reproduced=tuple(job.reproduced),
        text=text,
    )


def _contents(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", str(path)) from error


def _interpreter(python: str | os.PathLike[str] | None) -> str:
    from ..runner.interpreter import find_python

    return find_python(python)


class _Job:
    def __init__(self, *, fix: bool, python: str | None, yes: bool) -> None:
        self._fix, self._python, self._yes = fix, python, yes
        self.findings: list[Finding] = []
        self.snippets: list[Snippet] = []
        self.fixed: list[str] = []
        self.reproduced: list[Snippet] = []

    def check_file(self, path: Path, data: bytes, settings: Settings) -> None:
        """Decode and check one file."""
        try:
            if len(data) > _MAX_BYTES:
                raise UnreadableError("the file is over 1 MB, far too long for a repro or a template")
            text = decode(data, is_python=path.suffix.lower() == ".py")
        except UnreadableError as error:
            if "malformed-file" not in settings.ignore:
                self._add(str(path), [Problem(error.line, "malformed-file", str(error))])
            return
        # Files are written in UTF-8, which would change other bytes of one in another encoding.
        self.check(text, path, settings, may_change=text.raw.encode() == data)

    def check(self, text: Text, path: Path | None, settings: Settings, *, may_change: bool = True) -> Text:
        """Check a text, after mending it if asked to, and return it as it then stands."""
        name, document = str(path or _TEXT), read(text, path)
        if self._fix and may_change:
            document = mend(document, path, settings)
        if document.text.raw != text.raw:
            if path:
                _write(path, document.text.raw)
            self.fixed.append(name)
        self.snippets += [_snippet(name, block) for block in document.blocks]
        self._add(name, [*judge(document, settings), *self._run(document, path, settings)])
        return document.text

    def _add(self, name: str, problems: Iterable[Problem]) -> None:
        self.findings += sorted(
            {Finding(path=name, line=p.line, code=p.code, message=p.message) for p in problems}
        )

    def _run(self, document: Document, path: Path | None, settings: Settings) -> list[Problem]:
        if self._python is None:
            return []
        from .rerun import rerun

        ignores, problems = Ignores(document, settings.ignore), []
        for block in document.blocks:
            code, header = block.code.text, read_header(block.code.text)
            if header is None:
                if document.is_script:
                    message = "the first line must say how the code fails, as in `# ValueError: the message`"
                    problems.append(Problem(block.opening, "missing-header", message, block.extent))
                continue
            problem = Problem(block.code.number(header.line), "not-reproduced", "", block.extent)
            if ignores.cover(problem) or not parses(code):
                continue
            if instead := rerun(code, header, path, self._python, yes=self._yes):
                problems.append(replace(problem, message=instead))
            else:
                self.reproduced.append(_snippet(str(path or _TEXT), block))
        return [problem for problem in problems if not ignores.cover(problem)]


def _snippet(name: str, block: Block) -> Snippet:
    return Snippet(path=name, line=block.code.numbers[0], source=block.code.text)


def _write(path: Path, text: str) -> None:
    if not os.access(path, os.W_OK):
        raise InputError("is read-only, so it cannot be fixed", str(path))
    try:
        write_atomically(path, text)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(path)) from error
