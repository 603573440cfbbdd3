"""What further runs show about a confirmed repro, and so what may be claimed for it."""

from dataclasses import dataclass

from ..budget import Budget
from ..draft.plan import Plan
from ..journal import Journal
from ..oracle.replaced import computed_outside
from ..oracle.reproduction import Reproduction
from ..result import Experiment
from ..syntax.program import Program
from .anonymise.vocabulary import Vocabulary
from .evidence import proofs
from .experiments import experiments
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


def findings(
    repro: Reproduction,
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
    cause, source = repro.cause, vocabulary.source
    try:
        found = proofs(repro, budget.left)
        matters = tuple(dict.fromkeys(matter(proof.cure, repro, source) for proof in found))
    except Exception as bug:  # the repro is confirmed without them
        journal.skipped(bug)
        found, matters = [], ()
    is_whole = not (plan.partial or plan.file or source.marks.has_guesses)
    is_whole = is_whole and cause.is_found and computed_outside(cause, source) is None
    at_the_cause = (proof.cured for proof in found if is_whole and not proof.cure.is_symptom)
    return Findings(
        level=plan.level,
        is_partial=plan.partial,
        has_small_sizes=has_small_sizes(repro, plan),
        matters=matters,
        cured=next(at_the_cause, None),
        experiments=experiments(repro, is_compiled=is_compiled) if budget.left else (),
    )
