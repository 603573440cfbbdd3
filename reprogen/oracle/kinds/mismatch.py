"""A check that compares two results. Almost any broken program fails one, so the error alone says little."""

import libcst as cst

from ...knowledge.torch_api import COMPARISONS
from ...model import Atom, Raised
from ...syntax.calls import keywords
from ...syntax.program import Mark
from ..fault import FaultProperty
from ..trial import Trial
from .base import FailureKind


class Mismatch(FailureKind):
    """`assert_close`, `gradcheck` or one of their kin fails."""

    fault = FaultProperty.OTHER

    def recognises(self, error: Raised, until: str | None) -> bool:
        last = error.frames[-1].module if error.frames else ""
        return last.startswith(COMPARISONS) and error.type.endswith(("AssertionError", "GradcheckError"))


def keeps_both_sides(best: Trial, candidate: Trial) -> bool:
    """Whether each call that is left has the options, the modes and the range of shapes that it had."""
    before = _calls(best)
    return all(before.get(mark, looks) == looks for mark, looks in _calls(candidate).items())


def _calls(trial: Trial) -> dict[Mark, object]:
    found: dict[Mark, object] = {}
    for call in trial.program.find(cst.Call):
        if (record := trial.records.get(call)) and (record.kinds or not isinstance(record.value, Atom)):
            shapes = frozenset((kind.shape, kind.dtype) for kind in record.kinds)
            callee = trial.value(call.func)
            is_own = getattr(getattr(callee, "cls", callee), "module", "") == "__main__"
            if not is_own:
                found[trial.program.mark(call)] = (
                    shapes,
                    set(keywords(call)),
                    getattr(callee, "training", None),
                )
    return found
