"""The table of commands, and the one handler that turns errors into exit statuses."""

import traceback
from collections.abc import Callable
from typing import Annotated

import typer

from mrbfa import __version__
from mrbfa.cli import apply, cache, check, diff, factorize, init, run, schema, studio, verify
from mrbfa.cli.terminal import ExitStatus, print_problems, print_stderr
from mrbfa.core.errors import MrbfaError
from mrbfa.core.redaction import mask_passwords

COMMANDS: dict[str, Callable[..., None]] = {
    "studio": studio.open_studio,
    "init": init.init_spec,
    "check": check.check_spec,
    "run": run.run_spec,
    "factorize": factorize.factorize_file,
    "apply": apply.apply_model,
    "diff": diff.diff_runs,
    "verify": verify.verify_run,
    "schema": schema.print_schema,
    "cache": cache.manage_cache,
}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, command in COMMANDS.items():
    app.command(name)(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"mrbfa {__version__}")
        raise typer.Exit


@app.callback()
def _accept_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Find the groups in your yes/no tables, and which groups go with which.

    In your browser: `mrbfa studio`. In the terminal: `mrbfa init FILE...`.
    """


def run_app(arguments: list[str]) -> int:
    """Run the command that `arguments` name, print any error, and return the exit status."""
    try:
        app(arguments, prog_name="mrbfa")
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except MrbfaError as error:
        print_problems(error)
        return ExitStatus.USER_ERROR
    except MemoryError:
        print_stderr("The computer ran out of memory. Set `max_factors`, or use less data.")
        return ExitStatus.USER_ERROR
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED
    except Exception:
        print_stderr(mask_passwords(traceback.format_exc()))
        print_stderr("The error above is a bug in mrbfa. Please report it with that text.")
        return ExitStatus.INTERNAL_ERROR
    return ExitStatus.SUCCESS
