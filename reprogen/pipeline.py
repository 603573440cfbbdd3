"""The whole flow, from a failing run to a result."""

import functools

from .budget import Budget
from .draft.drafter import Drafter
from .draft.search import Draft, NoDraft, draft_with, find_draft
from .finish.anonymise.vocabulary import Vocabulary
from .finish.confirm import confirmed
from .finish.explicit_check import with_explicit_check
from .finish.findings import findings
from .finish.needs import without_private_parts
from .finish.placement import placed
from .finish.real_sizes import with_real_sizes
from .finish.seeding import steadied
from .journal import Journal
from .options import Options
from .oracle.locate import located
from .oracle.replaced import computed_outside
from .oracle.reproduction import Reproduction, Unconfirmed
from .reduce.facts import Facts, original_run
from .reduce.loop import reduced
from .reduce.settle import settled
from .reduce.size import is_large
from .report.results import Reporter
from .result import Result
from .runner.evidence import Evidence
from .runner.pool import Pool
from .syntax.program import Program
from .syntax.tree import walk


class Pipeline:
    """Makes the repro of one failing run. Any stage may end it early, by raising `Unconfirmed`."""

    def __init__(
        self, evidence: Evidence, pool: Pool, options: Options, budget: Budget, journal: Journal
    ) -> None:
        self._pool, self._options, self._budget, self._journal = pool, options, budget, journal
        self._drafter = drafter = Drafter(evidence, options.level)
        self._vocabulary = Vocabulary(drafter.program, drafter.redactor, drafter.error, drafter.stack.nodes)
        self.reporter = Reporter(
            self._vocabulary, drafter.recording, drafter.circumstances, pool.python.installation
        )

    def run(self) -> Result:
        """The confirmed repro, or the best attempt."""
        try:
            return self._confirmed(
                find_draft(self._drafter, self._pool, self._options, self._budget, self._journal)
            )
        except NoDraft as ending:
            return self.reporter.unconfirmed(self._tidied(ending.program), ending.reason)
        except Unconfirmed as ending:
            return self.reporter.unconfirmed(ending.program, ending.reason)

    def _confirmed(self, draft: Draft) -> Result:
        drafter, budget, journal = self._drafter, self._budget, self._journal
        journal.enter("reduce")
        draft, repro = self._located(draft)
        repro = reduced(repro, drafter.redactor, budget if draft.plan.is_reducible else None, journal)
        repro = with_real_sizes(repro, draft.plan)
        repro = without_private_parts(repro, self._vocabulary, budget)  # the rest is reprogen's own code
        journal.show(repro.program)

        journal.enter("confirm")
        repro = with_explicit_check(repro.allowed(draft.oracle.runner.seconds))
        repro = placed(steadied(repro, budget), drafter.error, self._options.device)
        journal.show(repro.program)
        claim = self.reporter.claim(repro)
        error = confirmed(claim.code or "", repro)
        found = findings(repro, self._vocabulary, draft.plan, drafter.compiled, budget, journal)
        return self.reporter.confirmed(claim, repro.program, error, found)

    def _located(self, draft: Draft) -> tuple[Draft, Reproduction]:
        """If the fault comes with a stand-in for what other packages computed, a draft that keeps those."""
        repro = self._with_its_cause(draft)
        packages = computed_outside(repro.cause, self._drafter.program)
        deeper = packages and draft_with(packages, draft, self._drafter, self._budget, self._journal)
        return (deeper, self._with_its_cause(deeper)) if deeper else (draft, repro)

    def _with_its_cause(self, draft: Draft) -> Reproduction:
        locate = functools.partial(located, draft.trial, draft.oracle, is_compiled=self._drafter.compiled)
        try:
            return locate(time_left=self._budget.left)
        except Exception as bug:  # a repro can do without
            self._journal.skipped(bug)
            return locate(time_left=0)

    def _tidied(self, attempt: Program) -> Program:
        """An attempt cannot be reduced, but the user's own run still says what has no part in the failure."""
        drafter = self._drafter
        if drafter.compiled or self._options.level == "script" or not is_large(attempt):
            return attempt
        mark = drafter.program.mark
        guards = {mark(part) for guard in drafter.stack.guards for part in walk(guard.test)}
        run = original_run(attempt, map(mark, drafter.stack.nodes), guards, drafter.error.message)
        try:
            return settled(Facts(attempt, run), cautious=True)
        except Exception as bug:
            self._journal.skipped(bug)
            return attempt
