"""The whole flow, from a failing run to a result."""

from .draft.drafter import Drafter
from .draft.search import find_draft
from .finish.anonymise.vocabulary import Vocabulary
from .finish.confirm import confirmed
from .finish.explicit_check import with_explicit_check
from .finish.findings import findings
from .finish.needs import without_private_parts
from .finish.placement import placed
from .finish.seeding import steadied
from .journal import Journal
from .options import Options
from .oracle.locate import located
from .oracle.reproduction import Unconfirmed
from .reduce.loop import reduced
from .report.results import Reporter
from .result import Result
from .runner.evidence import Evidence
from .runner.pool import Pool


class Pipeline:
    """Makes the repro of one failing run. Any stage may end it early, by raising `Unconfirmed`."""

    def __init__(self, evidence: Evidence, pool: Pool, options: Options, journal: Journal) -> None:
        self._pool, self._options, self._journal = pool, options, journal
        self._drafter = drafter = Drafter(evidence, options.level)
        self._vocabulary = Vocabulary(drafter.program, drafter.redactor, drafter.error, drafter.stack.nodes)
        self.reporter = Reporter(
            self._vocabulary, drafter.recording, drafter.circumstances, pool.python.installation
        )

    def run(self) -> Result:
        """The confirmed repro, or the best attempt."""
        try:
            return self._confirmed()
        except Unconfirmed as ending:
            return self.reporter.unconfirmed(ending.program, ending.reason)

    def _confirmed(self) -> Result:
        drafter, options, journal = self._drafter, self._options, self._journal
        draft = find_draft(drafter, self._pool, options, journal)

        journal.enter("reduce")
        repro = located(draft.trial, draft.oracle, is_compiled=drafter.compiled)
        repro = reduced(repro, drafter.redactor, options.budget if draft.plan.is_reducible else None, journal)
        repro = without_private_parts(repro, self._vocabulary)  # what follows adds only reprogen's own code
        journal.show(repro.program)

        journal.enter("confirm")
        repro = with_explicit_check(repro.allowed(draft.oracle.runner.seconds))
        repro = placed(steadied(repro), drafter.error, options.device)
        journal.show(repro.program)
        claim = self.reporter.claim(repro)
        error = confirmed(claim.code or "", repro)
        found = findings(repro, self._vocabulary, draft.plan, drafter.compiled)
        return self.reporter.confirmed(claim, repro.program, error, found)
