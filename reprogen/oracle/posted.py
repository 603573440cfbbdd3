"""What a posted error, or a pattern, tells about the inputs to guess."""

import re
from dataclasses import dataclass

from ..knowledge import torch_errors
from ..model import Raised
from ..prepared import PostedError
from . import target
from .messages import dtypes_in, headline, known_rewording, numbers_in, plain, start_alike

_NEEDS_A_GPU = re.compile(
    r"cuda|cudnn|cublas|cufft|cusolver|nccl|\bgpu|\bmps\b|\bhip\b|unable to find an engine|same device", re.I
)


@dataclass(frozen=True)
class Target:
    posted: PostedError | None
    pattern: re.Pattern[str] | None  # it overrides the posted error

    def __call__(self, error: Raised) -> bool:
        return self._target.matches(error)

    def __str__(self) -> str:
        return f"an error that matches {self.pattern.pattern}" if self.pattern else "the posted error"

    @property
    def message(self) -> str:
        """As much of it as is known. A pattern is mostly its own text."""
        if self.pattern:
            text = re.sub(r"\\(\W)", r"\1", re.sub(r"\\d[+*]?", "0", self.pattern.pattern)).strip("^$")
            return re.sub(r"^[\w.]+Error: ", "", text)
        return self.posted.message if self.posted else ""

    @property
    def missing_names(self) -> set[str]:
        """The error may be the very lack of a name or a package, which must then stay missing."""
        return set(re.findall(r"(?:\bname|No module named) '(\w+)", self.message))

    @property
    def needs_a_gpu(self) -> bool:
        is_about_dtypes = (
            re.search(torch_errors.DTYPE_CLASH, self.message) and len(dtypes_in(self.message)) > 1
        )
        return bool(_NEEDS_A_GPU.search(self.message)) and not (
            is_about_dtypes or known_rewording(self.message)
        )

    def is_reworded(self, error: Raised) -> bool:
        return not self.pattern and self(error) and not target.is_quoted(self._target, error)

    def differences(self, error: Raised) -> list[tuple[int, int]] | None:
        """For an error that differs only in its numbers: each of those, with the target's."""
        ours, theirs = headline(error.message), self.message
        forms = [re.sub(r"\d+", "0", plain(text)) for text in (ours, theirs)]
        if len(forms[1]) > 12 and forms[1] in forms[0]:
            before = numbers_in(forms[0][: forms[0].index(forms[1])])
            pairs = zip(numbers_in(ours)[len(before) :], numbers_in(theirs), strict=False)
        elif start_alike(*forms) or (
            known_rewording(ours) and known_rewording(ours) == known_rewording(theirs)
        ):
            pairs = zip(numbers_in(ours), numbers_in(theirs), strict=False)
        else:
            return None
        return [(found, wanted) for found, wanted in pairs if found != wanted and wanted]

    @property
    def _target(self) -> target.Target:
        if self.pattern:
            return target.Target.matching(self.pattern.pattern)
        assert self.posted
        return target.Target.posted(self.posted.type, self.posted.message)


def target_of(posted: PostedError | None, expect: str | None) -> Target | None:
    pattern = re.compile(target.Target.matching(expect).message, re.MULTILINE) if expect else None
    return Target(posted, pattern) if posted or pattern else None
