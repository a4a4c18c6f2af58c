"""Relational context families, as RCAExplore and FCA4J write them: named grids between `|`."""

import re
from dataclasses import replace

from mrbfa.sources.locations import SourceLocation, quote_cell
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.rows import split_batches
from mrbfa.sources.readers.tabulation import tabulate_rows

type Block = dict[int, str]  # the lines of a grid, by number

_BLOCK_START = re.compile(r"(?:FormalContext|RelationalContext)\s+(.+)")
_IGNORED_LINE = re.compile(r"(?:source|target|scaling|algo|description)\b|#|$")


def read_file(file: DataFile) -> RawTable:
    """Return the block of `file` that its spec means."""
    blocks, location = _parse_blocks(file)
    name = file.choose_sheet(list(blocks), "block")
    # The blank column before the first delimiter is dropped later, like any other.
    rows = [line.split("|") for line in blocks[name].values()]
    entry = file.make_entry("RCFT", name, location.encoding)
    batches = split_batches(rows, list(blocks[name]))
    return tabulate_rows(batches, file, replace(location, separator="|"), entry, max_rows=len(rows))


def list_sheets(file: DataFile) -> list[str]:
    """Return the names of the blocks in `file`."""
    return list(_parse_blocks(file)[0])


def _parse_blocks(file: DataFile) -> tuple[dict[str, Block], SourceLocation]:
    lines, location = file.open_text()
    blocks: dict[str, Block] = {}
    block = None
    for number, line in enumerate(map(str.strip, lines), 1):
        if match := _BLOCK_START.fullmatch(line):
            if match[1] in blocks:
                message = f"Two blocks are named {quote_cell(match[1])}. Rename one."
                raise location.make_error("duplicate_block", message, number)
            block = blocks[match[1]] = {}
        elif line.startswith("|") and block is not None:
            if not line.endswith("|"):
                message = "The row does not end with |. Check that the file is complete."
                raise location.make_error("corrupt_file", message, number)
            block[number] = line
        elif not _IGNORED_LINE.match(line):
            message = (
                "The line belongs to no block. Open one with `FormalContext NAME`, and start each "
                "row of its grid with |."
            )
            raise location.make_error("corrupt_file", message, number)
    return blocks, location
