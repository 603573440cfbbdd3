"""The first guesses at the data, from the model's layers, its loss, and the shapes that the post shows."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .inputs import Spec
from .sketch import BATCH, LABELS, LENGTHS, ROWS, Guess, Sketch
from .trees import calls, constant, last_name

_BATCH = 4
_STEPS = 6  # of a sequence; unlike the other defaults, so that an error's numbers tell them apart
_NUMBERS = (("class|label|out", 10), ("vocab|token|word", 100), ("layer|head", 2), ("channel", 3), ("", 16))
_FIRST_LAYERS = (r"Embedding(Bag)?", r"Conv[123]d", r"LSTM|GRU|RNN|Transformer\w*|MultiheadAttention|Linear")
_KNOWN_SETS = {"MNIST": (1, 28, 28), "CIFAR": (3, 32, 32), "ImageFolder": (3, 224, 224)}


class Clues:
    def __init__(self, sketch: Sketch, modules: Sequence[ast.Module], hints: str, message: str) -> None:
        self._sketch, self._hints = sketch, hints
        self._tree = ast.Module([node for tree in (*modules, sketch.tree) for node in tree.body], [])
        self._code = ast.unparse(self._tree)
        self._calls = [call for node in self._tree.body for call in sorted(calls(node), key=_position)]
        self.shapes = list(dict.fromkeys([*shapes_in(message), *shapes_in(hints)]))[:8]
        self.outputs = self._argument(self._named("Linear")[-1:] or self._named(r"Conv\dd")[-1:], 1)
        self.vocabulary = self._argument(self._named("Embedding(Bag)?"), 0)
        loaders = self._named("DataLoader")
        sizes = [k.value for call in loaders for k in call.keywords if k.arg == "batch_size"]
        sizes += [size for call in loaders for size in call.args[1:2]] + [
            ast.Name("batch_size"),
            ast.Name("bs"),
        ]
        self.batch = next(filter(None, (constant(size, self._tree) for size in sizes)), None)

    def guesses(self) -> Iterator[Guess]:
        """The likeliest comes first."""
        given = {group: replace(spec, shape=spec.shape[1:]) for group, spec in self._sketch.given.items()}
        sizes = {
            name: next(n for form, n in _NUMBERS if re.search(form, name.lower()))
            for name in self._sketch.numbers
        }
        counts = [spec.shape[0] for spec in self._sketch.given.values() if spec.shape]
        batch = counts[0] if counts else self.batch or _BATCH
        sizes |= {BATCH: batch, ROWS: counts[0] if counts else self._rows(batch)}
        groups = {stream.group: None for stream in self._sketch.guessed}
        for inputs in self._inputs():
            steps = inputs.shape[0] if inputs.shape else 1
            usual = {LABELS: self._labels(), LENGTHS: Spec("int64", (), (steps, steps))}
            yield Guess({group: given.get(group) or usual.get(group, inputs) for group in groups}, sizes)

    def _inputs(self) -> Iterator[Spec]:
        layers = next(filter(None, map(self._named, _FIRST_LAYERS)), [])
        layer, width = last_name(layers[0]) if layers else "", self._argument(layers, 0)
        side = self._argument(self._named(r"\w*Crop|Resize")[-1:], 0)
        known = next((shape for name, shape in _KNOWN_SETS.items() if name in self._hints), None)
        ids = Spec("int64", (_STEPS,), (0, (self.vocabulary or 2) - 1))
        shapes: list[tuple[int, ...]] = []
        if layer.startswith("Embedding"):
            yield ids
        if known:
            shapes.append((known[0], side, side) if side else known)
        if layer.startswith("Conv"):
            shapes.append((width or 3, *[side or (16 if "3" in layer else 32)] * int(layer[4])))
        elif layer:
            shapes.append((width or 12,) if layer == "Linear" else (_STEPS, width or 12))
        shown = [shape[1:] for shape in self.shapes if len(shape) > 1]
        # What the post shows of the right rank is better than a default.
        shapes[:0] = [shape for shape in shown if shapes and len(shape) == len(shapes[-1]) > 1][:1]
        shapes += [(width or 12,), (3, 32, 32), (_STEPS, width or 12), (32, 32), *shown, ()]
        yield from (Spec("float32", shape) for shape in dict.fromkeys(shapes))
        yield ids

    def _labels(self) -> Spec:
        if re.search(r"CrossEntropy|(?<!binary_)cross_entropy|NLLLoss|nll_loss", self._code):
            return Spec("int64", (), (0, max(self.outputs or 2, 2) - 1))
        if re.search(r"BCE|binary_cross", self._code):
            return Spec("float32", (self.outputs or 1,), (0, 1))
        if re.search(r"(?i)mse|l1_?loss|huber", self._code):
            return Spec("float32", (self.outputs or 1,))
        return Spec("int64", (), (0, 1))

    def _rows(self, batch: int) -> int:
        """Enough for two batches in every split that the code makes."""
        for call in self._named("random_split"):
            parts = [
                constant(part, self._tree)
                for lengths in call.args[1:2]
                for part in getattr(lengths, "elts", ())
            ]
            if parts and all(parts):
                return sum(filter(None, parts))
        slices = [node.slice for node in ast.walk(self._tree) if isinstance(node, ast.Subscript)]
        ends = [
            constant(end, self._tree) or 0
            for s in slices
            if isinstance(s, ast.Slice)
            for end in (s.lower, s.upper)
        ]
        if max(ends, default=0) > batch:
            return max(ends) + batch
        return batch * (10 if "split" in self._code else 2 if self.batch or "DataLoader" in self._code else 1)

    def _named(self, pattern: str) -> list[ast.Call]:
        return [call for call in self._calls if re.fullmatch(pattern, last_name(call))]

    def _argument(self, found: list[ast.Call], position: int) -> int | None:
        """Of the first call, by position even where it has a keyword."""
        given = [*found[0].args, *(option.value for option in found[0].keywords)] if found else []
        value = given[position] if position < len(given) else None
        return constant(value.elts[0] if isinstance(value, ast.Tuple) and value.elts else value, self._tree)


def shapes_in(text: str) -> list[tuple[int, ...]]:
    """Those of data: not of weights, and not the arguments of a call."""
    found = re.findall(r"(weight(?: of size)? |\w(?=\())?[(\[](\d+(?:(?:, ?| ?x ?)\d+)*),?[)\]]", text)
    shapes = [tuple(map(int, re.findall(r"\d+", sizes))) for prefix, sizes in found if not prefix]
    return [shape for shape in shapes if all(shape)]


def _position(node: ast.expr) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
