"""The `mrbfa apply` command."""

from pathlib import Path
from typing import Annotated

import typer

import mrbfa
from mrbfa.cli.options import VerboseOption
from mrbfa.cli.progress import display_progress
from mrbfa.cli.terminal import print_stdout


def apply_model(
    model: Annotated[Path, typer.Argument(metavar="DIR", help="The output of an earlier run.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="New objects, laid out as before.")],
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="The stored table, if there are several.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. The default is reports/<file name>."),
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the table's `lookup` files are.")
    ] = None,
    outputs: Annotated[
        str | None, typer.Option(metavar="LIST", help="The formats to write, such as csv,xlsx.")
    ] = None,
    verbose: VerboseOption = False,
) -> None:
    """Assign the objects of a new file to the factors of an earlier run."""
    from mrbfa.narrative.stored import summarize_assignment

    directory = out or Path("reports", file.name.partition(".")[0] or "applied")
    formats = None if outputs is None else [item.strip() for item in outputs.split(",")]
    with display_progress() as listener:
        result = mrbfa.apply(
            model,
            file,
            table=table,
            sheet=sheet,
            data=data,
            outputs=formats,
            out=directory,
            listener=listener,
        )
    print_stdout(
        *summarize_assignment(result.analysis), f"\nWritten: {result.get_main_path(directory)}"
    )
