"""`--input NAME=DTYPE[SHAPE][:LO..HI]`, and the code for such a tensor."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from ...errors import InputError

_FLOATS = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128")
_WHOLE = {"bool": (0, 1), "uint8": (0, 255)} | {
    f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1 - (bits == 64)) for bits in (8, 16, 32, 64)
}
_ALIASES = {"half": "float16", "float": "float32", "double": "float64", "int": "int32", "long": "int64"}
_FORM = re.compile(r"(?P<name>[^=]+)=(?:torch\.)?(?P<dtype>\w+)\[(?P<shape>[^\]]*)\](?::(?P<bounds>.*))?")


@dataclass(frozen=True)
class Spec:
    dtype: str
    shape: tuple[int, ...]
    bounds: tuple[float, float] | None = None  # inclusive; ints ask for whole numbers, in any dtype
    reaches_bounds: bool = False  # the failure may hang on them, so they are not left to chance

    def __str__(self) -> str:
        bounds = f":{self.bounds[0]}..{self.bounds[1]}" if self.bounds else ""
        return f"{self.dtype}[{','.join(map(str, self.shape))}]{bounds}"

    @property
    def floating(self) -> bool:
        return self.dtype in _FLOATS

    def code(self, name: str, *, as_array: bool = False) -> list[str]:
        """Statements that bind `name` to a random tensor of this kind."""
        default = None if self.floating else (0, 255 if self.dtype == "uint8" else 1)
        low, high = self.bounds or default or (0.0, 0.0)
        is_whole = isinstance(low, int) and isinstance(high, int)
        dtype = "" if self.dtype == ("int64" if is_whole else "float32") else f", dtype=torch.{self.dtype}"
        sizes, plants = ", ".join(map(str, self.shape)) or "()", []
        if is_whole:
            value = f"torch.randint({low}, {high + 1}, {self.shape}{dtype})"
            if self.reaches_bounds and low < high and 1 < math.prod(self.shape) < 20 * (high - low + 1):
                ends = (("0", high), ("-1", low))[: 1 + (low != 0)]
                plants = [f"{name}[{', '.join([at] * len(self.shape))}] = {end}" for at, end in ends]
        elif self.bounds in (None, (0, 1)):
            value = f"torch.{'rand' if self.bounds else 'randn'}({sizes}{dtype})"
        else:
            value = f"torch.empty({sizes}{dtype}).uniform_({low}, {high})"
        return [f"{name} = {value}{'.numpy()' * (as_array and self.dtype != 'bfloat16')}", *plants]


def parse_inputs(options: Iterable[str]) -> dict[str, Spec]:
    inputs: dict[str, Spec] = {}
    for option in options:
        try:
            name, spec = _parse(option)
            if name in inputs:
                raise ValueError(f"{name} is given twice")
        except ValueError as error:
            raise InputError(f"--input {option}: {error}") from None
        inputs[name] = spec
    return inputs


def _parse(option: str) -> tuple[str, Spec]:
    found = _FORM.fullmatch("".join(option.split()))
    if not found:
        raise ValueError("write NAME=DTYPE[SHAPE] or NAME=DTYPE[SHAPE]:LO..HI, such as 'y=int64[32]:0..9'")
    dtype = _ALIASES.get(found["dtype"], found["dtype"])
    if dtype not in (*_FLOATS, *_WHOLE):
        raise ValueError(f"{dtype} is not a dtype; use one of {', '.join((*_FLOATS, *_WHOLE))}")
    if not re.fullmatch(r"([0-9]+(,[0-9]+)*,?)?", found["shape"]):
        raise ValueError("a shape is whole numbers between commas, such as [32,3,28,28]")
    shape = tuple(int(size) for size in found["shape"].split(",") if size)
    bounds = None if found["bounds"] is None else _bounds(found["bounds"], dtype)
    return found["name"], Spec(dtype, shape, bounds, reaches_bounds=bool(bounds))


def _bounds(text: str, dtype: str) -> tuple[float, float]:
    try:
        low, high = map(int if dtype in _WHOLE else float, text.split(".."))
    except ValueError:
        raise ValueError(f"the bounds are two {'whole ' * (dtype in _WHOLE)}numbers, such as 0..9") from None
    if low > high:
        raise ValueError("the lower bound comes first")
    least, most = _WHOLE.get(dtype, (-1e308, 1e308))
    if not least <= low <= high <= most:
        raise ValueError(f"the bounds do not fit {dtype}")
    return low, high
