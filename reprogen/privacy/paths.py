"""What a path looks like in a message, on any system. What becomes of one is up to each user."""

import re

# The three ways in which a path starts. Each starts only where a run of its characters does, or a long run
# would take quadratic time.
_DRIVE = r"(?:\b[A-Za-z]:/|[A-Za-z]:\\)"
_SLASH = r"(?<![\w.~])[.~]*/"  # also `./`, `../` and `~/`
_SHARE = r"\\\\"
_ROOT = rf"(?:{_DRIVE}|{_SLASH}|{_SHARE})"
_SEPARATOR = r"[\\/]"

# Anything that may be a path, up to a colon. For comparing messages, where masking too much is harmless.
POSSIBLE_PATH = rf"{_ROOT}[^\s'\",:)]+"
# Leaves out a division such as `(a + b)/2` and the rest of a URL. For messages that people will read.
ROOTED_PATH = rf"(?:\b{_DRIVE}|(?<![)\]>/:]){_SLASH}(?=[\w.])|{_SHARE}(?=\w))[^\s'\",)]+"
# Between quotes, a path may hold spaces.
QUOTED_PATH = rf"(?<=['\"]){_ROOT}[^'\"\n]+(?=['\"])"
# Without a root, only a file's suffix tells a path from "and/or".
RELATIVE_PATH = rf"(?<![\w./\\:-])[\w.-]+(?:{_SEPARATOR}[\w.-]+)*{_SEPARATOR}[\w-]+\.[A-Za-z]\w{{0,7}}\b"

_HOME = re.compile(
    rf"(?:(?<![\w.])/(?:home|Users)/|\b{_DRIVE}{_SEPARATOR}*(?i:users){_SEPARATOR}+)(\w[\w.-]*)"
)


def home_owners(text: str) -> list[str]:
    """Find the user name in each path that leads into a home folder."""
    return _HOME.findall(text)


def split_path(path: str) -> list[str]:
    """Split a path of any system into its folders and its file name."""
    return re.split(_SEPARATOR, path)
