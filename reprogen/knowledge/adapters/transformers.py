"""Hugging Face transformers. `child.pretrained` records the configuration of its models."""

from .base import Adapter

ADAPTER = Adapter(
    title="the Hugging Face Trainer",
    runs_under=("transformers.Trainer", "transformers.Seq2SeqTrainer"),
    carriers=("transformers.trainer",),
    effects=(
        r"^transformers\..*([Tt]rainer|TrainingArguments|Tokeniz|Collator|Processor|pipeline|set_seed)",
    ),
    models=("transformers",),
    depth_settings=("layer", "layers"),
    set_up_calls=("Config",),
    cheap_options=("dim", r"(n|max)_\w+", r"\w+_(size|dim|layers?|heads?|model|ff|kv)"),
)
