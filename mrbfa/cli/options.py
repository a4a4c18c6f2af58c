"""Arguments and options that several commands share. Parameter names are the option names."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mrbfa.cli.terminal import print_stderr
from mrbfa.core.redaction import mask_passwords


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        seconds = record.relativeCreated / 1000
        print_stderr(mask_passwords(f"{seconds:7.2f} s  {record.name}: {self.format(record)}"))


def _configure_logging(context: typer.Context, is_verbose: bool) -> bool:
    if is_verbose:
        logger, handler = logging.getLogger("mrbfa"), _StderrHandler()
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)

        @context.call_on_close
        def restore_logging() -> None:
            logger.removeHandler(handler)
            logger.setLevel(logging.NOTSET)

    return is_verbose


SpecArgument = Annotated[
    Path, typer.Argument(metavar="SPEC", help="The YAML file of the analysis.")
]
DataOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The base of relative paths. The default is the spec's."),
]
OverridesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a key for this run, as in link.alpha=0.6. With no value, remove it.",
    ),
]
ListAllOption = Annotated[bool, typer.Option("--all", help="Print long lists in full.")]
VerboseOption = Annotated[
    bool,
    typer.Option("--verbose", callback=_configure_logging, help="Log each task and its time."),
]
