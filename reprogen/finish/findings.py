"""What further runs show about a confirmed repro, and so what may be claimed for it."""

import re
from dataclasses import dataclass

from ..budget import Budget
from ..draft.plan import Plan
from ..journal import Journal
from ..knowledge.torch_errors import LATE_REPORT
from ..model import Raised
from ..oracle.cause import Cause
from ..oracle.cures import OneTurn
from ..oracle.fault import OF_VALUES, FaultProperty
from ..oracle.kinds import kind_of
from ..oracle.kinds.device_assert import is_late
from ..oracle.kinds.no_engine import NoEngine
from ..oracle.makers import disagree, lost_makers
from ..oracle.replaced import computed_outside
from ..result import Experiment
from ..syntax.program import Program
from .anonymise.vocabulary import Vocabulary
from .evidence import proofs
from .experiments import experiments
from .memory import Holder, holders
from .placement import Placed
from .real_sizes import has_small_sizes
from .what_matters import Matter, matter


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The facts behind a confirmed result."""

    level: str
    is_partial: bool  # it starts inside the failing computation
    has_small_sizes: bool
    matters: tuple[Matter, ...]
    cured: Program | None  # the repro with a cure at the cause, which runs to its end
    experiments: tuple[Experiment, ...]
    memory: tuple[Holder, ...]
    hidden: str  # a sentence on what the original's message did not say


def findings(
    final: Placed,
    vocabulary: Vocabulary,
    plan: Plan,
    is_compiled: bool,
    budget: Budget,
    journal: Journal,
) -> Findings:
    """Run the controls and the experiments.

    A cure is at the cause only if the draft had one there too, and the fault did not come with a stand-in for
    something that the user's code computed.
    """
    repro, source = final.examined, vocabulary.source
    cause = repro.cause
    try:
        found = proofs(repro, budget.left)
        matters = tuple(dict.fromkeys(matter(proof.cure, repro, source) for proof in found))
    except Exception as bug:  # the repro is confirmed without them
        journal.skipped(bug)
        found, matters = [], ()
    is_whole = not (plan.partial or plan.file or source.marks.has_guesses)
    is_whole = is_whole and cause.is_found and computed_outside(cause, source) is None
    is_whole = is_whole and not (lost_makers(cause, repro.program, source) or disagree(cause, repro.program))
    if cause.fault in OF_VALUES:  # whatever spoils a value needs a second turn to show
        is_whole = is_whole and not all(isinstance(cure, OneTurn) for cure in cause.cures)
    at_the_cause = (proof.cured for proof in found if is_whole and not proof.cure.is_symptom)
    return Findings(
        level=plan.level,
        is_partial=plan.partial,
        has_small_sizes=has_small_sizes(repro, plan),
        matters=matters,
        cured=next(at_the_cause, None),
        experiments=experiments(final, is_compiled=is_compiled) if budget.left else (),
        memory=holders(repro) if cause.fault is FaultProperty.MEMORY else (),
        hidden=_hidden(vocabulary.error, cause),
    )


def _hidden(original: Raised | None, cause: Cause) -> str:
    report = original and re.search(LATE_REPORT, original.surfaced_as or original.message)
    if not (original and report):
        return ""
    if original.surfaced_as or is_late(original):
        return f"The original's error, `{report[0]}`, hid this failure of an earlier kernel."
    if not isinstance(kind_of(original), NoEngine):
        return ""
    if cause.fault is FaultProperty.MEMORY:
        return "This message hides a lack of memory: no kernel failed earlier, and using less cures it."
    return "No kernel failed before this message, and no sign of a lack of memory was found."
