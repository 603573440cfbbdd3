"""Notice a program that fails only sometimes, and seed it."""

import re
from dataclasses import replace

from ..budget import Budget
from ..draft.seeds import seeded_to_fail
from ..oracle.cures import PlainValues
from ..oracle.fault import FaultProperty
from ..oracle.reproduction import Reproduction, Unconfirmed

_RUNS = 8
_RUNS_WHEN_SLOW = 2
_RUNS_WITH_DRAWS = 64  # a program that fails 9 times in 10 gets through one time in 850
_SECONDS_WITH_DRAWS = 8
_DRAWS = re.compile(r"\brandom\b|\b(multinomial|bernoulli|randperm|sample)\(")


def steadied(repro: Reproduction, budget: Budget) -> Reproduction:
    """The repro as it fails under every seed that is tried, with a seed of its own if it needs one."""
    if repro.oracle.target.chance and repro.trial.outcome.error:  # its header will state one number
        repro = replace(repro, oracle=repro.oracle.aimed_at(repro.trial.outcome.error))
    program, oracle, seeds = repro.program, repro.oracle, range(_runs(repro, budget))
    misses = oracle.misses(program, seeds)
    # No count of runs finds a rare draw of Python's, and a seed costs one line.
    if misses or ("import random" in program.code and "random.seed(" not in program.code):
        seeded = seeded_to_fail(program, oracle, budget.end)
        if seeded and not oracle.misses(seeded.program, seeds):
            return replace(repro, trial=seeded)
    if misses:
        raise Unconfirmed(
            program, f"The repro failed {len(seeds) - misses} of {len(seeds)} runs, even with a seed."
        )
    return repro


def _runs(repro: Reproduction, budget: Budget) -> int:
    """More where the random inputs' values may decide, and not their shapes alone."""
    trial, code = repro.trial, repro.program.code
    runs = _RUNS_WHEN_SLOW if trial.outcome.is_slow else _RUNS
    cures = (cure for cure in repro.cause.cures if isinstance(cure, PlainValues))
    is_planted = any(repro.program.mark(node).planted for cure in cures for node in cure.nodes(repro.program))
    is_by_chance = repro.cause.fault is FaultProperty.VALUES and not is_planted
    follows_values = (is_by_chance or repro.cause.is_a_check or trial.checks) and "torch" in code
    if follows_values or _DRAWS.search(code):
        return max(
            runs, min(_RUNS_WITH_DRAWS, int(min(_SECONDS_WITH_DRAWS, budget.left) / trial.outcome.seconds))
        )
    return runs
