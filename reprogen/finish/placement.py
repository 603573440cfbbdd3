"""Put a finished repro on the device where it is to be confirmed."""

from dataclasses import replace

from ..model import Raised
from ..oracle.fault import FaultProperty
from ..oracle.kinds import kind_of
from ..oracle.kinds.device_assert import is_asynchronous
from ..oracle.oracle import Oracle
from ..oracle.place import Place
from ..oracle.reproduction import Reproduction, Unconfirmed
from .devices import accelerator, on_device, with_blocking_launches


def placed(repro: Reproduction, original: Raised, wanted: str | None) -> Reproduction:
    """The repro on the `wanted` device or its own, falling back to the CPU unless a device is the cause."""
    program, oracle, fault = repro.program, repro.oracle, repro.cause.fault
    kinds = (kind for record in repro.trial.records.values() for kind in record.kinds)
    recording = repro.trial.outcome.recording
    used_one = any(kind.device != "cpu" for kind in kinds) or (recording and "gpu" in recording.versions)
    home = (used_one and accelerator(program)) or "cpu"
    device, is_about_values = wanted or home, fault is FaultProperty.VALUES
    is_literal = home == "cpu" or fault is FaultProperty.DEVICE or kind_of(original).needs_its_device
    if device != home or not is_literal:
        program = on_device(program, device)
    if wanted not in (None, "cpu") and not _is_present(device, oracle):
        raise Unconfirmed(program, f"This machine has no {device} device to confirm the repro on.")
    if device == "cuda" and (is_asynchronous(original) or (is_about_values and home != "cuda")):
        program = with_blocking_launches(program)
    if program is repro.program:
        return repro
    moved = oracle.once(program)
    if moved.same_error:
        return replace(repro, trial=moved)
    # What the CPU reports as an index out of range is a device-side assert on a GPU.
    found, is_same_call = moved.outcome.error, Place.where(repro.trial).is_reached(moved)
    if found and is_same_call and is_about_values and is_asynchronous(original) != is_asynchronous(found):
        return replace(repro, trial=moved, oracle=oracle.aimed_at(found))
    raise Unconfirmed(program, f"On {device}, the repro {moved.outcome.summary}.")


def _is_present(device: str, oracle: Oracle) -> bool:
    job = oracle.job(f"import torch\ntorch.zeros(1, device={device!r})")
    return oracle.runner.outcomes([job])[0].passed
