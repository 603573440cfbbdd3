"""`minimize.py SECONDS BUG`, in a scratch copy of a project: pysource-minimize on the files that it runs.

Its test is "the same last error line". Runs are forks of reprogen's warm, guarded pool, as reprogen's are.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from pysource_minimize import minimize_all

from reprogen.oracle.messages import headline
from reprogen.runner.interpreter import survey
from reprogen.runner.pool import Job, Outcome, Pool

Sources = dict[Path, str | None]  # None for a file that has gone
SCRIPT = Path("train.py")


class OutOfTime(BaseException):
    pass


def code_lines(sources: Sources) -> int:
    lines = (line.strip() for text in sources.values() for line in (text or "").splitlines())
    return sum(bool(line) and not line.startswith("#") for line in lines)


def last_line(outcome: Outcome) -> tuple[str, str] | None:
    return (outcome.error.type, headline(outcome.error.message)) if outcome.error else None


def main(cap: float, bug: str) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Pool(survey(sys.executable, Path.cwd(), []), Path(scratch), []) as pool,
    ):

        def run(sources: Sources, *, observed: bool = False) -> Outcome:
            files = {path.as_posix(): text.encode() for path, text in sources.items() if text is not None}
            files["data.pt"] = Path("data.pt").read_bytes()
            job = Job(sources[SCRIPT] or "", 10, seed=0, probes=observed, observed=observed, files=files)
            return pool.run([job])[0]

        def is_same(sources: Sources, current: Path) -> bool:
            nonlocal best
            if time.monotonic() > start + cap:
                raise OutOfTime
            same = last_line(run(sources)) == last_line(original)
            best = dict(sources) if same and code_lines(sources) <= code_lines(best) else best
            return same

        everything: Sources = {path: path.read_text() for path in Path().rglob("*.py")}
        original = run(everything, observed=True)
        texts = {file.text for file in original.recording.files}
        best = first = {path: text for path, text in everything.items() if text in texts}
        start, finished = time.monotonic(), "yes"
        try:
            best = minimize_all(first, is_same)
        except OutOfTime:
            finished = "no"
        holds = "yes" if any(bug in (text or "") for text in best.values()) else "no"
        lines, seconds = f"{code_lines(first)} to {code_lines(best)}", f"{time.monotonic() - start:.0f} s"
        print(json.dumps([holds, lines, str(pool.runs), seconds, finished]))


if __name__ == "__main__":
    main(float(sys.argv[1]), sys.argv[2])
