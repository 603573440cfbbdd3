"""Run the final text as a stranger would."""

from dataclasses import replace

from ..draft.hash_order import may_follow_hashes
from ..model import Raised
from ..oracle.place import is_same_line
from ..oracle.reproduction import Reproduction, Unconfirmed
from ..runner.pool import Job, Outcome

_HASH_SEEDS = range(3, 11)


def confirmed(code: str, repro: Reproduction) -> Raised:
    """The error of `code`, which is the repro's file, in a new interpreter with another hash seed.

    Layout moves lines, so a run of the same text under the candidates' conditions says where it must fail.
    """
    oracle, runner = repro.oracle, repro.oracle.runner
    candidate = replace(oracle.job(code), probes=False)
    job = Job(code, runner.seconds, fresh=True, files=candidate.files)
    fresh, reference = runner.outcomes([job, candidate])

    def checked(outcome: Outcome, condition: str) -> Raised:
        if not (outcome.error and oracle.fails(outcome)):
            raise Unconfirmed(repro.program, f"{condition}, the repro {outcome.summary}.")
        if not (reference.error and is_same_line(reference.error, outcome.error)):
            raise Unconfirmed(repro.program, f"{condition}, the repro fails at another place.")
        return outcome.error

    error = checked(fresh, "In a fresh interpreter")
    seeds = _HASH_SEEDS if may_follow_hashes(repro.trial) else ()
    for outcome in runner.outcomes([replace(job, hash_seed=seed) for seed in seeds]):
        checked(outcome, "Under another hash seed")
    return error
