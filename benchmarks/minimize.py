"""`minimize.py PYTHON SECONDS`, in a scratch copy of a project: pysource-minimize on its train.py.

Its test is "the same last error line". Runs are forks of reprogen's warm, guarded pool, as reprogen's are.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from pysource_minimize import minimize

sys.path.insert(0, str(Path(__file__).parent.parent))

from reprogen.oracle.messages import headline
from reprogen.runner.interpreter import survey
from reprogen.runner.pool import Job, Pool


class OutOfTime(BaseException):
    pass


def code_lines(text: str) -> int:
    return sum(bool(line.strip()) and not line.lstrip().startswith("#") for line in text.splitlines())


def main(python: str, cap: float) -> None:
    files = {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    source = best = files.pop("train.py").decode()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Pool(survey(python, Path.cwd(), []), Path(scratch), []) as pool,
    ):

        def last_line(code: str, beside: dict[str, bytes]) -> tuple[str, str] | None:
            error = pool.run([Job(code, 10, seed=0, files=beside)])[0].error
            return (error.type, headline(error.message)) if error else None

        def is_same(code: str) -> bool:
            nonlocal best
            if time.monotonic() > start + cap:
                raise OutOfTime
            same = last_line(code, files) == target
            best = code if same and len(code) < len(best) else best
            return same

        target, start, finished = last_line(source, files), time.monotonic(), "yes"
        try:
            best = minimize(source, is_same)
        except OutOfTime:
            finished = "no"
        seconds, runs = time.monotonic() - start, pool.runs
        needs_files = "yes" if last_line(best, {}) != target else "no"
    print(
        json.dumps(
            [
                f"{code_lines(source)} to {code_lines(best)}",
                str(runs),
                f"{seconds:.0f} s",
                finished,
                needs_files,
            ]
        )
    )


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
