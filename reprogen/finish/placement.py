"""Put a finished repro on the device where it is to be confirmed."""

from ..model import Raised
from ..oracle.cause import Cause, FaultProperty
from ..oracle.signature import is_asynchronous, is_out_of_memory, signature
from ..oracle.trial import Bench, Trial, Unconfirmed
from .devices import accelerator, on_device, with_blocking_launches


def placed(trial: Trial, cause: Cause, original: Raised, wanted: str | None, bench: Bench) -> Trial:
    program, home = trial.program, accelerator(trial.program) or "cpu"
    device, is_about_values = wanted or home, cause.fault is FaultProperty.VALUES
    is_literal = home == "cpu" or cause.fault is FaultProperty.DEVICE or is_out_of_memory(original)
    if device != home or not is_literal:
        program = on_device(program, device)
    if wanted not in (None, "cpu") and not _is_present(device, bench):
        raise Unconfirmed(program, f"This machine has no {device} device to confirm the repro on.")
    if device == "cuda" and (is_asynchronous(original) or (is_about_values and home != "cuda")):
        program = with_blocking_launches(program)
    if program is trial.program:
        return trial
    moved = bench.once(program)
    if moved.same_error:
        return moved
    # What the CPU reports as an index out of range is a device-side assert on a GPU.
    found = moved.outcome.error
    is_same_call = moved.stack and program.mark(moved.stack[-1]) is program.mark(trial.stack[-1])
    if found and is_same_call and is_about_values and is_asynchronous(original) != is_asynchronous(found):
        bench.target = signature(found)
        return moved
    raise Unconfirmed(program, f"On {device}, the repro {moved.outcome.summary}.")


def _is_present(device: str, bench: Bench) -> bool:
    return bench.outcomes([bench.job(f"import torch\ntorch.zeros(1, device={device!r})")])[0].passed
