"""Run the variations of a repro that a moderator asks for first."""

from collections.abc import Iterator

import libcst as cst

from ..oracle.intervention import Intervention
from ..oracle.messages import headline
from ..oracle.reproduction import Reproduction
from ..oracle.trial import Trial
from ..privacy.masks import scrub
from ..result import Experiment
from ..syntax import build
from ..syntax.program import Program
from ..syntax.tree import Changes, dotted, last_name
from ..text.prose import one_line
from .devices import accelerator, to_the_cpu


def experiments(repro: Reproduction, *, is_compiled: bool) -> tuple[Experiment, ...]:
    """Run each variation that applies, and say how it ended."""
    recording = repro.trial.outcome.recording
    assert recording
    tried = list(variations(repro.program, on_gpu="gpu" in recording.versions, is_compiled=is_compiled))
    runs = zip(tried, repro.oracle.intervene(repro.program, tried), strict=True)
    return tuple(Experiment(name=variation.wording, outcome=_described(run)) for variation, run in runs)


def variations(program: Program, *, on_gpu: bool, is_compiled: bool = False) -> Iterator[Intervention]:
    """One for each feature of the program that is often to blame."""
    if on_gpu and accelerator(program):
        yield Intervention("On the CPU", to_the_cpu(program))
    if on_gpu and accelerator(program) == "cuda":
        yield Intervention("With cuDNN off", first=("import torch", "torch.backends.cudnn.enabled = False"))
    if casts := [call for call in program.find(cst.Call) if last_name(call) == "autocast"]:
        yield Intervention("With autocast off", _with_option(casts, "enabled", "False"))
    options = [a for a in program.find(cst.Arg) if dotted(a.keyword) == "num_workers"]
    if loaders := [cst.ensure_type(program.parent[option], cst.Call) for option in options]:
        yield Intervention("With num_workers=0", _with_option(loaders, "num_workers", "0"))
    if is_compiled and any(last_name(node) in ("compile", "script", "export") for node in program.parent):
        yield Intervention("Eager, without compiling", is_eager=True)


def _with_option(calls: list[cst.Call], name: str, code: str) -> Changes:
    changes: Changes = {}
    for call in calls:
        others = [argument for argument in call.args if dotted(argument.keyword) != name]
        changes[call] = call.with_changes(args=[*others, build.argument(build.expression(code), name)])
    return changes


def _described(trial: Trial) -> str:
    outcome = trial.outcome
    if trial.same_error:
        return "fails the same way"
    if outcome.error and not outcome.passed:
        return one_line(f"fails with {outcome.error.type}: {scrub(headline(outcome.error.message))}", 300)
    return outcome.summary
