"""`reprogen init`."""

from pathlib import Path

import click


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("folder", type=click.Path(path_type=Path), default=".")
def init_command(folder: Path) -> None:
    """Add a bug-report form and the pre-commit hook to the repository that holds FOLDER.

    FOLDER defaults to the current one. Nothing is overwritten, and a second run changes nothing.
    """
    from ..checks.install import install

    click.echo("\n".join(install(folder)))
