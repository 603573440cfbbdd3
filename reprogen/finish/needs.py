"""The anonymiser's test for a repro: does it still fail as it did, without that private thing?"""

from collections.abc import Mapping
from functools import cached_property

from ..oracle.cause import Cause
from ..oracle.judge import Judge
from ..oracle.trial import Bench, Trial
from ..syntax.program import Program


class StillFails:
    def __init__(self, best: Trial, cause: Cause, bench: Bench) -> None:
        self._best, self._bench = best, bench
        self._judge = Judge(best, cause, bench, same_numbers=False)

    def __call__(self, program: Program, in_message: Mapping[str, str]) -> bool:
        stand_ins = self._bench.stand_ins
        before = dict(stand_ins)
        stand_ins.update(in_message)
        # With the best program's own seed, so that luck cannot make anything look needed.
        (trial,) = self._bench.run([program], [self._bench.seed_for(self._best.program.code)])
        if self._judge.accepts(trial) or (trial.same_error and not self._is_judged_fit):
            return True
        stand_ins.clear()
        stand_ins.update(before)
        return False

    @cached_property
    def _is_judged_fit(self) -> bool:
        """A draft that the judge never saw may have faults that no disguise is to blame for."""
        return self._judge.accepts(self._best)
