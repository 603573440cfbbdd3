"""Make all the edits that need no run, in bulk."""

from ..syntax.program import Program
from ..syntax.prune import may_have_effect, prune, unused
from ..syntax.tree import Changes, Statement, dotted
from .facts import Facts
from .passes import CERTAIN


def settled(facts: Facts, *, cautious: bool = False) -> Program:
    """The program once the certain passes have nothing left to propose.

    A `cautious` result keeps what was unused from the start, and may be there for its effect.
    """
    run, marks = facts.run, facts.program.marks
    idle = {facts.program.mark(s) for s in unused(facts.program) if may_have_effect(s)} if cautious else set()

    def spare(program: Program, statement: Statement) -> bool:
        is_doubtful = marks.get(statement) in idle and dotted(getattr(statement, "value", None)) != "None"
        return is_doubtful or marks.get(statement) in run.protected or run.fails_in(program, statement)

    while True:
        changes: Changes = {}
        for reduction in CERTAIN:
            for proposal in reduction(facts):
                changes.update(proposal if proposal.keys().isdisjoint(changes.keys()) else {})
        program = prune(facts.program.edit(changes), spare)
        if program.tree is facts.program.tree:
            return program
        facts = Facts(program, run)
