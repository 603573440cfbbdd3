"""Choose names for what is written: of random tensors, and of torch's functions."""

import keyword
from dataclasses import replace

import libcst as cst

from ..model import Definition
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


def under_its_public_name(definition: Definition) -> Definition:
    """The definition as users spell it. torch's functions in C carry the names of private modules."""
    if definition.name.startswith("_VariableFunctionsClass."):
        return replace(definition, module="torch", name=definition.name.partition(".")[2])
    return (
        replace(definition, module="torch.nn.functional")
        if definition.module == "torch._C._nn"
        else definition
    )
