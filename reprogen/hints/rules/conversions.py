"""From arrays and lists to tensors, and back."""

from ..results import Hint
from .base import always, given

NEGATIVE_STRIDES = Hint(
    code="negative-strides",
    cause="The array is a reversed view, from `[::-1]`, `np.flip` or `np.rot90`, and a tensor cannot share "
    "such memory.",
    fix="Convert a copy: `torch.from_numpy(x.copy())`.",
)
BFLOAT16 = Hint(
    code="bfloat16-to-numpy",
    cause="NumPy has no bfloat16. Results computed under autocast keep that dtype after the block ends.",
    fix="Convert first: `x.detach().float().cpu().numpy()`.",
)
NOT_NUMBERS = Hint(
    code="not-numbers",
    cause="The data for a tensor holds something other than numbers: None for a missing value, strings, or "
    "objects from a table of mixed columns.",
    fix="Fill in or drop missing values, and map strings to numbers. Convert an object array that holds "
    'only numbers with `astype("float32")`.',
)

RULES = (
    always(
        NEGATIVE_STRIDES,
        r"stride in the given numpy array is negative",
        r"strides of a given numpy array are negative",
    ),
    always(BFLOAT16, r"Got unsupported ScalarType BFloat16"),
    always(
        NOT_NUMBERS,
        r"Could not infer dtype of (?:NoneType|numpy\.(?:object|str)_)",
        r"can't convert np\.ndarray of type numpy\.(?:object|str)_",
        r"too many dimensions 'str'",
        r"new\(\): invalid data type '(?:numpy\.)?str_?'",
    ),
    given(
        r"torch\.(?:as_tensor|tensor|\w*Tensor)\(", NOT_NUMBERS, r"must be real number, not (?:NoneType|str)"
    ),
)
