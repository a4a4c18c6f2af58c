"""The `mrbfa diff` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import mrbfa
from mrbfa.cli.options import ListAllOption
from mrbfa.cli.terminal import ExitStatus, print_stdout

if TYPE_CHECKING:
    from mrbfa.results.diff import Difference

_MAX_LINES = 25


def diff_runs(
    old: Annotated[Path, typer.Argument(metavar="A", help="The earlier output directory.")],
    new: Annotated[Path, typer.Argument(metavar="B", help="The later output directory.")],
    list_all: ListAllOption = False,
) -> None:
    """Show what changed between two runs. The exit status is 1 if anything did."""
    difference = mrbfa.diff(old, new)
    print_difference(difference, list_all)
    if not difference.results:
        print_stdout("No differences in factors, links or joins.")
    if difference.results or difference.settings or difference.inputs:
        raise typer.Exit(ExitStatus.DIFFERENT)


def print_difference(difference: Difference, list_all: bool) -> None:
    """Print each section of `difference`, shortened unless `list_all`."""
    from mrbfa.narrative.differences import describe_difference

    for heading, lines in describe_difference(difference).items():
        print_stdout("\n  ".join([heading, *(lines if list_all else lines[:_MAX_LINES])]))
        if not list_all and len(lines) > _MAX_LINES:
            print_stdout(f"  and {len(lines) - _MAX_LINES:,} more, which --all lists")
