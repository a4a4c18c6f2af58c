"""The `mrbfa studio` command."""

from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from mrbfa.cli.options import VerboseOption
from mrbfa.cli.terminal import print_stdout


def open_studio(
    location: Annotated[
        Path,
        typer.Argument(metavar="[SPEC or DIRECTORY]", help="The default is the working directory."),
    ] = Path(),
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The default is any free port.")
    ] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    verbose: VerboseOption = False,
) -> None:
    """Go from files to findings in your browser, with no text editor."""
    import webbrowser

    from mrbfa.studio.server import StudioServer

    server = StudioServer(location, port)
    print_stdout(
        f"The studio for {server.directory} is at:",
        server.url,
        "Keep this window open. Press Ctrl-C to stop.",
    )
    if not no_open:
        # In a thread, since some browsers block until they exit.
        Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
    server.serve_requests()
