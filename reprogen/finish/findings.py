"""What further runs show about a confirmed repro, and so what may be claimed for it."""

from dataclasses import dataclass

from ..budget import Budget
from ..draft.plan import Plan
from ..oracle.controls import Control, passing_control
from ..oracle.replaced import replaces_a_computation
from ..oracle.reproduction import Reproduction
from ..result import Experiment
from .anonymise.vocabulary import Vocabulary
from .experiments import experiments
from .real_sizes import has_small_sizes


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The facts behind a confirmed result."""

    level: str
    is_partial: bool  # it starts inside the failing computation
    has_small_sizes: bool
    control: Control | None  # with which it runs to its end
    cause_kept: bool
    experiments: tuple[Experiment, ...]


def findings(
    repro: Reproduction, vocabulary: Vocabulary, plan: Plan, is_compiled: bool, budget: Budget
) -> Findings:
    """Run the controls and the experiments. The cause counts as kept only with a passing control."""
    control = passing_control(repro, vocabulary.redactor, budget.end)
    is_whole = not (plan.partial or plan.file or replaces_a_computation(repro.program, vocabulary.source))
    return Findings(
        level=plan.level,
        is_partial=plan.partial,
        has_small_sizes=has_small_sizes(repro, plan),
        control=control,
        cause_kept=is_whole and control is not None,
        experiments=experiments(repro, is_compiled=is_compiled) if budget.left else (),
    )
