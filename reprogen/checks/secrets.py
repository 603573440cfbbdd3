"""Find tokens and home folders. The messages never quote them."""

import re
from collections.abc import Iterator

from ..privacy.paths import home_owners
from ..privacy.tokens import TOKENS
from ..text.lines import Passage
from .document import Problem

_STAND_IN = re.compile(
    r"(?i)xxxx|\*\*\*|\.\.\.|your|example|redacted|placeholder|^pass(word)?$|^token$|^[<{$]"
)
_NOBODY = re.compile(r"(?i)(your|my)?[_-]?(user)?[_-]?(name)?|you|me|x+|someone|example|runner|shared|public")


def find_tokens(passage: Passage) -> Iterator[Problem]:
    """Yield a problem for each line that holds a token, key or password."""
    for number, line in zip(passage.numbers, passage.lines, strict=True):
        for kind, pattern, sure_from in TOKENS:
            if any(
                len(secret) >= sure_from and not _STAND_IN.search(secret) for secret in pattern.findall(line)
            ):
                yield Problem(
                    number, "token", f"this looks like {kind}; remove it, and revoke it if it is real"
                )
                break


def find_home_paths(passage: Passage) -> Iterator[Problem]:
    """Yield a problem for each line that names someone's home folder."""
    for number, line in zip(passage.numbers, passage.lines, strict=True):
        if any(not _NOBODY.fullmatch(name) for name in home_owners(line)):
            yield Problem(number, "home-path", "this path names someone's home folder; remove it")
