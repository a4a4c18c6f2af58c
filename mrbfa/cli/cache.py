"""The `mrbfa cache` command."""

from typing import Annotated, Literal

import typer

from mrbfa.cli.terminal import print_stdout
from mrbfa.core.errors import make_error
from mrbfa.core.formatting import format_count


def manage_cache(
    action: Annotated[
        Literal["show", "clear"], typer.Argument(help="Show the cache, or empty it.")
    ] = "show",
    clear: Annotated[bool, typer.Option("--clear", help="The same as `clear`.")] = False,
) -> None:
    """Show or clear the cache of task results.

    MRBFA_CACHE sets its directory, and MRBFA_CACHE_MB its size in megabytes.
    """
    from mrbfa.pipeline.cache import STORAGE_ERRORS, DiskCache

    cache = DiskCache.from_environment()
    try:
        entry_count, byte_count = cache.measure_usage()
        usage = f"{format_count(entry_count, 'entry', 'entries')}, {byte_count / 10**6:,.1f} MB"
        if clear or action == "clear":
            cache.clear()
            print_stdout(f"Cleared {usage} from {cache.directory}.")
        else:
            print_stdout(f"{cache.directory}: {usage} of at most {cache.max_bytes // 10**6:,} MB.")
    except STORAGE_ERRORS as error:
        message = f"Cannot access the cache: {error}. Check its permissions, and try again."
        raise make_error("cache_inaccessible", message, str(cache.directory)) from None
