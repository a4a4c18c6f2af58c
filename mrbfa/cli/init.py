"""The `mrbfa init` command."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import typer

import mrbfa
from mrbfa.cli.options import VerboseOption
from mrbfa.cli.progress import display_progress
from mrbfa.cli.terminal import print_stdout
from mrbfa.core.errors import MrbfaError, Problem, make_error
from mrbfa.core.formatting import format_count
from mrbfa.core.redaction import mask_passwords

DEFAULT_SPEC_PATH = Path("analysis.yaml")
EXAMPLE_PATH = Path("example")
PASSWORD_VARIABLE = "MRBFA_PASSWORD"


def init_spec(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="Data files, directories, or a database URL."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="SPEC", help=f"The spec to write. The default is {DEFAULT_SPEC_PATH}."
        ),
    ] = None,
    example: Annotated[
        bool,
        typer.Option(
            "--example", help=f"Copy a working example into {EXAMPLE_PATH}/, or into --out."
        ),
    ] = False,
    verbose: VerboseOption = False,
) -> None:
    """Draft a commented spec from your files or database."""
    if bool(files) == example:
        raise make_error(
            "init_input_required",
            "Give either data, as in `mrbfa init people.csv visits.csv`, or `--example`.",
        )
    path = out or (EXAMPLE_PATH if example else DEFAULT_SPEC_PATH)
    if os.path.lexists(path):
        raise _make_exists_error(path)
    try:
        if files:
            from mrbfa.sources.readers.memo import reuse_raw_tables

            with reuse_raw_tables():  # for the draft and its check
                _write_draft(files, path)
        else:
            _copy_example(path)
    except FileExistsError:
        raise _make_exists_error(path) from None
    except OSError as error:
        message = f"Cannot write '{path}': {error.strerror}. Choose another path with --out."
        raise make_error("output_not_writable", message, str(error.filename or path)) from None


def _make_exists_error(path: Path) -> MrbfaError:
    message = f"The path '{path}' exists, and is not overwritten. Name a new one with --out."
    return make_error("output_exists", message, str(path))


def _copy_example(directory: Path) -> None:
    directory.mkdir(parents=True)
    # One by one, since copytree would copy the modes of a read-only installation.
    for file in (Path(__file__).parent.parent / "example").iterdir():
        shutil.copyfile(file, directory / file.name)
    print_stdout(f"Copied an example with synthetic data into {directory}.")
    _print_next_command(directory / "demo.yaml")


def _write_draft(files: list[str], path: Path) -> None:
    inputs, variables = _extract_passwords(files)
    path.parent.mkdir(parents=True, exist_ok=True)
    with display_progress() as listener:
        draft = mrbfa.draft_spec(inputs, path.parent, listener=listener)
    with path.open("x", encoding="utf-8") as stream:
        stream.write(draft.text)
    print_stdout(f"Wrote {path}.")
    try:
        _check_draft(path)
    except MrbfaError as error:
        advice = f"Fix these errors in the draft. Then run: mrbfa check {_quote_path(path)}"
        raise MrbfaError(*error.problems, Problem("draft_has_errors", advice)) from None
    finally:
        for sentence in draft.cautions:
            print_stdout(f"  {sentence}")
    print_stdout('\nRead it in a text editor, and check the lines marked "guess".')
    for name in variables:
        print_stdout(f"It holds no password. Put that in the environment variable {name}.")
    _print_next_command(path)


def _extract_passwords(files: list[str]) -> tuple[list[str], list[str]]:
    """Move passwords from URLs to environment variables. Return the URLs and the variables."""
    inputs, variables = [], list[str]()
    for location in files:
        before, mask, after = mask_passwords(location).partition("***")
        password = location[len(before) : len(location) - len(after)]
        if mask and "://" in location and not re.fullmatch(r"(\$\{\w+\})?", password):
            variables.append(
                f"{PASSWORD_VARIABLE}_{len(variables) + 1}" if variables else PASSWORD_VARIABLE
            )
            os.environ[variables[-1]] = unquote(password)
            location = f"{before}${{{variables[-1]}}}{after}"
        inputs.append(location)
    return inputs, variables


def _check_draft(path: Path) -> None:
    from mrbfa.narrative.terminal import format_shape

    with display_progress() as listener:
        result = mrbfa.check(path, listener=listener)
    for name, table in result.tables.items():
        print_stdout(f"  Table {name}: {format_shape(table.context)}")
    for name, relation in result.spec.relations.items():
        pair_count = format_count(result.relations[name].context.ones, "pair")
        print_stdout(
            f"  Relation {name}: {pair_count}, from {relation.source} to {relation.target}"
        )
    if len(result.tables) > 1 and not result.relations:
        print_stdout("  No relation was found, since these tables share no ids or names.")


def _print_next_command(spec: Path) -> None:
    print_stdout(f"Next: mrbfa run {_quote_path(spec)} --open")


def _quote_path(path: Path) -> str:
    return f'"{path}"' if os.name == "nt" else shlex.quote(str(path))
