"""Give an expression the parentheses that its new place needs, and no others."""

import libcst as cst

_BINARY = {
    **{cst.BitOr: 7, cst.BitXor: 8, cst.BitAnd: 9, cst.LeftShift: 10, cst.RightShift: 10},
    **{cst.Add: 11, cst.Subtract: 11, cst.Power: 14},
}
_PRODUCT, _UNARY, _PRIMARY = 12, 13, 16
_LEVELS = {cst.Yield: 0, cst.NamedExpr: 0, cst.GeneratorExp: 0, cst.Tuple: 0, cst.Lambda: 1, cst.IfExp: 2}
_LEVELS |= {cst.Comparison: 6, cst.Await: 15}


def _level(node: cst.CSTNode) -> int:
    match node:
        case cst.BinaryOperation(operator=operator):
            return _BINARY.get(type(operator), _PRODUCT)
        case cst.BooleanOperation(operator=operator):
            return 3 if isinstance(operator, cst.Or) else 4
        case cst.UnaryOperation(operator=operator):
            return 5 if isinstance(operator, cst.Not) else _UNARY
    return _LEVELS.get(type(node), _PRIMARY)


def _needs_parentheses(parent: cst.CSTNode, field: str, child: cst.CSTNode) -> bool:
    level = _level(child)
    match parent:
        case cst.Assign() | cst.Expr() if isinstance(child, cst.Yield):
            return False
        case cst.Assign() | cst.Return() | cst.AssignTarget() | cst.For() | cst.Expr():
            return level == 0 and not (isinstance(child, cst.Tuple) and len(child.elements) > 1)
        case cst.Arg() if isinstance(child, cst.GeneratorExp):
            return bool(child.lpar)  # only its call knows whether it is the sole argument
        case cst.CompFor() if field == "target":
            return False
        case cst.Attribute() | cst.Subscript() | cst.Call() | cst.Await() | cst.StarredElement():
            return level < _PRIMARY or isinstance(child, cst.BaseNumber)
        case cst.BinaryOperation(operator=cst.Power()):
            return level <= _level(parent)
        case cst.BinaryOperation() | cst.BooleanOperation():
            return level <= _level(parent) if field == "right" else level < _level(parent)
        case cst.UnaryOperation() | cst.Comparison() | cst.IfExp():
            return level <= _level(parent)
        case cst.ComparisonTarget() | cst.StarredDictElement():
            return level <= _LEVELS[cst.Comparison]
        case cst.CompFor() | cst.CompIf() | cst.FormattedStringExpression():
            return level <= _LEVELS[cst.IfExp]
    return level == 0


def fit(parent: cst.CSTNode, field: str, child: cst.CSTNode) -> cst.CSTNode:
    """The child, with just the parentheses that it needs in this field of this parent."""
    if isinstance(child, cst.Arg) and isinstance(child.value, cst.GeneratorExp):
        is_alone = len(getattr(parent, "args", ())) == 1 and not (child.keyword or child.star)
        value = _parenthesised(child.value, not is_alone)
        return child if value is child.value else child.with_changes(value=value)
    if not isinstance(child, cst.BaseExpression) or isinstance(child, cst.StarredElement):
        return child
    return _parenthesised(child, _needs_parentheses(parent, field, child))


def _parenthesised(child: cst.BaseExpression, needed: bool) -> cst.BaseExpression:
    if needed == bool(child.lpar):
        return child
    if needed:
        return child.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    return child.with_changes(lpar=[], rpar=[])
