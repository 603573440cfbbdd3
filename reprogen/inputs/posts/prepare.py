"""From a post to the reading of its code that gives its error."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...errors import InputError
from ...oracle.target import Target
from ...prepared import Prepared
from ...runner.pool import Pool
from ...syntax.sources import parse_program
from ...text.prose import numbered
from ..nodata.filler import Candidate, Filler
from ..nodata.goal import goal_of
from ..nodata.inputs import Spec
from ..nodata.search import Attempt
from ..project import ensure_within_limits
from .indent import Reading, as_written, readings, source
from .names import in_running_order, with_missing_imports
from .separate import separate
from .stars import versions
from .statements import Statement, find_statements

_MAX_READINGS = 40
_MAX_SECONDS = 60
_PLAUSIBLE = 2.5  # the cost up to which a reading is a serious rival of the likeliest


@dataclass(frozen=True)
class _Version:
    statements: Sequence[Statement]
    reading: Reading
    doubt: str  # what sets it apart from the likeliest, on the line `reading.doubt`


def prepare_post(
    text: str,
    name: str,
    *,
    inputs: Mapping[str, Spec],
    expect: str | None,
    pool: Pool,
    args: Sequence[str] = (),
) -> Prepared:
    """Make a post's code show its error. It runs, but only through `pool`. `name` is for errors."""
    parts = separate(text)
    goal = goal_of(parts.errors[-1] if parts.errors else None, expect)
    statements, notes = find_statements(parts.rows, name)
    if not statements:
        raise InputError("holds no Python code; for an error alone, try `reprogen explain`", name)
    if len(parts.errors) > 1 and not expect:
        notes.append("The post shows several errors; took the last. Choose another with --expect.")
    message = goal.message if goal else ""
    spared = goal.missing_names if goal else set()
    filler = Filler(name, pool, inputs, goal, parts.text, is_post=True, args=args)

    def read(version: _Version) -> tuple[Candidate, list[str]]:
        code = source(version.statements, version.reading.depths)
        ensure_within_limits(code, name)
        repairs = notes + _repairs(statements, version)
        program = in_running_order(parse_program(code, name), spared, repairs)
        return filler.candidate(with_missing_imports(program, spared, repairs)), repairs

    likeliest, *others = _versions(statements, message, spared | set(inputs), name)
    first, first_notes = read(likeliest)
    found = first.search.fit()
    if first.search.hits(found) or (goal and goal.needs_a_gpu and found.runs_on):
        return filler.finish(first, first_notes)

    rival: _Version | None = None
    deadline = time.monotonic() + _MAX_SECONDS
    for version in others[:_MAX_READINGS]:
        is_plausible = version.reading.cost <= _PLAUSIBLE
        if time.monotonic() > deadline or not (goal or is_plausible):
            break
        try:
            candidate, repairs = read(version)
        except InputError:
            continue
        # What is undefined only in this reading would be filled with random data.
        if len(candidate.search.sketch.holes) > len(first.search.sketch.holes) or len(candidate.gaps) > len(
            first.gaps
        ):
            continue
        attempt = candidate.search.fit(found.guess)
        if candidate.search.hits(attempt) or (goal and goal.needs_a_gpu and attempt.runs_on and is_plausible):
            choice = f"Of several readings of line {version.reading.doubt}, took the one that fits the error."
            return filler.finish(candidate, [*repairs, choice])
        if rival is None and is_plausible and _differs(attempt, found):
            rival = version
    found = first.search.provoke()
    if rival and not first.search.hits(found):
        test = f"none gives {goal}" if goal else "the post shows no error to tell which is right"
        cause = f"the {rival.doubt} of this line is in doubt: its readings end differently, and {test}"
        raise InputError(f"{cause}; correct the line, or give --expect or --input", name, rival.reading.doubt)
    return filler.finish(first, first_notes)


def _versions(
    statements: Sequence[Statement], message: str, spared: set[str], name: str
) -> Iterator[_Version]:
    intact = as_written(statements)
    is_rendered = not intact or any(statement.rendered for statement in statements)
    wordings = versions(statements, message, spared, name) if is_rendered else [list(statements)]
    likeliest, *others = [intact] if intact else readings(wordings[0], name)
    yield _Version(wordings[0], likeliest, "")
    for wording in wordings[1:]:
        line = next(new.number for new, old in zip(wording, wordings[0], strict=True) if new.text != old.text)
        yield _Version(wording, Reading(likeliest.depths, 0, line), "lost `*`")
    yield from (_Version(wordings[0], reading, "indentation") for reading in others)


def _repairs(statements: Sequence[Statement], version: _Version) -> list[str]:
    notes = [
        f"Put back a lost `*` in line {new.number}, as a guess: `{new.text}`."
        for old, new in zip(statements, version.statements, strict=True)
        if old.text != new.text
    ]
    if not as_written(statements):
        lines = [
            s.number
            for s, depth in zip(statements, version.reading.depths, strict=True)
            if 4 * depth != s.indent
        ]
        notes.append(f"Restored the indentation, partly by guessing: {numbered('line', lines)}.")
    return notes


def _differs(attempt: Attempt, other: Attempt) -> bool:
    """Whether a reading ends differently. One that leaves a name without a value cannot be the author's."""
    if attempt.error and "NameError" in attempt.error.bases:
        return False
    if attempt.error and other.error:
        return not Target.recorded(other.error).matches(attempt.error)
    return bool(attempt.error or other.error)
