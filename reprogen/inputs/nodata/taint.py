"""Follow what is missing through a program.

A value is *lost* if it comes from a file, an undefined name or a missing package, or from another lost value.
Its *cause* is the undefined name that this goes back to, or else `DATA`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import libcst as cst

from ...syntax.tree import Node, last_name, walk_by_depth
from .sources import Files
from .variables import reads, unpacked, variable

DATA = "its data"
Lost = dict[str, str]  # each lost variable, with its cause


@dataclass
class Taint:
    """What is lost beyond a single scope. A function may use what is lost further down, so this grows."""

    files: Files
    globals: Lost = field(default_factory=dict)
    results: Lost = field(default_factory=dict)  # by the name of a function or class
    parameters: dict[tuple[str, str], str] = field(default_factory=dict)  # by callee and parameter
    attributes: dict[tuple[str, str], str] = field(default_factory=dict)  # by class and `self.x`
    datasets: set[str] = field(default_factory=set)  # random stand-ins, which lack the real ones' attributes

    @property
    def size(self) -> int:
        """How much is known to be lost."""
        return len(self.globals) + len(self.results) + len(self.parameters) + len(self.attributes)

    def on_entry(self, callee: str, cls: str) -> Lost:
        """The parameters and attributes that are lost when a function or method starts."""
        lost = {name: cause for (owner, name), cause in self.parameters.items() if owner == callee}
        return lost | {name: cause for (owner, name), cause in self.attributes.items() if owner == cls}

    def is_source(self, node: Node) -> bool:
        """Whether it is a call whose result is lost, whatever its arguments are."""
        return type(node) is cst.Call and (last_name(node) in self.results or self.files.is_missing_for(node))

    def cause(self, roots: Iterable[Node], lost: Lost) -> str | None:
        """Why some code cannot run, if it cannot."""
        for root in roots:
            nodes, read = walk_by_depth(root), set(reads(root))
            loops = (node for node in nodes if type(node) is cst.CompFor)
            own = {variable(target) for loop in loops for target in unpacked(loop.target)}
            for node in nodes:
                if node in read and variable(node) in lost and variable(node) not in own:
                    return lost[variable(node)]
                if self.is_source(node):
                    return self.results.get(last_name(node), DATA)
                if type(node) is cst.Attribute and variable(node.value) in self.datasets:
                    return DATA
        return None
