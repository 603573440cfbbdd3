"""Notice a program that fails only sometimes, and seed it."""

import math
import re
from dataclasses import dataclass

from ..draft.seeds import seeded_to_fail
from ..oracle.trial import Bench, Trial

_RUNS = 8
_RUNS_WHEN_SLOW = 2
_RUNS_WITH_DICE = 64  # a program that fails 9 times in 10 gets through one time in 850
_SECONDS_WITH_DICE = 8
_DICE = re.compile(r"\brandom\b|\b(multinomial|bernoulli|randperm|sample)\(")


@dataclass(frozen=True)
class Steadiness:
    trial: Trial
    failed: int
    runs: int


def steadied(trial: Trial, bench: Bench, *, follows_values: bool = False) -> Steadiness:
    """`follows_values` says that the random inputs may decide, and not their shapes alone."""
    runs = _RUNS_WHEN_SLOW if trial.outcome.is_slow else _RUNS
    if follows_values or _DICE.search(trial.program.code):
        runs = max(runs, min(_RUNS_WITH_DICE, int(_SECONDS_WITH_DICE / trial.outcome.seconds)))

    def measure(candidate: Trial) -> Steadiness:
        return Steadiness(
            candidate, sum(run.same_error for run in bench.repeat(candidate.program, runs)), runs
        )

    plain = measure(trial)
    # No count of runs finds a rare throw of Python's dice, and a seed costs one line.
    is_unseeded = "import random" in trial.program.code and "random.seed(" not in trial.program.code
    if (plain.failed == runs and not is_unseeded) or not (
        seeded := seeded_to_fail(trial.program, bench, math.inf)
    ):
        return plain
    with_seed = measure(seeded)
    return with_seed if with_seed.failed == runs else plain
