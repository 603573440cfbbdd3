"""What the user's source spells out itself, as opposed to what its run read from data."""

from functools import cached_property

import libcst as cst

from ..failure import numbers_in, sizes_in
from ..model import Atom, Container, Raised, Recording
from ..privacy import Censor
from ..syntax.program import Mark, Program
from ..syntax.tree import Node, last_name, value_of, walk

_SETTERS = (cst.Param, cst.Assign, cst.AnnAssign, cst.DictElement)
_TAKE_NAMES = frozenset(
    {"getattr", "setattr", "hasattr", "register_buffer", "register_parameter", "add_module", "get", "pop"}
)


def censor_for(source: Program, recording: Recording, error: Raised | None) -> Censor:
    words = {name.value.partition("__")[0] for name in source.find(cst.Name)}
    words |= {attribute.attr.value for attribute in source.find(cst.Attribute)}
    words |= {argument.keyword.value for argument in source.find(cst.Arg) if argument.keyword}
    literals = {text.raw_value for text in source.find(cst.SimpleString)}
    numbers = [value_of(node) for node in source.parent if isinstance(node, cst.Integer | cst.Float)]
    sizes = {size for record in recording.records.values() for kind in record.kinds for size in kind.shape}
    keywords: set[str] = set()
    for built in recording.objects.values():
        keys = (key for named in built.arguments[1:] for key in getattr(named, "keys", None) or ())
        keywords |= {str(key.value) for key in keys if isinstance(key, Atom)}
        given = [item for part in built.arguments if isinstance(part, Container) for item in part.items]
        sizes |= {item.value for item in given if isinstance(item, Atom) and type(item.value) is int}
    quoted = sizes_in(error) if error else set()
    return Censor(words, literals, numbers, sizes, filter(str.isidentifier, keywords), quoted)


class Vocabulary:
    def __init__(self, source: Program, censor: Censor, error: Raised | None, stack: list[Node]) -> None:
        """`stack` is where the source's own frames stood at the error."""
        self.source, self.censor, self.error, self.stack = source, censor, error, stack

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
        """As opposed to an option. What the run read is data, even if the source happens to spell it too."""
        return text in self._listed or (was_recorded and not self._settings.get(text, True))

    @cached_property
    def message(self) -> list[Node]:
        """If the source words the error itself: the strings in which it does."""
        if not (self.error and self.error.is_own and self.stack):
            return []
        place = self.source.statement_of(self.stack[-1])
        worded = place.msg if isinstance(place, cst.Assert) else place
        parts = list(walk(worded)) if worded else []
        values = {inner for part in parts if _is_a_value(part) for inner in walk(part)}
        return [p for p in parts if isinstance(p, cst.SimpleString | cst.FormattedString) and p not in values]

    @cached_property
    def message_marks(self) -> set[Mark]:
        return set(map(self.source.mark, self.message))

    @cached_property
    def quoted_numbers(self) -> set[int]:
        return numbers_in(self.error.message) if self.error else set()


def asks_by_name(program: Program, text: cst.SimpleString) -> bool:
    parent = program.parent[text]
    if not isinstance(parent, cst.Arg):
        return isinstance(parent, cst.Index)
    call = program.parent[parent]
    name = last_name(call)
    position = int(name.endswith("attr"))
    return name in _TAKE_NAMES and parent in getattr(call, "args", ())[position : position + 1]


def _is_a_value(node: Node) -> bool:
    """What is put into a message, and so is not its wording."""
    return isinstance(node, cst.FormattedStringExpression | cst.Subscript | cst.Element | cst.DictElement)
