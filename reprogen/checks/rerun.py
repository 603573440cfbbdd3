"""Run a repro as a stranger's code, and compare its failure with its header."""

import glob
import re
from fnmatch import fnmatchcase
from pathlib import Path

from ..inputs.project import project_folders
from ..model import VALUES_FILE, Raised
from ..oracle.signature import headline, signature
from ..privacy.masks import scrub
from ..runner.interpreter import survey
from ..runner.pool import Job, Outcome, Pool
from ..runner.scratch import scratch_folder
from ..text.prose import one_line
from .header import Header

_SECONDS = 60
# What a header has in place of private text, and at the end of a message that was cut.
_MASK = re.compile(r"<(?:data|url|path|file|address|token|user)>|(?<=')\.\.\.(?=')|(?<!\S)\S*\.\.\.$")


def rerun(code: str, header: Header, path: Path | None, python: str, *, yes: bool) -> str | None:
    """Returns what happened instead, or None if the code failed as its header says."""
    project = project_folders(path or Path("issue"), Path.cwd())
    interpreter = survey(python, Path.cwd(), project)
    with (
        scratch_folder() as scratch,
        Pool(interpreter, scratch, project, is_strangers=True, yes=yes, fork=False) as pool,
    ):
        (outcome,) = pool.run([Job(code, _SECONDS, fresh=True, files=_values(code, path))])
    if outcome.error and not outcome.passed and is_as_stated(header, outcome.error):
        return None
    return f"the header says {header.type}, but the code {_instead(outcome)}"


def _values(code: str, path: Path | None) -> dict[str, bytes]:
    """The files that `--keep-values` put beside it. A link could lead to any file of the user's."""
    files = [path.with_name(name) for name in re.findall(VALUES_FILE, code)] if path else []
    return {file.name: file.read_bytes() for file in files if file.is_file() and not file.is_symlink()}


def is_as_stated(header: Header, error: Raised) -> bool:
    if header.type.rpartition(".")[2] != error.type.rpartition(".")[2]:
        return False
    parts = _MASK.split(_without_noise(header.message or "..."))
    pattern = "*".join(glob.escape(_comparable(part)) for part in parts)
    # Which words are private depends on the machine, so the header may mask more or fewer of them.
    messages = (headline(error.message), scrub(headline(error.message)))
    return any(fnmatchcase(_comparable(_without_noise(message)), pattern) for message in messages)


def _without_noise(message: str) -> str:
    return re.sub(r"\d{7,}", "<number>", signature(Raised("", message)).message)


def _comparable(text: str) -> str:
    """A header has its own spacing, and only printable characters."""
    return "".join(character for character in text if character.isprintable() and character != " ")


def _instead(outcome: Outcome) -> str:
    if outcome.limit:
        return f"went over its {outcome.limit} limit"
    if outcome.passed:
        return "ran without an error"
    if outcome.error is None:
        return f"ended with status {outcome.status}"
    error = f"raised {outcome.error.type}: {one_line(scrub(headline(outcome.error.message)), 200)}"
    is_missing = outcome.error.type == "ModuleNotFoundError"
    return f"{error}; --python names another interpreter" if is_missing else error
