"""Messages for the diagnostics of the `sources` package.

`source` is a ledger entry's title, and `column` is a heading or its short name.
"""

from collections.abc import Callable

from mrbfa.core.formatting import format_count, format_names

NOTES: dict[str, Callable[..., str]] = {
    "no_ones": lambda source: f"No cell of {source} counts as a yes.",
    "no_listed_zeros": lambda source: (
        f"No pair of {source} is listed with a no, so `among: listed` shows nothing."
    ),
    "missing_labels": lambda source, count, side: (
        f"{source} has no label for {count:,} of the {side}s."
    ),
    "no_shared_names": lambda: "The two sides share no name. Check `type` and the ids.",
    "fewer_bins": lambda column, count: (
        f"'{column}' has so many equal values that it has only {count} bins."
    ),
    "empty_bins": lambda column, count: (
        f"'{column}' has {format_count(count, 'empty bin')}. Check its `cuts`."
    ),
    "unused_where_value": lambda column, position: (
        f"`where` lists a value for '{column}' that no row holds (number {position} in its list). "
        "Check its spelling."
    ),
    "detected_encoding": lambda source, encoding, word: (
        f"{source} is read as {encoding}, which gives '{word}'. If that is misspelled, set "
        "`encoding`."
    ),
    "detected_layout": lambda source, layout: f"{source} is read with `layout: {layout}`.",
    "extra_header_rows": lambda source, count: (
        f"The column names of {source} were joined from {count + 1} rows, as 'Question - Option'. "
        "If only the first of those rows holds column names, add its row number to this source "
        "in the spec, such as `header: 1`."
    ),
    "skipped_comments": lambda source, count: (
        f"Skipped {format_count(count, 'comment line')} of {source}."
    ),
    "skipped_footnotes": lambda source, count, line: (
        f"Skipped {format_count(count, 'footnote row')} of {source}, from row {line}."
    ),
    "skipped_sections": lambda source, headings, line: (
        f"Skipped {format_count(len(headings), 'section heading')} of {source}, from row {line}: "
        f"{format_names(headings)}."
    ),
    "skipped_total_columns": lambda source, headings: (
        f"Skipped the totals in {format_names(headings)} of {source}."
    ),
    "skipped_basket_fields": lambda source, count: (
        f"Skipped {format_count(count, 'leading cell')} in each basket of {source}: its date, time "
        "or size. Add `id: row` if they are items."
    ),
    "hidden_rows": lambda source, count: (
        f"Read {format_count(count, 'hidden row')} of {source} too. Use `where` to leave rows out."
    ),
    "trailing_empty_baskets": lambda source, count: (
        f"{source} ends in {format_count(count, 'blank line')}, and each line is an object. "
        "Remove those that are not."
    ),
}
