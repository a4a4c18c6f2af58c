"""The `mrbfa run` command."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import mrbfa
from mrbfa.cli.options import DataOption, OverridesOption, SpecArgument, VerboseOption
from mrbfa.cli.progress import display_progress
from mrbfa.cli.terminal import print_problems, print_stderr, print_stdout
from mrbfa.core.errors import MrbfaError
from mrbfa.pipeline.task import COMPUTE_ACTIONS, TaskId


def run_spec(
    spec: SpecArgument,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. The default is reports/<spec name>."),
    ] = None,
    data: DataOption = None,
    overrides: OverridesOption = None,
    open_report: Annotated[
        bool, typer.Option("--open", help="Open the report in a browser.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Run again whenever the spec or its data is saved.")
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=1024,
            metavar="N",
            help="Run this many tasks at once. The default is one per core, up to 4.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask scheduler.")
    ] = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Neither read nor write the cache.")
    ] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print only errors.")] = False,
    verbose: VerboseOption = False,
) -> None:
    """Analyse a spec's data, and write the report and exports."""
    output_directory = out or Path("reports", spec.stem)

    def run_once() -> None:
        nonlocal open_report
        with display_progress(quiet) as listener:
            result = mrbfa.run(
                spec,
                data=data,
                overrides=overrides or (),
                out=output_directory,
                jobs=jobs,
                scheduler=scheduler,
                cache=not no_cache,
                listener=listener,
            )
        report_path = result.get_main_path(output_directory)
        if not quiet:
            from mrbfa.narrative.terminal import summarize_analysis

            print_stdout(*summarize_analysis(result.analysis), "")
            noun = "Report" if report_path.suffix == ".html" else "Results"
            if listener.reused:
                print_stdout(_describe_reuse(listener.reused, listener.computed))
            print_stdout(f"{noun}: {report_path}")
        if open_report:
            open_report = False
            _open_in_browser(report_path)

    if watch:
        list_inputs = partial(mrbfa.list_inputs, spec, data=data, overrides=overrides or ())
        _rerun_on_change(spec, list_inputs, run_once)
    else:
        run_once()


def _describe_reuse(reused: list[TaskId], computed: list[TaskId]) -> str:
    if not computed:
        return f"Reused all {len(reused)} tasks from the cache."
    return f"Reused from the cache: {_format_tasks(reused)}.\nComputed: {_format_tasks(computed)}."


def _format_tasks(task_ids: list[TaskId]) -> str:
    names_by_action: dict[str, list[str]] = {}
    # Concurrent tasks finish in any order. Reading comes first, and then each stage.
    stages = {action: index for index, action in enumerate(COMPUTE_ACTIONS)}
    for action, name in sorted(task_ids, key=lambda task: (stages.get(task.action, -1), task)):
        names_by_action.setdefault(action, []).append(name)
    return "; ".join(f"{action} {', '.join(names)}" for action, names in names_by_action.items())


def _open_in_browser(report_path: Path) -> None:
    import webbrowser

    if not webbrowser.open(report_path.absolute().as_uri()):
        print_stderr(f"No browser was found. Open {report_path} yourself.")


def _rerun_on_change(
    spec: Path, list_inputs: Callable[[], list[Path]], run_once: Callable[[], None]
) -> None:
    from mrbfa.cli.watching import read_file_states, wait_for_change

    while True:
        # Recorded before reading, so that a save during the run triggers another run.
        states = read_file_states([spec.absolute()])
        try:
            states = read_file_states(list_inputs()) | states
            run_once()
        except MrbfaError as error:
            print_problems(error)
        print_stderr("Watching for changes. Press Ctrl-C to stop.")
        wait_for_change(states, list_inputs)
