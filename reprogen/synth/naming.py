"""Name a random tensor after the code that it stands for."""

import keyword

import libcst as cst

from ..syntax.tree import Node


def hint_for(node: Node) -> str:
    """A name of the user's for the value of an expression."""
    match node:
        case cst.Name(name) | cst.Attribute(attr=cst.Name(name)) if name not in ("values", "T", "data"):
            return name
        case cst.Subscript(slice=[cst.SubscriptElement(cst.Index(cst.SimpleString() as key))]):
            if (
                key.raw_value.isidentifier()
                and key.raw_value.islower()
                and not keyword.iskeyword(key.raw_value)
            ):
                return key.raw_value
        case cst.Call(cst.Attribute(cst.Name("torch" | "np")), [first, *_]):
            return hint_for(first.value)
    match node:
        case cst.Subscript(base) | cst.Attribute(base) | cst.Call(cst.Attribute(base)):
            return hint_for(base) if hint_for(base) not in ("self", "torch", "np") else "data"
    return "data"
