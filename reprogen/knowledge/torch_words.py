"""The strings that torch itself gives a meaning to."""

import re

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
_DEVICE = re.compile(r"(cuda|mps|xpu|cpu):\d+")
PARAMETER = re.compile(
    r"(\w+\.)+((in_proj_)?(weight|bias)\w*|running_(mean|var)|num_batches_tracked)", re.ASCII
)


def is_torch_word(text: str) -> bool:
    """Whether the string is an option, a key or a device of torch's."""
    return text in _TORCH_WORDS or bool(_DEVICE.fullmatch(text))
