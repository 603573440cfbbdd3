"""Tell the redactor what the source and the recording already reveal."""

import re

import libcst as cst

from ..model import Atom, Container, Raised, Recording
from ..oracle.messages import headline, numbers_in
from ..syntax.program import Program
from ..syntax.tree import value_of
from ..synth.redactor import Redactor

_OF_TENSORS = re.compile(r"(Runtime|Index|Type|NotImplemented)Error|torch\..*|")


def redactor_for(source: Program, recording: Recording, error: Raised | None) -> Redactor:
    """The redactor that lets through what the source spells out, and the sizes that show anyway."""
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
    quoted = _quoted_sizes(error) if error else set()
    return Redactor(words, literals, numbers, sizes, filter(str.isidentifier, keywords), quoted)


def _quoted_sizes(error: Raised) -> set[int]:
    """The numbers of a message about tensors. Those of any other message may be a record's."""
    last = error.frames[-1] if error.frames else None
    is_in_torch = last is not None and last.package == "torch" and error.type != "KeyError"
    is_native = (last is None or last.file is not None) and bool(_OF_TENSORS.fullmatch(error.type))
    return (
        set(numbers_in(headline(error.message))) if (is_in_torch or is_native) and not error.is_own else set()
    )
