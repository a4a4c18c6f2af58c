"""The `mrbfa verify` command."""

from pathlib import Path
from typing import Annotated

import typer

import mrbfa
from mrbfa.cli.diff import print_difference
from mrbfa.cli.options import (
    DataOption,
    ListAllOption,
    OverridesOption,
    SpecArgument,
    VerboseOption,
)
from mrbfa.cli.progress import display_progress
from mrbfa.cli.terminal import ExitStatus, print_stdout


def verify_run(
    spec: SpecArgument,
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="An earlier output directory.")],
    data: DataOption = None,
    overrides: OverridesOption = None,
    list_all: ListAllOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Check that a spec and its data still give a stored result. The exit status is 1 if not."""
    with display_progress() as listener:
        difference = mrbfa.verify(
            spec, directory, data=data, overrides=overrides or (), listener=listener
        )
    print_difference(difference, list_all)
    if difference.results:
        print_stdout(f"{spec} no longer gives the result in {directory}.")
        raise typer.Exit(ExitStatus.DIFFERENT)
    print_stdout(f"{spec} still gives the result in {directory}.")
