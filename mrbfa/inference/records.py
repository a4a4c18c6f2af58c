"""The spec keys that read a table with one row per object and many-valued columns."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from mrbfa.core.errors import MrbfaError
from mrbfa.core.formatting import format_names
from mrbfa.inference.attribute_names import choose_short_names
from mrbfa.inference.column_profile import ColumnProfile
from mrbfa.inference.headings import get_entity_name
from mrbfa.inference.name_sets import NameSet
from mrbfa.inference.omissions import SURVEY_WEIGHT_REASON
from mrbfa.inference.roles import TableProfile
from mrbfa.inference.scales import ScaleGuess, guess_nominal, guess_scale
from mrbfa.inference.source_keys import add_case_key, add_missing_key, describe_text_markers
from mrbfa.inference.spec_node import SpecNode
from mrbfa.sources.layouts.scales import apply_scale
from mrbfa.sources.spreadsheet_values import UNCALCULATED_FORMULA
from mrbfa.spec.source import SourceSpec

MAX_HEADING_LENGTH = 500  # YAML limits the length of a key
MIN_ROWS_PER_EQUIVALENT_VALUE = 5

type ScaleGuesses = dict[ColumnProfile, ScaleGuess]


def draft_records_source(
    profile: TableProfile, used_headings: Collection[str] | None = None
) -> SpecNode:
    """Return the source that reads `profile` as records. It lacks `columns` if none is usable.

    For an `also` source, `used_headings` lists the headings that its table already has.
    """
    node = profile.table.create_source_node()
    node.add_guess("layout", "records", "each row describes one object")
    if profile.id_column is None:
        _add_row_numbers(node, profile.table.columns[0])
    elif profile.id_column.heading:
        node.add_guess("id", profile.id_column.heading, "this column differs in every row")
    display_column = profile.display_column if used_headings is None else None
    if display_column:
        node.add_guess("display", display_column.heading, "show this column instead of the id")
    headings = (*(column.heading for column in profile.table.columns), *(used_headings or ()))
    heading_counts = Counter(map(str.casefold, headings))
    guesses = {
        column: _guess_column(profile, column, heading_counts)
        for column in profile.data_columns
        if column is not display_column
    }
    _omit_equivalent_codes(guesses)
    node.notes += _describe_omitted_columns(guesses)
    node.warnings += _list_column_warnings(guesses)
    if isinstance(node.entries.get("header"), list):
        node.warnings.append("the file has no header, so name its columns with `as`")
    usable = {column: guess for column, guess in guesses.items() if guess.rule}
    _add_columns(node, profile, usable, set(heading_counts))
    return node


def _add_columns(
    node: SpecNode, profile: TableProfile, guesses: ScaleGuesses, used_names: set[str]
) -> None:
    missing = {
        column: (*column.missing_values, *guess.missing_values) for column, guess in guesses.items()
    }
    # `missing` applies to the whole source, but a marker in one column may be data in another.
    known = {value for column in guesses for value in column.counts if value not in missing[column]}
    known -= {value for guess in guesses.values() for value in guess.rule.get("recode", ())}
    known.update(profile.row_names.names)
    add_missing_key(
        node, (value for values in missing.values() for value in values if value not in known)
    )
    add_case_key(node, [profile.row_names], (_list_items(*item) for item in guesses.items()))
    for column in guesses:
        _add_label_lookup(node, profile, column)
    options = {column.heading: guess.option for column, guess in guesses.items()}
    short_names = choose_short_names(options, used_names)
    used_names.update(map(str.casefold, short_names.values()))
    for column, guess in guesses.items():
        rule = dict(guess.rule)
        entity_name = get_entity_name(column.heading) if column in profile.references else ""
        if column.heading in short_names:
            rule = {"scale": rule["scale"], "as": short_names[column.heading]} | rule
        elif entity_name and entity_name not in used_names:
            rule["as"] = entity_name
            used_names.add(entity_name)
        if conflicts := [value for value in missing[column] if value in known]:
            rule["recode"] = rule.get("recode", {}) | dict.fromkeys(conflicts, "")
        value = rule if len(rule) > 1 else rule["scale"]
        node.ensure_child("columns").add_guess(column.heading, value, guess.reason)


def _add_row_numbers(node: SpecNode, first_column: ColumnProfile) -> None:
    repeated = [value for value, count in first_column.counts.items() if count > 1]
    if repeated and first_column.can_identify and first_column.is_nearly_unique:
        reason = (
            f"number the rows, since '{first_column.heading}' repeats {format_names(repeated, 3)}. "
            "If it is the id, fix those rows and draft again"
        )
        node.add_lossy_guess("id", "row", reason)
    else:
        node.add_guess("id", "row", "no column identifies the rows, so number them")


def _guess_column(
    profile: TableProfile, column: ColumnProfile, heading_counts: Counter[str]
) -> ScaleGuess:
    if not column.heading or len(column.heading) > MAX_HEADING_LENGTH:
        return ScaleGuess({}, "a column needs a short heading")
    if heading_counts[column.heading.casefold()] > 1:
        return ScaleGuess({}, "another column has the same heading")
    if UNCALCULATED_FORMULA in column.counts:
        reason = "its formulas have no stored values. Save the workbook in a spreadsheet"
        return ScaleGuess({}, reason)
    target = profile.references.get(column)
    if target and target.role != "labels" and profile.id_column:
        return ScaleGuess({}, f"a reference to '{target.table.name}' is a relation")
    guess = guess_nominal(column) if target else guess_scale(column)
    return _validate_guess(profile, column, guess) if guess.rule else guess


def _validate_guess(profile: TableProfile, column: ColumnProfile, guess: ScaleGuess) -> ScaleGuess:
    """Return `guess`, or an omission if the reader rejects it, as for an ambiguous date."""
    keys = {
        "layout": "records",
        "columns": {column.heading: guess.rule},
        "case": "fold",
        "missing": [*column.missing_values, *guess.missing_values],
    }
    try:
        source = SourceSpec.parse(profile.table.origin | keys)
        raw_table = profile.table.raw_table
        if column.notation:
            raw_table = raw_table.replace_column(profile.table.columns.index(column), column.cells)
        bins = apply_scale(raw_table, source, column.heading).bins
    except MrbfaError as error:
        return ScaleGuess({}, error.problems[0].message.removesuffix("."))
    if bins and column.notation == "date serial":
        # Dates as cuts are what tells the reader that the numbers are dates.
        rule = {"scale": "bins", "cuts": list(bins.cuts)}
        return guess._replace(rule=rule, reason="dates saved as day numbers, cut into even groups")
    return guess


def _list_items(column: ColumnProfile, guess: ScaleGuess) -> NameSet:
    if not (separator := guess.rule.get("separator")):
        return NameSet(tuple(column.counts))
    return NameSet(tuple(item.strip() for cell in column.counts for item in cell.split(separator)))


def _add_label_lookup(node: SpecNode, profile: TableProfile, column: ColumnProfile) -> None:
    target = profile.references.get(column)
    if not (target and target.id_column and target.display_column):
        return
    # An id that is absent from the lookup would drop its whole row.
    if not NameSet.from_column(profile.table, column).find_unmatched(target.row_names):
        lookup = target.table.create_lookup(target.id_column, target.display_column, node)
        node.ensure_child("lookup").add_guess(column.heading, lookup, "use names instead of ids")


def _omit_equivalent_codes(guesses: ScaleGuesses) -> None:
    """A code beside its description would form a factor of two attributes that are one."""
    nominal = [column for column, guess in guesses.items() if guess.rule.get("scale") == "nominal"]
    for code in (column for column in nominal if column.is_code):
        for other in (column for column in nominal if column is not code and guesses[column].rule):
            is_supported = code.row_count >= MIN_ROWS_PER_EQUIVALENT_VALUE * code.distinct_count
            if is_supported and code.determines(other) and other.determines(code):
                guesses[code] = ScaleGuess({}, f"'{other.heading}' says the same")


def _list_column_warnings(guesses: ScaleGuesses) -> Iterator[str]:
    """Yield the guesses that discard values which could be data."""
    values: dict[str, None] = {}
    for column, guess in guesses.items():
        if guess.reason == SURVEY_WEIGHT_REASON:
            yield f"leave out '{column.heading}', since {guess.reason}"
        elif guess.rule:
            values |= dict.fromkeys((*column.missing_codes, *guess.missing_values))
    if values:
        yield describe_text_markers(list(values))


def _describe_omitted_columns(guesses: ScaleGuesses) -> list[str]:
    headings_by_reason = defaultdict(list)
    for column, guess in guesses.items():
        if not guess.rule:
            headings_by_reason[guess.reason].append(column.heading or "(no heading)")
    return [
        f"Left out {format_names(headings, len(headings))}: {reason}."
        for reason, headings in headings_by_reason.items()
    ]
