"""The error to reproduce: the posted one, or a pattern."""

import re
from dataclasses import dataclass

from ..errors import InputError
from ..model import Raised
from ..prepared import PostedError
from .signature import headline, signature

_DTYPES = {"float32": "float", "float64": "double", "float16": "half", "int64": "long", "int32": "int"}
_DTYPES |= {"uint8": "byte", "unsigned char": "byte", "long int": "long", "bool": "bool"}
# One check, as other releases and devices word it, and how many of its numbers must agree.
_REWORDED = (
    (r"mat1 and mat2 shapes cannot|size mismatch, m1", 4),
    (r"backward through the graph a second time", 0),
    (r"has been modified by an inplace operation", 0),
    (r"multi-target not supported", 0),
    (r"elements of input should be between 0 and 1|input value should be between 0~1", 0),
    (r"index out of range in self|index out of range: Tried to access", 0),
    (r"Target size .* must be the same as input size|Using a target size .* different to the input", 9),
    (r"Expected hidden(\[0\])? size", 9),
)
_ABOUT_DTYPES = re.compile(
    r"scalar type|dtype|Expected object of type|and (weight|bias) type|nll_loss\w*\" not implemented", re.I
)
_NEEDS_A_GPU = re.compile(
    r"cuda|cudnn|cublas|cufft|cusolver|nccl|\bgpu|\bmps\b|\bhip\b|unable to find an engine|same device", re.I
)
_DEVICE_ASSERT = re.compile(r"device-side assert|CUBLAS_STATUS_(NOT_INITIALIZED|ALLOC_FAILED)")
_SAME_CHECK_ON_A_CPU = re.compile(r"out of (bounds|range)|should be between 0 and 1")


@dataclass(frozen=True)
class Target:
    posted: PostedError | None
    pattern: re.Pattern[str] | None  # it overrides the posted error

    def __call__(self, error: Raised) -> bool:
        if self.pattern:
            shown = f"{error.type}: {error.message}"
            return bool(self.pattern.search(shown) or self.pattern.search(error.message))
        return self._is_quoted(error) or self.is_reworded(error)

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
        is_about_dtypes = _ABOUT_DTYPES.search(self.message) and len(dtypes_in(self.message)) > 1
        return bool(_NEEDS_A_GPU.search(self.message)) and not (is_about_dtypes or _reworded(self.message))

    def is_reworded(self, error: Raised) -> bool:
        if self.pattern or self._is_quoted(error):
            return False
        ours, theirs = headline(error.message), self.message
        if _DEVICE_ASSERT.search(theirs):
            return bool(_SAME_CHECK_ON_A_CPU.search(ours))
        if (check := _reworded(theirs)) and check == _reworded(ours):
            return numbers(ours)[: check[1]] == numbers(theirs)[: check[1]]
        if _ABOUT_DTYPES.search(ours) and _ABOUT_DTYPES.search(theirs):
            return len(dtypes_in(theirs)) > 1 and dtypes_in(theirs) <= dtypes_in(ours)
        return False

    def differences(self, error: Raised) -> list[tuple[int, int]] | None:
        """For an error that differs only in its numbers: each of those, with the target's."""
        ours, theirs = headline(error.message), self.message
        forms = [re.sub(r"\d+", "0", _plain(text)) for text in (ours, theirs)]
        if len(forms[1]) > 12 and forms[1] in forms[0]:
            before = numbers(forms[0][: forms[0].index(forms[1])])
            pairs = zip(numbers(ours)[len(before) :], numbers(theirs), strict=False)
        elif _starts(*forms) or (_reworded(ours) and _reworded(ours) == _reworded(theirs)):
            pairs = zip(numbers(ours), numbers(theirs), strict=False)
        else:
            return None
        return [(found, wanted) for found, wanted in pairs if found != wanted and wanted]

    def _is_quoted(self, error: Raised) -> bool:
        assert self.posted
        name = self.posted.type.rpartition(".")[2]
        if name and name not in (error.type.rpartition(".")[2], *error.bases):
            return False
        return not self.posted.message or _starts(_plain(error.message), _plain(self.posted.message))


def target_of(posted: PostedError | None, expect: str | None) -> Target | None:
    try:
        pattern = re.compile(expect, re.MULTILINE) if expect else None
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"--expect {expect}: not a regular expression: {error}") from None
    return Target(posted, pattern) if posted or pattern else None


def numbers(message: str) -> list[int]:
    """The sizes in a message, without the digits of `mat1`, `Conv2d` or `4D`."""
    return [int(digits) for digits in re.findall(r"(?<![a-wyzA-Z\d])\d+(?![\ddD])", message)]


def dtypes_in(message: str) -> set[str]:
    words = "|".join(sorted({*_DTYPES, *_DTYPES.values()}, key=len, reverse=True))
    found = re.findall(rf"\b({words})(?:tensor|type)?\b", message.lower())
    return {_DTYPES.get(word, word) for word in found}


def _reworded(message: str) -> tuple[str, int] | None:
    return next((check for check in _REWORDED if re.search(check[0], message)), None)


def _plain(message: str) -> str:
    """Without what a forum or another machine would change."""
    masked = signature(Raised("", message.replace("torch.cuda.", "torch."))).message
    return " ".join(re.sub(r"[_*`'\"\\]", "", masked).lower().split()).rstrip(". ")


def _starts(one: str, other: str) -> bool:
    """People cut a message short, or go on writing after it."""
    short, long = sorted((one, other), key=len)
    return short == long or (len(short) >= 12 and bool(re.match(rf"{re.escape(short)}(?!\d)", long)))
