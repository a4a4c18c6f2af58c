"""Reading one input table in the shape that the readers detect."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mrbfa.inference.input_table import InputTable
from mrbfa.sources.detection import read_detected_table
from mrbfa.spec.source import OriginSpec

_LAYOUT_REASONS = {
    "baskets": "each line lists the items of one object",
    "pairs": "each line holds one pair",
    "cross": "the cells form a grid",
}
_KEY_REASONS = {
    "id": "each line starts with its object's id",
    "header": "the first row looks like data, so number the columns",
}


def read_input_table(name: str, origin: dict[str, Any], base_directory: Path) -> InputTable:
    """Read the table at the spec keys `origin`, relative to `base_directory`, under `name`."""
    detected = read_detected_table(OriginSpec.parse(origin), base_directory)
    guesses = {
        key: (value, _LAYOUT_REASONS[value] if key == "layout" else _KEY_REASONS[key])
        for key, value in detected.keys.items()
    }
    if detected.keys.get("id") == "row":
        guesses["id"] = (
            "row",
            "the first cell of each line is an item. For an id, write `id: first`",
        )
    return _drop_unnamed_rows(InputTable(name, origin, detected.raw_table, guesses))


def _drop_unnamed_rows(table: InputTable) -> InputTable:
    """Leave out a few rows whose otherwise unique id is blank."""
    cells = table.raw_table
    if cells.is_sparse or not cells.entry.header_row or len(cells) <= 2 or not cells.header[0]:
        return table
    ids = cells.columns[0]
    is_blank = ids.is_in([""])
    blank_count = int(is_blank.sum())
    is_otherwise_unique = len(ids.values) + blank_count > len(cells)
    if not (is_otherwise_unique and 0 < blank_count <= max(len(cells) // 10, 1)):
        return table
    where = {table.columns[0].heading: {"not": [""]}}, "leave out the rows with no id"
    return replace(table, raw_table=cells.take(~is_blank), guesses=table.guesses | {"where": where})
