"""Give a repro its real sizes again, which users expect, if it stays quick."""

import math
from dataclasses import replace

import libcst as cst

from ..draft.plan import Plan
from ..oracle.place import Place
from ..oracle.reproduction import Reproduction
from ..syntax.tree import value_of
from ..synth.sizes import HEAVY, resized

_QUICK_SECONDS = 1


def with_real_sizes(repro: Reproduction, plan: Plan) -> Reproduction:
    """The repro with the sizes that its plan made small, if it then fails alike and its controls pass."""
    program = resized(repro.program, {small: real for real, small in plan.sizes}, is_small=False)
    inputs = (tensor for node in program.parent if (tensor := program.mark(node).stands_for))
    if program is repro.program or any(math.prod(tensor.shape) >= HEAVY for tensor in inputs):
        return repro
    oracle = replace(
        repro.oracle, runner=repro.oracle.runner.within(_QUICK_SECONDS + repro.trial.outcome.seconds)
    )
    trial = oracle.once(program)
    if not (trial.same_error and Place.where(repro.trial).is_reached(trial)):
        return repro
    cures = [cure for cure in repro.cause.without_numbers().cures if cure.nodes(program)]
    return replace(repro, trial=trial) if all(oracle.passes(trial, cures)) else repro


def has_small_sizes(repro: Reproduction, plan: Plan) -> bool:
    """Whether a size that its plan made small is still there."""
    return not set(map(value_of, repro.program.find(cst.Integer))).isdisjoint(
        small for _, small in plan.sizes
    )
