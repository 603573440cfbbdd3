"""Add the hook to the text of a `.pre-commit-config.yaml`.

Lines are only inserted: a YAML library that writes the file again also re-indents and re-wraps it.
"""

import contextlib
import json
import re
from typing import Any

import yaml
from yaml import MappingNode, Node, SequenceNode

from ..text.lines import Edit, Text, UnreadableError
from .targets import HOOK_FILES
from .yaml_tree import Tree, entries, items, words

_ID = "reprogen-check"


def with_hook(config: Text, command: str) -> Text:
    """Return the settings with the hook added.

    `command` starts reprogen. Raises UnreadableError unless the result is sure to be right.
    """
    tree = Tree(config.whole)
    repos = entries(tree.root).get("repos")
    hooks = [entries(hook) for repo in items(repos) for hook in items(entries(repo).get("hooks"))]
    if any(words(hook.get("id")) == _ID or "reprogen check" in words(hook.get("entry")) for hook in hooks):
        return config
    before = _load(config) or {}
    if not isinstance(before, dict) or not isinstance(before.get("repos") or [], list):
        raise UnreadableError("pre-commit's settings must be a mapping in which `repos` is a list")
    lines = _entry(f"{command} check")
    (entry,) = _load(Text("\n".join(lines)))
    edited = config.edited(_insertion(config, tree, repos, lines, entry))
    old = before.get("repos") or []
    with contextlib.suppress(UnreadableError):
        if _load(edited) in (before | {"repos": [*old, entry]}, before | {"repos": [entry, *old]}):
            return edited
    raise UnreadableError("\n".join(["its layout is unusual; add this under `repos` yourself:", *lines]))


def _entry(command: str) -> list[str]:
    return [
        "- repo: local",
        "  hooks:",
        f"    - id: {_ID}",
        "      name: reprogen check",
        f"      entry: {command if re.fullmatch(r'[-/. a-zA-Z0-9_]+', command) else json.dumps(command)}",
        "      language: system",
        f"      files: '{HOOK_FILES}'",
    ]


def _insertion(config: Text, tree: Tree, repos: Node | None, lines: list[str], entry: Any) -> list[Edit]:
    nested = [f"  {line}" for line in lines]
    if repos is None:
        return [Edit(len(config.lines) + 1, 0, ["repos:", *nested])]
    root = tree.root
    assert isinstance(root, MappingNode)
    if not isinstance(repos, SequenceNode):
        key = next(key for key, value in root.value if value is repos)
        return [Edit(tree.line(key) + 1, 0, nested)]
    row, column = tree.line(repos) - 1, repos.start_mark.column
    left, right = config.lines[row][:column], config.lines[row][column:]
    if right.startswith("[]") and not root.flow_style:
        return [Edit(row + 1, 1, [left.rstrip() + right[2:], *nested])]
    if repos.flow_style:
        comma = ", " if repos.value else ""
        return [Edit(row + 1, 1, [f"{left}[{json.dumps(entry)}{comma}{right[1:]}"])]
    dash = next((line for line in config.lines[row:] if line.lstrip().startswith("-")), "-")
    margin = dash[: dash.index("-")]
    # The list ends where the next key starts, below that key's own comments.
    is_last = repos.end_mark.index == len(config.whole.text)
    end = len(config.lines) if is_last else tree.line_at(repos.end_mark.index) - 1
    while not config.lines[end - 1].strip() or config.lines[end - 1].startswith("#"):
        end -= 1
    return [Edit(end + 1, 0, [margin + line for line in lines])]


def _load(text: Text) -> Any:
    try:
        return yaml.load(text.whole.text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))  # as pre-commit does
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UnreadableError(f"invalid YAML: {error.problem}", line) from error
    except ValueError as error:  # such as a date that does not exist
        raise UnreadableError(f"invalid YAML: {error}") from error
