"""Make a repro raise for itself what only reprogen's watcher raised."""

from dataclasses import replace

from ..oracle.reproduction import Reproduction
from ..oracle.trial import Trial


def with_explicit_check(repro: Reproduction) -> Reproduction:
    """The repro with the first `assert` that fails in the watcher's words, and an oracle aimed at that."""
    oracle, watched = repro.oracle, repro.trial.outcome.error
    assert watched
    for program in oracle.kind.explicit_checks(repro.trial):
        (outcome,) = oracle.runner.outcomes([oracle.runner.job(program.code)])
        if outcome.error and (outcome.error.type, outcome.error.message) == (
            "AssertionError",
            watched.message,
        ):
            trial = Trial(program, outcome, same_error=True)
            return replace(repro, trial=trial, oracle=oracle.aimed_at(outcome.error))
    return repro
