"""YAML as nodes that know their lines.

PyYAML is what pre-commit reads its settings with. ruamel.yaml 0.19 refuses a valid `|` block that opens with
an empty line.
"""

import contextlib
import re

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ..text.lines import Passage, UnreadableError


class Tree:
    """The nodes of a YAML text.

    Nothing is constructed, so tags run no code and aliases are never expanded.
    """

    def __init__(self, passage: Passage) -> None:
        self._passage, self._source = passage, passage.text
        try:
            self.root = _compose(self._source)
        except yaml.MarkedYAMLError as error:
            raise self._explained(error) from error
        except yaml.reader.ReaderError as error:
            cause = f"invalid YAML: the character U+{error.character:04X} is not allowed"
            raise UnreadableError(cause, self.line_at(error.position)) from error
        except RecursionError as error:
            raise UnreadableError("invalid YAML: too deeply nested", self.line_at(0)) from error
        except (ValueError, OverflowError) as error:  # an escape that names no character
            raise UnreadableError(f"invalid YAML: {error}", self.line_at(0)) from error

    def _explained(self, error: yaml.MarkedYAMLError) -> UnreadableError:
        line = self.line_at(error.problem_mark.index if error.problem_mark else 0)
        context = f" {error.context}" if str(error.context).startswith("while") else ""
        if context and error.context_mark and (start := self.line_at(error.context_mark.index)) != line:
            context += f" that starts on line {start}"
        problem = error.problem if context or not error.context else f"{error.context} {error.problem}"
        return UnreadableError(f"invalid YAML: {problem}{context}", line)

    def line_at(self, index: int) -> int:
        """The file's line number for a character's index."""
        return self._passage.number(self._source.count("\n", 0, index) + 1)

    def line(self, node: Node) -> int:
        """The file's line number on which a node starts."""
        return self.line_at(node.start_mark.index)

    def passage(self, node: ScalarNode) -> Passage:
        """A scalar's text, with the file's number for each of its lines."""
        lines = tuple(re.split(r"\r\n?|\n", node.value.removesuffix("\n")))
        first, last = self.line(node), self.line_at(node.end_mark.index)
        if node.style == "|":
            return Passage(lines, tuple(min(first + 1 + offset, last) for offset in range(len(lines))))
        # Other styles fold and escape their lines, so each is looked for by its first words.
        numbers, position = [], node.start_mark.index
        for line in lines:
            start = re.split(r"[^ -~]|[\"'\\]", line.strip())[0].split()[:4]
            pattern = re.compile(r"[\s\\]+".join(map(re.escape, start)))
            found = pattern.search(self._source, position, node.end_mark.index)
            numbers.append(self.line_at(found.start() if found else position))
            position = found.end() if found else position
        return Passage(lines, tuple(numbers), verbatim=False)


def _compose(source: str) -> Node | None:
    root: Node | None
    try:
        root = yaml.compose(source, yaml.SafeLoader)
    except yaml.scanner.ScannerError as error:
        # The Python scanner has the clearer messages, but only libyaml knows where a tab is allowed.
        if "\\t" in str(error.problem) and yaml.__with_libyaml__:
            with contextlib.suppress(yaml.YAMLError):
                root = yaml.compose(source, yaml.CSafeLoader)
                return root
        raise
    return root


def entries(node: Node | None) -> dict[str, Node]:
    """A mapping's values by their keys; nothing for any other node."""
    pairs = node.value if isinstance(node, MappingNode) else []
    return {key.value: value for key, value in pairs if isinstance(key, ScalarNode)}


def items(node: Node | None) -> list[Node]:
    """A list's items; nothing for any other node."""
    return list(node.value) if isinstance(node, SequenceNode) else []


def words(node: Node | None) -> str:
    """The text of a scalar, or of a list of them."""
    parts = [part for part in (*items(node), node) if isinstance(part, ScalarNode)]
    return " ".join(part.value for part in parts if not str(part.tag).endswith(":null")).strip()
