"""What an adapter can say about a library."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """One library that drives or wraps training. A field that does not apply stays empty."""

    title: str  # as in "The original ran under ..."
    runs_under: tuple[str, ...]  # the dotted names whose use means that
    carriers: tuple[str, ...] = ()  # modules that call the user's code, so that a draft calls it directly
    effects: tuple[str, ...] = ()  # patterns for the names that go from a draft even if the package stays
    wrappers: tuple[str, ...] = ()  # modules whose classes act as the torch object that they wrap
    backward_methods: tuple[str, ...] = ()  # `x.method(loss)` is `loss.backward()`
    wrapping_methods: tuple[str, ...] = ()  # `a, b = x.method(a, b)` can go
    run_methods: tuple[str, ...] = ()  # where the package stays, the loader of these gets one batch
    loader_keywords: tuple[str, ...] = ()  # of those methods; a plain loader takes that argument's place
    batch_parameters: tuple[str, ...] = ()  # how the name ends under which a callback gets its batch
    models: tuple[str, ...] = ()  # modules of models whose call may lose options, as the user's own may
    set_up_calls: tuple[str, ...] = ()  # how the names of the calls that take `cheap_options` end
    cheap_options: tuple[str, ...] = ()  # patterns for options without which a run is slow, or leaves files
    depth_settings: tuple[str, ...] = ()  # how the settings of a model end that count its layers
