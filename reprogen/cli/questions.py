"""What the commands ask or say before they do something that the user may not expect."""

import contextlib
import sys

import click

from ..errors import InputError


def chosen_python(given: str | None) -> str | None:
    """Choose the given interpreter, or else the active environment's. None stands for reprogen's own."""
    from ..runner.interpreter import active_python

    is_named = getattr(sys.modules["__main__"], "__package__", None) == "reprogen"  # `python -m reprogen`
    if given is None and not is_named and (given := active_python()):
        click.echo(f"reprogen: Using the active environment's Python, {given}", err=True)
    return given


def may_rerun() -> bool:
    """Ask whether the script may run again after a CUDA assert. Without a terminal, it may not."""
    text = (
        "reprogen: a GPU kernel failed, and the traceback may show a later call. A second run with"
        " CUDA_LAUNCH_BLOCKING=1 finds the real one, but repeats all that the script does."
    )
    if sys.stdin.isatty():
        return _is_yes(f"{text}\nRun the script again?")
    click.echo(f"{text} --rerun allows that.", err=True)
    return False


def agree_to_a_post(*, is_on_stdin: bool) -> bool:
    """Whether someone at a terminal said yes. Without one there is no answer, and a no ends the job."""
    streams = (sys.stdin, sys.stdout, sys.stderr) if is_on_stdin else (sys.stdin,)
    if not any(stream.isatty() for stream in streams):
        return False
    warning = "reprogen: this runs the code in the post. Only Linux with Landlock keeps it from your files."
    if not _is_yes(f"{warning}\nRun it?"):
        raise InputError("the post was not run; --yes runs it without asking")
    return True


def _is_yes(question: str) -> bool:
    """Asked on the terminal itself, since the output may go to a log, and the post may have come on stdin."""
    keyboard, screen = ("CONIN$", "CONOUT$") if sys.platform == "win32" else ("/dev/tty", "/dev/tty")
    answers, questions = sys.stdin, sys.stderr
    with contextlib.ExitStack() as opened:
        with contextlib.suppress(OSError):
            if not answers.isatty():
                answers = opened.enter_context(open(keyboard))
            if not questions.isatty():
                questions = opened.enter_context(open(screen, "w"))
        print(f"{question} [y/N] ", end="", file=questions, flush=True)
        return answers.readline().strip().lower() in ("y", "yes")
