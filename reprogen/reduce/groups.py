"""Try a pass's proposals together, and by halves where that is refused."""

from collections import deque
from collections.abc import Hashable, Mapping

from ..syntax.program import Program
from ..syntax.tree import Changes, Node, Proposal

Group = tuple[Hashable, ...]  # the keys of proposals
_FEW = 4  # halving these would take more runs than trying each


class Groups:
    """The groups that wait for a run. Keys name proposals, and so outlast the versions of a program."""

    def __init__(self) -> None:
        self._waiting: deque[Group] = deque()

    def take(self, offered: Mapping[Hashable, Proposal], program: Program, count: int) -> list[Group]:
        """The next groups of what is on offer. When none waits, all proposals that fit together are one."""
        left = (tuple(key for key in group if key in offered) for group in self._waiting)
        self._waiting = deque(filter(None, left))
        if offered and not self._waiting:
            self._waiting.append(_disjoint(offered, program))
        return [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]

    def put_back(self, groups: list[Group]) -> None:
        """Let groups that were not judged be the next ones."""
        self._waiting.extendleft(reversed(groups))

    def split(self, group: Group) -> None:
        """Let the parts of a refused group wait."""
        length = 1 if len(group) <= _FEW else (len(group) + 1) // 2
        self._waiting += [group[start : start + length] for start in range(0, len(group), length)]


def merged(group: Group, offered: Mapping[Hashable, Proposal]) -> Changes:
    """The changes of all the group's proposals."""
    return {old: new for key in group for old, new in offered[key].items()}


def _disjoint(offered: Mapping[Hashable, Proposal], program: Program) -> Group:
    """The first proposal, and each later one that changes nothing in or around what the others do."""
    changed: set[Node] = set()
    around: set[Node] = set()
    group = []
    for key, changes in offered.items():
        outer = {node for old in changes for node in program.ancestors(old)}
        if changed.isdisjoint(changes) and changed.isdisjoint(outer) and around.isdisjoint(changes):
            group.append(key)
            changed.update(changes)
            around |= outer
    return tuple(group)
