"""What "the same failure" means."""

import re
from dataclasses import dataclass

from ..model import Raised

# What differs between two runs of the same bug.
_NOISE = [
    (re.compile(pattern, re.DOTALL), mask)
    for pattern, mask in (
        (r"(?:[A-Za-z]:\\|(?<![\w.~])[.~]*/)[^\s'\",:)]+", "<path>"),
        (r"\b0x[0-9a-fA-F]+", "<address>"),
        (r"\b(rank|process|GPU|Process) ?\d+", r"\1"),
        (r"\b(version) \d+", r"\1"),
        (r"\b(cuda|mps|xpu):\d+", r"\1"),
        (r"(?<=out of memory)\. Tried to allocate.*", ""),  # the figures move with other programs' use
        (r'("[^"]+", "[^"]+")(, "[^"]+")+\.', r"\1."),  # a long list of a checkpoint's keys
        (r"\b(tensor|array)\([\[\d-].*", r"\1"),
        (r"(?<![\w.])-?\d+\.\d+(e[-+]?\d+)?", "<number>"),
        (r"(?<![\w.])[\w.]*<locals>\.", ""),
        (r"(?<=[a-zA-Z])__\d+\b", ""),
    )
]
# Where the first line of a message says too little, these lines say the rest.
_DETAILS = [
    re.compile(pattern)
    for pattern in (
        r"Unexpected key\(s\) in state_dict: .*",
        r"size mismatch for \S+: .*",
        r"Unsupported global: GLOBAL \S+",
        r"(?<=: )got \w+(Error|Exception)\(.*",  # what a call raised while it was being compiled
    )
]
_OF_TENSORS = re.compile(r"(Runtime|Index|Type|NotImplemented)Error|torch\..*|")
_QUOTED_CHARACTERS = 200  # of a string that `int` refuses
_ASYNCHRONOUS = re.compile(
    r"asynchronously reported|device-side assert"
    r"|CU(BLAS|DNN)_STATUS_(EXECUTION_FAILED|INTERNAL_ERROR|NOT_INIT)"
)


@dataclass(frozen=True)
class Signature:
    type: str
    function: str  # the innermost one, or "" in the user's own code
    message: str


def headline(message: str) -> str:
    """The first line that says something, with the next one where it ends in a colon."""
    message = re.sub(r"\x1b\[[\d;]*m", "", message)
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    goes_on = len(lines) > 1 and lines[0].endswith(":") and not lines[1].startswith(('File "', "Traceback"))
    return " ".join(lines[: 1 + goes_on])


def signature(error: Raised, modules: tuple[str, ...] = ("__main__",)) -> Signature:
    """`modules` are the user's, whose names go when they are inlined."""
    last = error.frames[-1] if error.frames else None
    if error.is_own:
        # The user's own message may quote their data, and its `raise` identifies it well enough.
        return Signature(error.type, "", "")
    message = headline(error.message)
    details = (found[0].strip() for pattern in _DETAILS if (found := pattern.search(error.message)))
    message = " ".join([message, *(detail for detail in details if detail not in message)])
    for module in sorted(modules, key=len, reverse=True):
        message = re.sub(rf"(?<![\w.]){re.escape(module)}\.(?=[A-Z_])", "", message)
    function = f"{last.module}.{last.function}" if last and last.file is None else ""
    return Signature(
        error.type, "" if is_out_of_memory(error) or is_asynchronous(error) else function, masked(message)
    )


def masked(text: str) -> str:
    for pattern, mask in _NOISE:
        text = pattern.sub(mask, text)
    return text


def is_asynchronous(error: Raised) -> bool:
    """A GPU kernel's error. It surfaces at some later call unless CUDA_LAUNCH_BLOCKING is set."""
    return bool(_ASYNCHRONOUS.search(error.message))


def is_refusal(error: Raised) -> bool:
    """The guard raised it, so the code would not fail this way elsewhere."""
    return "reprogen: a candidate may not" in error.message


def is_out_of_memory(error: Raised) -> bool:
    return error.type.endswith("OutOfMemoryError")


def has_no_fixed_place(error: Raised) -> bool:
    return is_out_of_memory(error) or "asynchronously reported" in error.message


def same_failure(original: Signature, found: Signature, stand_ins: dict[str, str]) -> bool:
    """`stand_ins` maps private strings to those that the repro has in their place."""
    message = original.message
    for private in sorted(stand_ins, key=len, reverse=True):
        for spell in (lambda text: repr(text)[:_QUOTED_CHARACTERS], str):
            old, new = masked(spell(private)), masked(spell(stand_ins[private]))
            if old and old in message and not re.fullmatch(r"<\w+>", old):
                message = new.join(re.split(rf"(?<!\w){re.escape(old)}(?!\w)", message))
    is_same_call = (original.type, original.function) == (found.type, found.function)
    return is_same_call and found.message in (original.message, message)


def numbers_in(message: str) -> set[int]:
    return {int(digits) for digits in re.findall(r"\d+", re.sub(r"[A-Za-z_]{2,}\d+", "", headline(message)))}


def sizes_in(error: Raised) -> set[int]:
    """The numbers of a message about tensors. Those of any other message may be a record's."""
    last = error.frames[-1] if error.frames else None
    is_in_torch = last is not None and last.package == "torch" and error.type != "KeyError"
    is_native = (last is None or last.file is not None) and bool(_OF_TENSORS.fullmatch(error.type))
    return numbers_in(error.message) if (is_in_torch or is_native) and not error.is_own else set()


def missed_number(original: Signature, found: Signature) -> int | None:
    """If the two differ only in numbers, the original's first one that the other lacks."""
    ours, theirs = (re.split(r"(-?\d+)", each.message) for each in (original, found))
    if (original.type, original.function, ours[::2]) != (found.type, found.function, theirs[::2]):
        return None
    return next((int(a) for a, b in zip(ours[1::2], theirs[1::2], strict=True) if a != b), None)
