"""Make the failing expression the last thing that each of its frames does.

Otherwise the reducer could leave code behind the failure that breaks once the bug is fixed.
"""

import libcst as cst

from ..syntax import build
from ..syntax.prune import is_target
from ..syntax.tree import Block, Comprehension, Expression, Node, Statement, find, statements
from .stack import FailingStack, UserFrame


def after_the_failure(stack: FailingStack, since: int) -> set[Node]:
    """The statements behind each frame's place that have not run since that time."""
    program = stack.program
    found: set[Node] = set()
    for user_frame in (each for each in stack.user_frames if not _owes_gradients(each)):
        place: Node = user_frame.statement
        has_finished = _has_finished(stack, user_frame, since)
        while place is not (user_frame.function or program.tree):
            parent = program.parent[place]
            if isinstance(parent, Block):
                siblings: list[Node] = list(statements(parent))
                later = [s for s in siblings[siblings.index(place) + 1 :] if s not in stack.open]
                found |= {
                    s for s in later if not (has_finished or stack.ran_since(s, since)) or _is_late(stack, s)
                }
            place = parent
    return found


def last_expression(stack: FailingStack, user_frame: UserFrame, since: int) -> Expression | None:
    """The part of the frame's statement to keep; None to keep all of it."""
    program, node, function = stack.program, user_frame.node, user_frame.function
    for outer in program.ancestors(node):
        if outer is user_frame.statement:
            break
        if isinstance(outer, Comprehension | cst.Lambda):
            node = outer
    if (
        not isinstance(node, Expression)
        or is_target(program, node)
        or _has_finished(stack, user_frame, since)
        or _owes_gradients(user_frame)
    ):
        return None
    if isinstance(node, cst.GeneratorExp | cst.Lambda | cst.Yield) or (
        function and find(function, cst.Yield)
    ):
        return None
    if isinstance(user_frame.statement, cst.FunctionDef | cst.ClassDef) or program.class_of(
        user_frame.statement
    ):
        return None
    if node is getattr(user_frame.statement, "target", None):
        return None
    return node


def last_statement(stack: FailingStack, user_frame: UserFrame, last: Expression) -> Statement:
    """The statement that ends the frame with that expression."""
    returns = user_frame.function is not None and any(s.value for s in find(user_frame.function, cst.Return))
    code = "print(it)" if isinstance(last, cst.BaseString) else "return it" if returns else "it"
    return build.statement(code, stack.program.marks.carry, it=last)


def _owes_gradients(user_frame: UserFrame) -> bool:
    """Once it is mended, a custom function's `backward` must return what torch expects."""
    function = user_frame.function
    return function is not None and function.name.value == "backward" and bool(function.decorators)


def _has_finished(stack: FailingStack, user_frame: UserFrame, since: int) -> bool:
    """Whether the place ran to its end at another time, so that what follows it is needed."""
    program = stack.program
    if isinstance(user_frame.node, Expression) and not is_target(program, user_frame.node):
        record = program.mark(user_frame.node).record
        return record is not None and record.time > since
    siblings = statements(program.parent[user_frame.statement])
    return any(
        stack.ran_since(later, since) for later in siblings[siblings.index(user_frame.statement) + 1 :]
    )


def _is_late(stack: FailingStack, statement: Node) -> bool:
    """It calls something and never ran."""
    return bool(find(statement, cst.Call)) and not stack.ran_since(statement, 0)
