"""What the user's source spells out itself, as opposed to what its run read from data."""

from functools import cached_property

import libcst as cst

from ...model import Raised
from ...oracle.messages import headline, numbers_in
from ...syntax.program import Mark, Program
from ...syntax.tree import Node, last_name, walk
from ...synth.redactor import Redactor

_SETTERS = (cst.Param, cst.Assign, cst.AnnAssign, cst.DictElement)
_TAKE_NAMES = frozenset(
    {"getattr", "setattr", "hasattr", "register_buffer", "register_parameter", "add_module", "get", "pop"}
)


class Vocabulary:
    """The original's source and error, for telling its own words from data."""

    def __init__(self, source: Program, redactor: Redactor, error: Raised | None, stack: list[Node]) -> None:
        """`stack` is where the source's own frames stood at the error."""
        self.source, self.redactor, self.error, self.stack = source, redactor, error, stack

    @cached_property
    def fields(self) -> set[str]:
        """The strings by which the source itself asks for an item or an attribute."""
        return {
            text.raw_value for text in self.source.find(cst.SimpleString) if asks_by_name(self.source, text)
        }

    @cached_property
    def _listed(self) -> set[str]:
        """The strings that stand in its lists and tables, which is how data is typed in."""
        source, found = self.source, set()
        for text in source.find(cst.SimpleString):
            holders = [n for n in source.ancestors(text) if isinstance(n, cst.Element | cst.DictElement)]
            is_a_setting = all(isinstance(n, cst.DictElement) and n.key is not text for n in holders)
            if source.parent[text] in holders and not is_a_setting:
                found.add(text.raw_value)
        return found

    @cached_property
    def _settings(self) -> dict[str, bool]:
        """For each string: whether it is ever a default, or the value of a keyword, a variable or a key."""
        found: dict[str, bool] = {}
        for text in self.source.find(cst.SimpleString):
            parent = self.source.parent[text]
            is_set = isinstance(parent, _SETTERS) or getattr(parent, "keyword", None)
            found[text.raw_value] = found.get(text.raw_value, False) or bool(is_set)
        return found

    def is_data(self, text: str, *, was_recorded: bool) -> bool:
        """Whether a string is data and no option. What the run read is, even if the source spells it too."""
        return text in self._listed or (was_recorded and not self._settings.get(text, True))

    @cached_property
    def message(self) -> list[Node]:
        """The strings in which the source words the error itself, if it does."""
        if not (self.error and self.error.is_own and self.stack):
            return []
        place = self.source.statement_of(self.stack[-1])
        worded = place.msg if isinstance(place, cst.Assert) else place
        parts = list(walk(worded)) if worded else []
        values = {inner for part in parts if _is_a_value(part) for inner in walk(part)}
        return [p for p in parts if isinstance(p, cst.SimpleString | cst.FormattedString) and p not in values]

    @cached_property
    def message_marks(self) -> set[Mark]:
        """The marks of the strings in `message`."""
        return set(map(self.source.mark, self.message))

    @cached_property
    def quoted_numbers(self) -> set[int]:
        """The numbers in the original's message."""
        return set(numbers_in(headline(self.error.message))) if self.error else set()


def asks_by_name(program: Program, text: cst.SimpleString) -> bool:
    """Whether the string is the key of a look-up, as in `x["a"]` or `getattr(x, "a")`."""
    parent = program.parent[text]
    if not isinstance(parent, cst.Arg):
        return isinstance(parent, cst.Index)
    call = program.parent[parent]
    name = last_name(call)
    position = 1 if name.endswith("attr") else 0
    return name in _TAKE_NAMES and parent in getattr(call, "args", ())[position : position + 1]


def _is_a_value(node: Node) -> bool:
    """What is put into a message, and so is not its wording."""
    return isinstance(node, cst.FormattedStringExpression | cst.Subscript | cst.Element | cst.DictElement)
