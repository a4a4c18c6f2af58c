"""Sentences about the input ledger."""

from mrbfa.core.formatting import format_count, format_names
from mrbfa.sources.ledger import LedgerEntry


def describe_ledger_entry(entry: LedgerEntry, names: bool = True) -> list[str]:
    """Return the sentences for `entry`. If `names` is False, they quote nothing from the data."""
    lines = [_describe_reading(entry)]
    counts = {
        "Skipped {} at the top.": (entry.title_rows, "title row"),
        "Skipped {}.": (entry.blank, "blank row"),
        "Skipped {} of totals.": (entry.totals, "row"),
        "`where` left out {}.": (entry.filtered, "row"),
        "Counted {} once.": (entry.repeated, "repeated row"),
    }
    lines += [text.format(format_count(*count)) for text, count in counts.items() if count[0]]
    if entry.unmatched or entry.unmatched_names:
        rows = f", in {format_count(entry.unmatched, 'row')}" if entry.unmatched else ""
        sample = (
            f": {format_names(entry.unmatched_names)}" if names and entry.unmatched_names else ""
        )
        lines.append(
            f"Left out {format_count(len(entry.unmatched_names), 'unmatched name')}{rows}{sample}."
        )
    if entry.missing:
        lines.append(_describe_missing(entry.missing, names))
    for bins in entry.bins:
        sizes = ", ".join(f"{size:,}" for size in bins.sizes)
        column = f"'{bins.column}'" if names else "A column"
        lines.append(f"{column} is cut at {'; '.join(bins.cuts)}, into bins of {sizes}.")
    return lines


def _describe_reading(entry: LedgerEntry) -> str:
    delimiter_names = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
    details = [entry.encoding.upper()] if entry.encoding else []
    if entry.separator:
        details.append(
            f"separated by {delimiter_names.get(entry.separator, repr(entry.separator))}"
        )
    if entry.header_row and entry.header_row > 1:
        details.append(f"header in row {entry.header_row}")
    purpose = {"also": " for more attributes", "lookup": " for a lookup", "labels": " for labels"}
    read = f"Read {format_count(entry.rows, 'row')} from {entry.title}{purpose.get(entry.role, '')}"
    return f"{read}: {', '.join(details)}." if details else f"{read}."


def _describe_missing(missing: dict[str, int], names: bool) -> str:
    text = f"Found {format_count(sum(missing.values()), 'missing value')}"
    largest = sorted(missing.items(), key=lambda item: -item[1])[:5]
    if not (names and all(missing)):
        return f"{text}."
    more = (
        f" and more in {format_count(len(missing) - 5, 'other column')}" if len(missing) > 5 else ""
    )
    return f"{text}: " + ", ".join(f"{count:,} in '{name}'" for name, count in largest) + f"{more}."
