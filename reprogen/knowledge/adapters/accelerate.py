"""Hugging Face accelerate."""

from .base import Adapter

ADAPTER = Adapter(
    title="accelerate",
    runs_under=("accelerate",),
    wrappers=("accelerate.optimizer", "accelerate.scheduler"),
    backward_methods=("backward",),
    wrapping_methods=("prepare", "prepare_model", "prepare_optimizer", "prepare_scheduler"),
)
