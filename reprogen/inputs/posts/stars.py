"""Put back the `*` that Markdown took for emphasis: `16*5*5` reads `1655`, and `x**2 + y**2` `x2 + y2`."""

import ast
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import islice, product

from ...errors import InputError
from ...oracle.messages import numbers_in
from ...text.python import bound_names
from .statements import Statement, fragment

_MAX_VERSIONS = 8
_TAKES_A_SIZE = re.compile(r"Linear|view|reshape|size|dim|features")


def versions(
    statements: Sequence[Statement], message: str, spared: Set[str], name: str
) -> list[list[Statement]]:
    """The statements in each likely wording, the likeliest first. `message` is the posted error's.

    Raises InputError where a link has swallowed a call.
    """
    nodes = [node for statement in statements for node in ast.walk(statement.tree)]
    known = {node.arg for node in nodes if isinstance(node, ast.arg)}.union(*map(bound_names, nodes), spared)
    known |= {
        f"self.{n.attr}" for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)
    }
    known |= {f"self.{node.name}" for node in nodes if isinstance(node, ast.FunctionDef)}
    lists = {
        name for s in statements for name in re.findall(r"^([\w.]+) ?= ?(?:[\w.]*ModuleList|\[)", s.text)
    }
    choices: dict[str, list[str]] = {}
    for statement in (s for s in statements if not s.fenced and not s.indent):
        code = re.sub(r"(['\"]).*?\1|#.*", "", statement.text)
        for word in re.findall(r"(?<![\w.])(?:self\.)?\w+(?![\w.]|\s*=[^=])", code):
            if word.isdigit() and _TAKES_A_SIZE.search(code):
                choices[word] = _products(word, numbers_in(message))
            elif word not in known and any(
                re.fullmatch(rf"{re.escape(n)}(-?\d+|[ijk])", word) for n in lists
            ):
                cause = f"`{word}` looks like a call such as `layers[0](x)` that became a link; correct it"
                raise InputError(cause, name, statement.number)
            elif word not in known:
                choices[word] = list(_operations(word, known))
    choices = {word: wordings for word, wordings in choices.items() if wordings}
    picks = islice(product(*choices.values()), _MAX_VERSIONS)
    return [[_reworded(s, dict(zip(choices, pick, strict=True))) for s in statements] for pick in picks]


def _products(digits: str, quoted: Sequence[int]) -> list[str]:
    """Real layer sizes are round in binary. Others may be channels, height and width run together."""
    if len(digits) < 4 or int(digits) % 64 == 0 or int(digits) % 100 == 0 or int(digits) in quoted:
        return []
    forms = [(digits[: -2 * n], digits[-n:]) for n in (1, 2, 3) if digits[-2 * n : -n] == digits[-n:]]
    found = ["*".join(filter(None, (channels, side, side))) for channels, side in forms if side[0] != "0"]
    return [*found, digits] if found else []


def _operations(word: str, known: Set[str]) -> Iterator[str]:
    for cut in range(1, len(word)):
        left, right = word[:cut], word[cut:]
        if left in known and right.isdigit():
            signs = ("*", "**") if re.search("size|dim|hidden|channels|feat|^n", left) else ("**", "*")
            yield from (left + sign + right for sign in signs)
        elif right in known and (left.isdigit() or left in known):
            yield f"{left}*{right}"


def _reworded(statement: Statement, words: dict[str, str]) -> Statement:
    if statement.fenced or statement.indent:
        return statement
    text = re.sub(
        r"(['\"]).*?\1|(?<![\w.])(?:self\.)?\w+", lambda word: words.get(word[0], word[0]), statement.text
    )
    parsed = fragment(text) if text != statement.text else None
    return replace(statement, text=text, tree=parsed[0]) if parsed else statement
