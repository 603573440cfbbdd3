"""Find the Python code in Markdown."""

import functools
import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..text.lines import Edit, Passage
from ..text.markdown import is_python
from ..text.python import parses
from ..text.quotes import straightened
from ..text.recognise import code_in, looks_like_python
from .document import Block, Document
from .unfenced import read_unfenced


@functools.cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")


def read_markdown(document: Document, passage: Passage) -> None:
    """Add the code and the problems in a passage of Markdown to the document."""
    taken: set[int] = set()
    indented: list[tuple[int, Passage]] = []
    paragraphs: set[int] = set()
    for token in _parser().parse(passage.text):
        start, stop = token.map or (0, 0)
        if token.type == "fence":
            _read_fence(document, passage, token)
        elif token.type == "code_block":
            indented.append((start, _content(passage, token, start)))
        elif token.type == "inline":
            paragraphs.update(range(start, stop))
        if token.type in ("fence", "html_block", "table_open"):
            taken.update(range(start, stop))
    loose = read_unfenced(document, passage, starts=paragraphs - taken, stops=taken)
    for start, content in indented:
        if start not in loose and (code := code_in(content)) and looks_like_python(code):
            document.blocks.append(Block(code, passage.numbers[start]))


def _content(passage: Passage, token: Token, start: int) -> Passage:
    lines = tuple(token.content.split("\n")[:-1])
    return Passage(lines, passage.numbers[start : start + len(lines)], passage.verbatim)


def _read_fence(document: Document, passage: Passage, token: Token) -> None:
    assert token.map
    start, stop = token.map
    opening, content = passage.numbers[start], _content(passage, token, start + 1)
    code = code_in(content) if is_python(token.info) or not token.info.strip() else None
    if code and not is_python(token.info) and not looks_like_python(code):
        code = None
    is_whole = code is not None and parses(straightened(code.text))
    # A fence that was left open takes the next one's opening for code, and is closed by that one's end.
    swallows = code is not None and any(re.match(rf"{token.markup}\w", line) for line in code.lines)
    if stop - start - 1 == len(content.lines) or (swallows and not is_whole):
        edits = _closing(document, content, token.markup) if is_whole else ()
        message = f"this fence is never closed; end its block with {token.markup}"
        document.report(opening, "unclosed-fence", message, edits)
        if not edits:
            return
    if code:
        document.blocks.append(Block(code, opening))


def _closing(document: Document, content: Passage, fence: str) -> tuple[Edit, ...]:
    """Headings parse as comments, so where the block holds one its end is anyone's guess."""
    content = content.trimmed()
    margin = document.text.margin(content)
    if margin is None or content.lines[-1].startswith("#") or re.search(r"(?m)^##+ ", content.text):
        return ()
    return (Edit(content.numbers[-1] + 1, 0, [margin + fence]),)
