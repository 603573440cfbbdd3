"""What may be published: strings, numbers and messages."""

import contextlib
import getpass
import math
import os
import re
import socket
from collections.abc import Container, Iterable

from .tokens import TOKENS

# Options that torch takes as strings.
_TORCH_WORDS = frozenset(
    """
    aot_eager area batchmean bfloat16 bias bicubic bilinear border circular constant cos cpu cuda default
    eager fan_in fan_out float16 float32 float64 floor fork forkserver fro gelu gloo high highest ij inductor
    inf -inf l2 leaky_relu linear lr max max-autotune mean medium meta min momentum mps nan nccl nearest
    nearest-exact none num_batches_tracked ortho params reduce-overhead reflect reflection relu replicate
    running_mean running_var same sigmoid spawn strong_wolfe sum tanh triangular trilinear trunc valid weight
    weight_decay uint16 uint32 uint64 xpu xy zeros __main__ module _orig_mod
    amsgrad betas capturable dampening decoupled_weight_decay differentiable eps exp_avg exp_avg_sq foreach
    fused initial_lr maximize momentum_buffer nesterov param_groups state step
    """.split()  # noqa: SIM905
)
_FEW = 8
_DEVICE = re.compile(r"(cuda|mps|xpu|cpu):\d+")
_DECIMAL = re.compile(r"-?\d(\.\d+)?e-\d\d?")
_FIGURES = re.compile(r"(?=.*\d)[\d ,./:%$+-]{1,32}", re.ASCII)
_STAND_IN = re.compile(r"text\d+|-?\de-\d+|(?=.*1)[1 ,./:%$+-]+")
PARAMETER = re.compile(
    r"(\w+\.)+((in_proj_)?(weight|bias)\w*|running_(mean|var)|num_batches_tracked)", re.ASCII
)
_DATA_FILES = "csv|tsv|jsonl?|ya?ml|txt|npy|npz|pkl|h5|hdf5|pth?|ckpt|bin|png|jpe?g|wav|parquet|db"
# Each starts only where a run of its characters does, or a long run would take quadratic time.
_SENSITIVE = [
    *(
        (re.compile(pattern), mask)
        for pattern, mask in (
            (r"\b[a-z][a-z0-9+]{0,31}://(?!(?:[\w.]+\.)?pytorch\.org/)[^\s'\"]+", "<url>"),
            (r"(?<=['\"])(?:[A-Za-z]:[\\/]|[.~]*/|\\\\)[^'\"\n]+(?=['\"])", "<path>"),
            (r"(?:\b[A-Za-z]:[\\/]|(?<![\w.~)\]>/:])[.~]*/(?=[\w.])|\\\\(?=\w))[^\s'\",)]+", "<path>"),
            (r"(?<![\w./\\:-])[\w.-]+(?:[\\/][\w.-]+)*[\\/][\w-]+\.[A-Za-z]\w{0,7}\b", "<path>"),
            (rf"(?<![\w.-])[\w.-]+\.(?:{_DATA_FILES})\b", "<file>"),
            (r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.]+", "<address>"),
            # Any long mix of letters and digits may be a key of a kind that has no mark.
            (r"(?<![\w-])(?=[\w-]*\d[A-Za-z]+\d)(?=[\w-]*[A-Za-z]\d+[A-Za-z])[A-Za-z0-9-]{20,}\b", "<token>"),
        )
    ),
    *((token.pattern, "<token>") for token in TOKENS),
]
# Account and host names that are also ordinary words of code and messages.
_COMMON_NAMES = frozenset(
    {"root", "user", "admin", "test", "train", "data", "model", "torch", "main", "localhost"}
)


def is_torch_word(text: str) -> bool:
    return text in _TORCH_WORDS or bool(_DEVICE.fullmatch(text))


def is_stand_in(text: str) -> bool:
    return bool(_STAND_IN.fullmatch(text))


def scrub(text: str) -> str:
    """Mask paths, addresses, tokens, and this machine's user and host names."""
    for pattern, mask in _SENSITIVE:
        text = pattern.sub(mask, text)
    for name in _local_names():
        text = re.sub(
            rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", "<user>", text, flags=re.IGNORECASE
        )
    return text


def _local_names() -> set[str]:
    names = {os.path.basename(os.path.expanduser("~")), socket.gethostname().partition(".")[0]}
    with contextlib.suppress(KeyError, OSError):
        names.add(getpass.getuser())
    return {name for name in names if len(name) > 2 and name.lower() not in _COMMON_NAMES}


def two_digits(number: float, direction: int = 0) -> float:
    """Round to two significant digits: up for a positive direction, down for a negative one."""
    if not number or not math.isfinite(number):
        return number
    places = 1 - math.floor(math.log10(abs(number)))
    rounded = round(number, places)
    if (number - rounded) * direction > 0:
        rounded = round(rounded + direction * 10**-places, places)
    return rounded


def significant_digits(number: float) -> int:
    return len(f"{abs(number):.14e}".partition("e")[0].replace(".", "").rstrip("0"))


def is_round(number: float) -> bool:
    """As people choose numbers: with two digits, or at a power of two."""
    is_binary = number > 100 and any(math.log2(near).is_integer() for near in (number - 1, number))
    return significant_digits(number) <= 2 or is_binary


def _is_short(number: float) -> bool:
    is_small = number < (1000 if isinstance(number, int) else 1)
    return number < 1e300 and (is_round(number) or (is_small and significant_digits(number) < 4))


class Censor:
    """Decides how the values of the user's run are written in a draft. `anonymise` has the last word."""

    def __init__(
        self,
        names: Iterable[str],
        literals: Iterable[str],
        numbers: Iterable[float],
        sizes: Iterable[int],
        keywords: Iterable[str] = (),
        quoted: Iterable[int] = (),
    ) -> None:
        """`names`, `literals` and `numbers` are what the source spells out.

        `sizes` are those of tensors and layers, `keywords` those that layers were given, and `quoted` the
        numbers in torch's error.
        """
        self._names = frozenset(names)
        self._literals = frozenset(literals)
        # Longer ones may be data that was typed in.
        self._numbers = frozenset(filter(_is_short, numbers))
        self.sizes, self.quoted = frozenset(sizes), frozenset(quoted)
        self.borrowed = frozenset(keywords) - self._names  # a draft needs them, but they may be data
        self._rounded: dict[int, dict[int, int]] = {}
        self.stand_ins: dict[str, str] = {}
        self.recorded: set[float] = set()  # the numbers that `number` has let into a draft, unsigned

    def is_public(self, text: str) -> bool:
        """A string that the source does not spell out came from data or configuration."""
        is_known = text in self._literals or text in self.borrowed or self.is_name(text)
        return not text or ((is_known or bool(PARAMETER.fullmatch(text))) and scrub(text) == text)

    def is_name(self, text: str) -> bool:
        """It is made of the source's identifiers and torch's words, as `encoder.0.weight` is."""
        parts = [part for part in text.split(".") if not part.isdigit()]
        known = self._names | self._literals if is_torch_word(text.rpartition(".")[2]) else self._names
        return bool(parts) and all(part in known or is_torch_word(part) for part in parts)

    def text(self, text: str) -> str:
        if self.is_public(text) and PARAMETER.fullmatch(text):  # a layer may be named after data
            return ".".join(
                self.stand_ins.get(part, part) if part.isidentifier() else part for part in text.split(".")
            )
        if self.is_public(text):
            return text
        if _DECIMAL.fullmatch(text):  # as YAML reads `1e-3`
            return self.stand_ins.setdefault(text, f"{float(text):.0e}".replace("e-0", "e-"))
        form = re.sub(r"\d", "1", text)  # of a date or an amount, which the code may parse
        is_free = _FIGURES.fullmatch(text) and form not in self.stand_ins.values()
        return self.stand_ins.setdefault(text, form if is_free else f"text{len(self.stand_ins) + 1}")

    def number(self, number: float) -> float:
        coarse = self._coarse(number)
        self.recorded.add(abs(coarse))
        return coarse

    def _coarse(self, number: float) -> float:
        if isinstance(number, int):
            return number if abs(number) < 100_000 or self.bound(number) == number else self.rounded(number)
        is_setting = abs(number) < 1 and float(f"{number:.3g}") == number  # such as 0.999
        return number if is_setting or abs(number) in self._numbers else two_digits(number)

    def rounded(self, number: int) -> int:
        """To two digits; but different numbers stay different, as ids must."""
        base = int(two_digits(number))
        alike = self._rounded.setdefault(base, {})
        return base + alike.setdefault(number, len(alike))

    def is_known(self, number: float) -> bool:
        """It shows anyway, or is as small as a count of layers."""
        return (
            abs(number) in self._numbers
            or number in self.sizes
            or number in self.quoted
            or number in range(_FEW + 1)
        )

    def bound(self, number: int, direction: int = 0) -> int:
        """An extreme of the data stays exact only if it is small, or next to a number that shows anyway."""
        shown = abs(number) in self._numbers or is_near(number, self.sizes) or is_near(number, self.quoted)
        return number if abs(number) < 1000 or shown else int(two_digits(number, direction))


def is_near(number: int, sizes: Container[float]) -> bool:
    return any(number + step in sizes for step in range(-16, 17))
