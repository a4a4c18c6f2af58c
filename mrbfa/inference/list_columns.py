"""Detection of columns that hold several values in a cell."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from mrbfa.inference.column_profile import ColumnProfile

MAX_LIST_ITEMS = 200


class ListItems(NamedTuple):
    """The `separator` and `item_count` of a list column, and the items that contain it.

    `recode` removes the brackets and quotes of cells such as "['a', 'b']".
    """

    separator: str
    item_count: int
    compound_options: list[str]
    recode: dict[str, str]


def detect_list_column(column: ColumnProfile) -> ListItems | None:
    """Return the items of `column` if its cells are lists, and otherwise None."""
    return next(filter(None, (_split_cells(column, separator) for separator in "|;,")), None)


def _split_cells(column: ColumnProfile, separator: str) -> ListItems | None:
    """List items recur in other combinations, unlike the parts of an address or a sentence."""
    if sum(separator in value for value in column.counts) < 2:
        return None
    cells = [[item for item in value.split(separator) if item.strip()] for value in column.counts]
    recode = {}
    if all(value[0] + value[-1] in ("[]", "{}") for value in column.counts):
        recode = {item.strip(): item.strip("[]{}'\" ") for cell in cells for item in cell}
        cells = [[recode[item.strip()] for item in cell] for cell in cells]
    item_counts = Counter(item.strip() for cell in cells for item in cell)
    options = _find_compound_options(cells, item_counts, separator)
    recurring_count = sum(count > 1 for count in item_counts.values())
    item_count = len(item_counts) - sum(option.count(separator) for option in options)
    if item_count > min(MAX_LIST_ITEMS, column.distinct_count + 1):
        return None
    # In "Yes, often" and "No, often", no item ever changes its position or stands alone.
    first_items = {cell[0].strip() for cell in cells if cell}
    is_positional = all(first_items.isdisjoint(map(str.strip, cell[1:])) for cell in cells)
    if 2 * recurring_count < len(item_counts) or is_positional:
        return None
    return ListItems(separator, item_count, [] if recode else options, recode)


def _find_compound_options(
    cells: list[list[str]], item_counts: Counter[str], separator: str
) -> list[str]:
    """Return the answers that contain `separator`: their parts only ever occur together."""
    pair_counts = Counter(pair for cell in cells for pair in pairwise(map(str.strip, cell)))
    inseparable = {
        (left, right)
        for (left, right), count in pair_counts.items()
        if 1 < count == item_counts[left] == item_counts[right]
    }
    options = []
    for cell in cells if inseparable else ():
        answers = cell[:1]
        for previous, item in pairwise(cell):
            is_continuation = (previous.strip(), item.strip()) in inseparable
            answers.append(answers.pop() + separator + item if is_continuation else item)
        options += [answer.strip() for answer in answers if separator in answer]
    return list(dict.fromkeys(options))
