"""Cut loose what declares things: decorators, bases, defaults and annotations."""

import libcst as cst

from ..model import Definition
from ..syntax import build
from ..syntax.tree import Statement, find
from .cuts import Cutter


def clean_signature(cutter: Cutter, function: cst.FunctionDef, *, keep_types: bool) -> None:
    """Cut a function's decorators and defaults loose, and drop its annotations unless `keep_types`."""
    _clean_decorators(cutter, function)
    params = find(function.params, cst.Param)
    for annotation in (function.returns, *(param.annotation for param in params)):
        if annotation and not (keep_types and _is_known_type(cutter, annotation)):
            cutter.changes[annotation] = None
    for param in params:
        if param.default and not cutter.clean(param.default):
            cutter.changes[param.default] = cst.Name("None")


def clean_bases(cutter: Cutter, cls: cst.ClassDef) -> None:
    """Cut a class's decorators and bases loose. A foreign layer gives way to `nn.Module`."""
    _clean_decorators(cutter, cls)
    for base in (*cls.bases, *cls.keywords):
        if not cutter.clean(base.value):
            value = cutter.program.recorded(base.value)
            if isinstance(value, Definition) and value.is_layer:
                module = Definition("class", "torch.nn", "Module")
                cutter.changes[base.value] = build.expression(cutter.synthesiser.reference(module))
            else:
                cutter.changes[base] = None


def annotated(cutter: Cutter, statement: cst.AnnAssign) -> list[Statement]:
    """Cut an annotated assignment loose. Its annotation stays only in a class, where it declares a field."""
    is_field = cutter.program.class_of(statement) is not None
    has_value = statement.value is not None and cutter.clean(statement.value)
    if not is_field:
        if not (statement.value and has_value and cutter.clean(statement.target)):
            return []
        return [build.assignment(statement.target, statement.value, cutter.program.marks.carry)]
    if statement.value and not has_value:
        cutter.changes[statement.value] = cst.Name("None")
    if not _is_known_type(cutter, statement.annotation):
        cutter.changes[statement.annotation.annotation] = cst.Name("object")
    return [statement]


def _clean_decorators(cutter: Cutter, definition: cst.FunctionDef | cst.ClassDef) -> None:
    for decorator in definition.decorators:
        if not cutter.clean(decorator.decorator) or decorator.decorator in cutter.cut_nodes:
            cutter.changes[decorator] = None


def _is_known_type(cutter: Cutter, annotation: cst.Annotation) -> bool:
    paths = [cutter.program.scopes.path(name) for name in find(annotation, cst.Name)]
    return bool(paths) and all(path and not cutter.outside.has_path(path) for path in paths)
