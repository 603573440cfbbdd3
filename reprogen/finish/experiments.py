"""Run the variations of a repro that a moderator asks for first."""

from collections.abc import Iterator
from dataclasses import replace

import libcst as cst

from ..oracle.signature import headline
from ..oracle.trial import Bench
from ..privacy.masks import scrub
from ..result import Experiment
from ..runner.pool import Outcome
from ..syntax import build
from ..syntax.program import Program
from ..syntax.tree import Changes, dotted, last_name
from ..text.prose import one_line
from .devices import accelerator, on_device


def experiments(program: Program, bench: Bench, *, on_gpu: bool, compiled: bool) -> tuple[Experiment, ...]:
    jobs = {name: bench.job(variant.code) for name, variant in variations(program, on_gpu=on_gpu)}
    if compiled and any(last_name(node) in ("compile", "script", "export") for node in program.parent):
        jobs["Eager, without compiling"] = replace(bench.job(program.code), eager=True)
    outcomes = zip(jobs, bench.outcomes(list(jobs.values())), strict=True)
    return tuple(Experiment(name=name, outcome=_described(outcome, bench)) for name, outcome in outcomes)


def variations(program: Program, *, on_gpu: bool) -> Iterator[tuple[str, Program]]:
    if on_gpu and accelerator(program):
        yield "On the CPU", on_device(program, "cpu")
    if on_gpu and accelerator(program) == "cuda":
        off = ("import torch", "torch.backends.cudnn.enabled = False")
        yield "With cuDNN off", program.with_first([build.statement(line) for line in off])
    casts = [call for call in program.find(cst.Call) if last_name(call) == "autocast"]
    if casts:
        yield "With autocast off", program.edit(_with_option(casts, "enabled", "False"))
    options = [a for a in program.find(cst.Arg) if dotted(a.keyword) == "num_workers"]
    if loaders := [cst.ensure_type(program.parent[option], cst.Call) for option in options]:
        yield "With num_workers=0", program.edit(_with_option(loaders, "num_workers", "0"))


def _with_option(calls: list[cst.Call], name: str, code: str) -> Changes:
    changes: Changes = {}
    for call in calls:
        others = [argument for argument in call.args if dotted(argument.keyword) != name]
        changes[call] = call.with_changes(args=[*others, build.argument(build.expression(code), name)])
    return changes


def _described(outcome: Outcome, bench: Bench) -> str:
    if bench.is_same(outcome):
        return "fails the same way"
    if outcome.error and not outcome.passed:
        return one_line(f"fails with {outcome.error.type}: {scrub(headline(outcome.error.message))}", 300)
    return outcome.summary
