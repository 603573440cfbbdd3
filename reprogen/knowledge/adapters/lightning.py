"""Lightning's `Trainer` and Fabric."""

from .base import Adapter

ADAPTER = Adapter(
    title="Lightning",
    runs_under=("lightning", "pytorch_lightning"),
    backward_methods=("backward", "manual_backward"),
    wrapping_methods=("setup", "setup_module"),
    run_methods=("fit", "validate", "test", "predict"),
    loader_keywords=("datamodule",),
    batch_parameters=("batch",),
    set_up_calls=("Trainer",),
    cheap_options=("logger", "enable_checkpointing", r"max_\w+"),
)
