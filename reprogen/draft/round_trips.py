"""Keep a checkpoint in memory that the run both saved and loaded. What saved it may hold the fault."""

from collections import defaultdict

import libcst as cst

from ..model import Atom
from ..syntax import build
from ..syntax.calls import positional
from ..syntax.program import Program
from ..syntax.tree import Expression, Node, code_of
from ..synth.values import Synthesiser

_PLACE_OF_THE_FILE = {"torch.save": 1, "torch.load": 0}


class RoundTrips:
    """The files of one draft that give way to buffers."""

    def __init__(self, program: Program) -> None:
        self._program = program
        saves: dict[str, list[Expression]] = defaultdict(list)
        loads: dict[str, list[Expression]] = defaultdict(list)
        for call in program.find(cst.Call):
            place = _PLACE_OF_THE_FILE.get(program.scopes.path(call.func))
            if (
                place is not None
                and program.mark(call.func).record
                and place < len(given := positional(call))
            ):
                path = program.recorded(given[place])
                name = repr(path.value) if isinstance(path, Atom) else code_of(given[place]).replace('"', "'")
                (saves if place else loads)[name].append(given[place])
        both = [name for name in loads if name in saves and self._is_saved_first(saves[name], loads[name])]
        self._files = {path: name for name in both for path in (*saves[name], *loads[name])}
        self._saves = {path for name in both for path in saves[name]}
        self.functions: set[Node] = {self._call(path).func for path in self._files}
        self._buffers: dict[str, str] = {}

    def buffer(self, path: Expression, synthesiser: Synthesiser) -> Expression | None:
        """What takes the place of this argument, if it names such a file."""
        if (file := self._files.get(path)) is None:
            return None
        name = self._buffers[file] = self._buffers.get(file) or synthesiser.names.new("checkpoint")
        synthesiser.need("import io", f"{name} = io.BytesIO()")
        if path not in self._saves:
            return build.expression(f"io.BytesIO({name}.getvalue())")
        synthesiser.prelude += map(build.statement, (f"{name}.seek(0)", f"{name}.truncate()"))
        return cst.Name(name)

    def _call(self, path: Expression) -> cst.Call:
        return cst.ensure_type(self._program.parent[self._program.parent[path]], cst.Call)

    def _is_saved_first(self, saves: list[Expression], loads: list[Expression]) -> bool:
        """As opposed to a run that resumes from a file, and later writes it anew."""
        written, read = (
            [record for path in paths if (record := self._program.mark(self._call(path).func).record)]
            for paths in (saves, loads)
        )
        return min(record.time for record in written) < min(record.time for record in read)
