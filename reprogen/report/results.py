"""Turn a program, and what became of it, into a `Result`."""

import sys
from collections.abc import Mapping
from dataclasses import replace

import libcst as cst

from ..child.installation import Installation
from ..draft.drafter import Drafter
from ..draft.plan import Plan
from ..finish.anonymise.anonymiser import anonymised
from ..finish.anonymise.review import review
from ..finish.anonymise.vocabulary import Vocabulary
from ..finish.anonymise.wording import public_message, public_type
from ..model import Raised
from ..oracle.signature import headline
from ..privacy.masks import scrub
from ..result import Condition, Failure, Result, Status
from ..syntax.program import Mark, Program
from ..text.prose import one_line
from .layout import format_program
from .original import circumstances, frameworks
from .post import post
from .repro import CONFIRMED, CONFIRMED_WITH_VALUES, repro_file

_MAX_MESSAGE = 2000
_CAUSE_KEPT = "It was confirmed to fail in a fresh interpreter (cause kept)."
_NOT_CHECKED = "It was confirmed to fail in a fresh interpreter (cause not checked)."
_PARTIAL = "The repro starts inside the failing computation, so the cause may lie in code that it leaves out."
_STANDS_ALONE = "The script below needs no data or other files, and its inputs are random."
_NEEDS_VALUES = "The script below needs the `values-*.pt` files that go with this post, which hold real data."


class Reporter:
    def __init__(self, drafter: Drafter, vocabulary: Vocabulary, installation: Installation) -> None:
        self._vocabulary = vocabulary
        self._drafter, self._installation = drafter, installation
        self._failure = circumstances(drafter)

    def claim(
        self,
        program: Program,
        plan: Plan,
        error: Raised,
        versions: Mapping[str, str],
        values: Mapping[str, bytes],
    ) -> Result:
        """The result as it will be if its very code is confirmed. `error` is the program's own."""
        failure = replace(
            self._failure, type=error.type, message=one_line(scrub(headline(error.message)), _MAX_MESSAGE)
        )
        verdict = CONFIRMED_WITH_VALUES if values else CONFIRMED
        result = self._result(
            Status.CONFIRMED, "The repro fails the same way.", program, failure, verdict, versions
        )
        notes = [_PARTIAL] * plan.partial
        for name in sorted(frameworks(_paths(self._drafter.program)) - frameworks(_paths(program))):
            notes.append(f"The original ran under {name}; the repro does without.")
        return replace(result, level=plan.level, values=values, notes=tuple(notes))

    def confirmed(self, claim: Result, error: Raised) -> Result:
        needs = _NEEDS_VALUES if claim.values else _STANDS_ALONE
        sentences = [needs, _CAUSE_KEPT if claim.cause_kept else _NOT_CHECKED, *claim.notes]
        return replace(claim, markdown=post(claim, sentences, error.traceback))

    def unconfirmed(self, program: Program, reason: str, status: Status = Status.UNCONFIRMED) -> Result:
        vocabulary, versions = self._vocabulary, self._drafter.recording.versions
        message = public_message(vocabulary, self._installation)
        failure = replace(self._failure, type=public_type(vocabulary), message=message)
        program = anonymised(program, vocabulary)
        result = self._result(status, reason, program, failure, f"NOT CONFIRMED. {reason}", versions)
        return _with_unconfirmed_post(result)

    def condition(self, fact: str, change: str, mark: Mark) -> Condition:
        marks = self._drafter.program.marks
        home = "the original" if mark.file == 0 else "a module of the original"
        place = f", from {marks.place(mark)} of {home}" if mark.line else ""
        path = self._drafter.recording.files[mark.file].path if mark.file is not None else None
        text = f"{fact}{place}. {change}, the repro runs to its end."
        if marks.prepared or not mark.line:  # its lines are not those of a file
            return Condition(text=text)
        return Condition(text=text, file=path, line=mark.line)

    def _result(
        self,
        status: Status,
        reason: str,
        program: Program,
        failure: Failure,
        verdict: str,
        seen: Mapping[str, str],
    ) -> Result:
        code, recording = format_program(program), self._drafter.recording
        packages = sorted({path.partition(".")[0] for path in _paths(program)} - {"torch"})
        versions = _public_versions(seen) | {
            p: v for p in packages if (v := recording.imported.get(p)) and _is_package(p)
        }
        return Result(
            status=status,
            reason=reason,
            code=repro_file(code or "pass", failure, versions, verdict),
            failure=failure,
            review=review(program, self._drafter.redactor),
            versions=versions,
            original_lines=sum(_code_lines(source.text) for source in recording.files),
            lines=_code_lines(code),
            _sources=tuple(source.path for source in recording.files),
        )


def unconfirmed_post(
    program: Program, vocabulary: Vocabulary, reason: str, seen: Mapping[str, str], installation: Installation
) -> Result:
    """For code whose posted error does not show on this machine. The program has been anonymised."""
    failure = Failure(type=public_type(vocabulary), message=public_message(vocabulary, installation))
    code, versions = format_program(program), _public_versions(seen)
    result = Result(
        status=Status.UNCONFIRMED,
        reason=reason,
        code=repro_file(code, failure, versions, f"NOT CONFIRMED. {reason}"),
        failure=failure,
        review=review(program, vocabulary.redactor),
        versions=versions,
        lines=_code_lines(code),
    )
    return _with_unconfirmed_post(result)


def _with_unconfirmed_post(result: Result) -> Result:
    sentences = ["**Not confirmed:** the script below is not known to show this error.", result.reason]
    return replace(result, markdown=post(result, sentences, ""))


def _public_versions(seen: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in seen.items() if key != "gpu"} | {"device": seen.get("gpu", "CPU")}


def _code_lines(text: str) -> int:
    return sum(bool(line.strip()) and not line.lstrip().startswith("#") for line in text.splitlines())


def _is_package(name: str) -> bool:
    return name not in sys.stdlib_module_names


def _paths(program: Program) -> set[str]:
    return {
        path
        for node in program.parent
        if isinstance(node, cst.Name | cst.Attribute) and (path := program.scopes.path(node))
    }
