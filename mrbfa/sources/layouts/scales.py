"""Conceptual scaling: one many-valued column becomes yes/no attributes.

A scale maps each distinct value to its attributes. Each row then takes those of its value.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray, FloatArray
from mrbfa.core.attribute import Attribute
from mrbfa.core.context import Names
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.errors import MrbfaError, make_key_problem, make_value_problem
from mrbfa.core.formatting import format_names
from mrbfa.core.names import normalize_name, normalize_names
from mrbfa.sources.columns import ColumnBuilder, IntArray, TextColumn
from mrbfa.sources.fitted_scales import FittedScales
from mrbfa.sources.layouts.axes import make_axis
from mrbfa.sources.layouts.matrices import make_boolean_matrix
from mrbfa.sources.layouts.unknown_cells import has_explicit_zeros
from mrbfa.sources.ledger import BinSummary
from mrbfa.sources.loaded_source import NamePositions
from mrbfa.sources.names import make_value_finder, sort_values
from mrbfa.sources.parsing.cell_values import (
    UNKNOWN_LEVEL,
    count_missing,
    find_missing_values,
    parse_booleans,
)
from mrbfa.sources.parsing.quantities import (
    detect_quantity_type,
    parse_quantities,
    parse_spec_quantity,
)
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.source import ColumnSpec, SourceSpec

MAX_SCALED_ATTRIBUTES = 200_000
_QUOTED_ITEM = r' *+"(?:[^"]|"")++" *?'  # it may contain the separator
_TYPE_SAMPLE_SIZE = 100  # the values that decide between numbers and dates


@dataclass(frozen=True, eq=False)
class ScaledColumn:
    """The attributes of one column.

    Attributes:
        names: The name of each attribute.
        definitions: The structure of each attribute.
        matrix: Rows by attributes. Within this module, distinct values by attributes.
        bins: The cuts and sizes, for the scale `bins`.
        diagnostics: Notes on the scale.
        missing: The number of blank and `missing` cells, by heading.
        is_unknown: For each row, whether the column's value is unknown.
        scales: The choices that were fitted to the column.
    """

    names: Names
    definitions: tuple[Attribute, ...]
    matrix: csr_array
    bins: BinSummary | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    missing: dict[str, int] = field(default_factory=dict)
    is_unknown: BoolArray = field(default_factory=lambda: np.empty(0, bool))
    scales: FittedScales = field(default_factory=FittedScales)


@dataclass(frozen=True, eq=False)
class _ScaleInput:
    table: RawTable
    index: int
    source: SourceSpec
    heading: str  # as the spec writes it
    spec: ColumnSpec
    name: str  # as the attributes write it
    null_values: set[str]

    @property
    def column(self) -> TextColumn:
        return self.table.columns[self.index]


def apply_scale(
    table: RawTable, source: SourceSpec, heading: str, stored: FittedScales | None = None
) -> ScaledColumn:
    """Return the attributes that `source.columns[heading]` makes of that column of `table`.

    `stored` replaces the choices that are otherwise fitted to the column.

    Raises:
        MrbfaError: If the column is absent, or a value does not fit the scale.
    """
    spec = source.columns[heading]
    index = table.find_column(heading, "columns", heading, at_key=True)
    column = table.columns[index]
    column = column.rename_values(_recode_values(column.values, spec, source))
    table = table.replace_column(index, column)
    table.reject_error_values([index], source.missing)
    missing = find_missing_values(column.values, source)
    name = normalize_name(spec.short_name or heading)
    if stored and name in stored.cuts:
        spec = spec.model_copy(update={"cuts": stored.cuts[name], "count": None})
    data = _ScaleInput(table, index, source, heading, spec, name, missing | {""})
    scaled = _SCALES[spec.scale](data)
    is_blank_unknown = name in stored.unknown_blanks if stored else _is_blank_unknown(data, scaled)
    unknown_values = missing | {""} if is_blank_unknown else missing
    cuts = {name: scaled.bins.cuts} if scaled.bins else {}
    return replace(
        scaled,
        matrix=scaled.matrix[column.codes],
        missing=count_missing(table, index, unknown_values),
        is_unknown=column.is_in(unknown_values),
        scales=FittedScales(cuts, (name,) if is_blank_unknown else ()),
    )


def _is_blank_unknown(data: _ScaleInput, scaled: ScaledColumn) -> bool:
    """Return whether a blank is a skipped question, and not an unticked box."""
    if data.spec.scale == "flag":
        is_null = [value in data.null_values for value in data.column.values]
        levels = np.where(is_null, UNKNOWN_LEVEL, np.diff(scaled.matrix.indptr))
        return has_explicit_zeros(data.column, levels)
    # A column with one value and blanks is a checkbox.
    return data.spec.scale not in ("nominal", "list") or len(scaled.names) > 1


def validate_attribute_count(count: int, heading: str) -> None:
    """Raise at the column `heading` if `count` exceeds `MAX_SCALED_ATTRIBUTES`."""
    if count > MAX_SCALED_ATTRIBUTES:
        message = (
            f"With the column '{heading}', scaling gives {count:,} attributes, past the limit of "
            f"{MAX_SCALED_ATTRIBUTES:,}. Leave out columns of ids or free text, or use `bins`."
        )
        raise MrbfaError(make_key_problem("too_many_attributes", message, "columns", heading))


def _recode_values(values: Names, spec: ColumnSpec, source: SourceSpec) -> Names:
    if not spec.recode:
        return values
    find_value = make_value_finder(list(spec.recode), source.case)
    replacements = normalize_names(list(spec.recode.values()))
    return tuple(value if (i := find_value(value)) is None else replacements[i] for value in values)


def _make_one_hot_matrix(attribute_indices: Sequence[int] | IntArray, width: int) -> csr_array:
    """Return the matrix in which value i has `attribute_indices[i]`, or no attribute for -1."""
    indices = np.asarray(attribute_indices, np.int32)
    rows = np.flatnonzero(indices >= 0)
    return make_boolean_matrix(rows, indices[rows], (len(indices), width))


def _scale_items(data: _ScaleInput, value_indices: IntArray, items: TextColumn) -> ScaledColumn:
    """Make one attribute per item. Row i of `items` belongs to the value `value_indices[i]`."""
    table = data.table
    is_known = ~items.is_in(find_missing_values(items.values, data.source) | {""})
    items, value_indices = items.take(is_known), value_indices[is_known]
    validate_attribute_count(len(items.values), data.heading)
    items = items if table.is_ordered else sort_values(items)
    first_rows = data.column.find_first_rows()[value_indices[items.find_first_rows()]]
    positions = NamePositions.from_lines(
        table.line_numbers[first_rows], table.field_indices[data.index]
    )
    axis = make_axis(items, positions, data.source, table.location)
    shape = len(data.column.values), len(axis.names)
    return ScaledColumn(
        tuple(f"{data.name}={item}" for item in axis.names),
        tuple(Attribute(data.name, "=", item, data.spec.scale == "nominal") for item in axis.names),
        make_boolean_matrix(value_indices, axis.indices, shape),
    )


def _scale_nominal(data: _ScaleInput) -> ScaledColumn:
    value_indices = np.arange(len(data.column.values))
    return _scale_items(data, value_indices, TextColumn(data.column.values, value_indices))


def _scale_list(data: _ScaleInput) -> ScaledColumn:
    delimiter = re.escape(data.spec.separator.strip() or data.spec.separator)
    options = sorted(filter(None, normalize_names(data.spec.options)), key=len, reverse=True)
    option_pattern = rf"\s*+(?i:{'|'.join(map(re.escape, options))})\s*?|" if options else ""
    item_pattern = re.compile(rf"({option_pattern}{_QUOTED_ITEM}|.*?)(?:{delimiter}|\Z)", re.DOTALL)
    builder, item_counts = ColumnBuilder(), []
    for value in data.column.values:
        value_items = [] if value in data.null_values else item_pattern.findall(value)
        builder.add(value_items)
        item_counts.append(len(value_items))
    items = builder.finish()
    items = items.rename_values(list(map(_unquote_item, items.values)))
    recoded = _recode_values(items.values, data.spec, data.source)
    items = items.rename_values(
        [old and new for old, new in zip(items.values, recoded, strict=True)]
    )
    return _scale_items(data, np.repeat(np.arange(len(item_counts)), item_counts), items)


def _unquote_item(item: str) -> str:
    return item[1:-1].replace('""', '"') if re.fullmatch(_QUOTED_ITEM, item) else item


def _scale_flag(data: _ScaleInput) -> ScaledColumn:
    advice = "`recode` to make it one, `missing` for unknown values, or the scale `nominal`"
    values = data.column.values
    levels = parse_booleans(data.table, [data.index], set(values) - data.null_values, advice)
    matrix = _make_one_hot_matrix([levels.get(value, 0) - 1 for value in values], 1)
    return ScaledColumn((data.name,), (Attribute(data.name),), matrix)


def _scale_ordinal(data: _ScaleInput) -> ScaledColumn:
    order, values = normalize_names(data.spec.order), data.column.values
    find_rank = make_value_finder(order, data.source.case)
    data.table.reject_values(
        [data.index],
        {value for value in values if find_rank(value) is None} - data.null_values,
        "value_not_in_order",
        f"is not in `order`: {format_names(order, 12)}. Add it there, to `recode` or `missing`.",
    )
    ranks = np.array([-1 if v in data.null_values else find_rank(v) for v in values], np.int32)
    lower_bounds = range(1, len(order)) if data.spec.direction != "down" else range(0)
    upper_bounds = range(len(order) - 1) if data.spec.direction != "up" else range(0)
    definitions = (
        *(Attribute(data.name, ">=", order[i], True) for i in lower_bounds),
        *(Attribute(data.name, "<=", order[i], True) for i in upper_bounds),
    )
    columns = [ranks >= i for i in lower_bounds] + [
        (ranks >= 0) & (ranks <= i) for i in upper_bounds
    ]
    names = tuple(f"{item.column}{item.operator}{item.value}" for item in definitions)
    return ScaledColumn(names, definitions, csr_array(np.column_stack(columns)))


def _scale_bins(data: _ScaleInput) -> ScaledColumn:
    column, spec, name, key = data.column, data.spec, data.name, ("columns", data.heading)
    sample = [v for v in column.values[:_TYPE_SAMPLE_SIZE] if v not in data.null_values]
    quantity_type = detect_quantity_type(spec.cuts or sample)
    cuts = [
        parse_spec_quantity(cut, quantity_type, *key, "cuts", i) for i, cut in enumerate(spec.cuts)
    ]
    if any(low >= high for low, high in pairwise(cuts)):
        message = (
            f"The `cuts` {format_names(spec.cuts, 12)} must rise. List each once, lowest first."
        )
        raise MrbfaError(make_value_problem("unsorted_cuts", message, *key, "cuts"))
    parsed = parse_quantities(
        data.table, [data.index], quantity_type, data.source, data.null_values
    )
    quantities = np.array([parsed.get(value, np.nan) for value in column.values])
    is_known = ~np.isnan(quantities)
    weights = np.bincount(column.codes, minlength=len(quantities))[is_known]
    if spec.count and not (
        cuts := _compute_quantile_cuts(quantities[is_known], weights, spec.count)
    ):
        message = f"The column '{data.heading}' has fewer than two values to bin. Leave it out."
        raise MrbfaError(make_key_problem("constant_column", message, *key))
    labels = normalize_names(spec.cuts) or tuple(map(quantity_type.format_value, cuts))
    names = (
        f"{name}<{labels[0]}",
        *(f"{low}<={name}<{high}" for low, high in pairwise(labels)),
        f"{name}>={labels[-1]}",
    )
    definitions = (
        Attribute(name, "<", labels[0], True),
        *(Attribute(name, "in", f"[{low}, {high})", True) for low, high in pairwise(labels)),
        Attribute(name, ">=", labels[-1], True),
    )
    bins = np.where(is_known, np.searchsorted(cuts, quantities, side="right"), -1)
    sizes = np.bincount(bins[is_known], weights, len(names)).astype(int).tolist()
    diagnostics = []
    if len(names) < (spec.count or 0):
        diagnostics.append(Diagnostic("fewer_bins", {"column": name, "count": len(names)}))
    if empty_count := sizes.count(0):
        diagnostics.append(Diagnostic("empty_bins", {"column": name, "count": empty_count}))
    summary = BinSummary(column=name, cuts=labels, sizes=tuple(sizes))
    matrix = _make_one_hot_matrix(bins, len(names))
    return ScaledColumn(names, definitions, matrix, summary, tuple(diagnostics))


def _compute_quantile_cuts(
    quantities: FloatArray, weights: IntArray, bin_count: int
) -> list[float]:
    """For each quantile, return the value with the closest share of rows below it."""
    distinct, inverse = np.unique(quantities, return_inverse=True)
    if len(distinct) < 2:
        return []
    totals = np.cumsum(np.bincount(inverse, weights).astype(np.int64))
    below, targets = totals[:-1] * bin_count, totals[-1] * np.arange(1, bin_count)
    after = np.searchsorted(below, targets).clip(max=len(below) - 1)
    before = (after - 1).clip(min=0)
    nearest = np.where(abs(below[before] - targets) <= abs(below[after] - targets), before, after)
    cuts: list[float] = distinct[np.unique(nearest) + 1].tolist()
    return cuts


_SCALES = {
    "nominal": _scale_nominal,
    "list": _scale_list,
    "flag": _scale_flag,
    "ordinal": _scale_ordinal,
    "bins": _scale_bins,
}
