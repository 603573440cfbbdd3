"""Cures for a name that is misspelt, where it is used or where it is defined."""

import difflib
import re
from collections.abc import Iterator

import libcst as cst

from ...knowledge import torch_errors
from ...syntax.names import own_name
from ...syntax.prune import is_target
from ...syntax.tree import Node, last_name
from ..cures import Cure, Renamed
from ..fault import FaultProperty
from .case import Case

_ALIKE = 0.8


def misspelt_names(case: Case) -> Iterator[Cure]:
    """Use the program's name that is all but the one that the error misses, or define that one."""
    program, failing = case.program, case.trial.stack[-1]
    quoted = (
        re.findall(r"['\"](\w+)['\"]", case.message) if re.search(torch_errors.NO_NAME, case.message) else []
    )
    stored = (
        node for node in (*program.find(cst.Name), *program.find(cst.Attribute)) if is_target(program, node)
    )
    defined: dict[str, Node] = {
        last_name(node): node for node in (*stored, *(d.name for d in program.definitions))
    }
    for missed in quoted[-1:]:
        for name in difflib.get_close_matches(missed, defined.keys() - {missed}, cutoff=_ALIKE):
            if isinstance(failing, cst.Name | cst.Attribute) and last_name(failing) == missed:
                yield Renamed(case.site(failing), own_name(name), fault=FaultProperty.OTHER)
            else:
                yield Renamed(case.site(defined[name]), missed, fault=FaultProperty.OTHER)
