"""The command line: one module per command. Only this package prints or exits.

Modules import what they need when they run, so that `--help` and spec errors are fast, and so
that Ctrl-C is handled from the start.
"""

import gc
import os
import signal
import sys
from types import FrameType
from typing import NoReturn

INTERRUPTED_STATUS = 130


def run_command_line(arguments: list[str]) -> int:
    """Run the command that `arguments` name, and return its exit status."""
    from mrbfa.cli.app import run_app

    return run_app(arguments)


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    gc.set_threshold(200_000)  # imports and names create millions of objects, and little garbage
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _handle_interrupt)
    try:
        from mrbfa.cli.terminal import configure_streams

        configure_streams()
        status = run_command_line(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED_STATUS
    if status == INTERRUPTED_STATUS:
        _exit_interrupted()
    gc.freeze()  # avoids a full collection at exit
    sys.exit(status)


def _handle_interrupt(signal_number: int, frame: FrameType | None) -> NoReturn:
    """Raise KeyboardInterrupt, except during an import, which may convert or swallow it."""
    while frame is not None:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            _exit_interrupted()
        frame = frame.f_back
    sys.unraisablehook = lambda _: _exit_interrupted()  # a finalizer or C callback swallowed it
    raise KeyboardInterrupt


def _exit_interrupted() -> NoReturn:
    try:
        os.write(2, b"Interrupted.\n")
        # Importing it here could deadlock, and if it is not imported there is nothing to delete.
        if spill := sys.modules.get("mrbfa.core.spill"):
            spill.remove_spill_directories()
    finally:
        os._exit(INTERRUPTED_STATUS)  # a task's thread may be in the compiler, which cannot stop
