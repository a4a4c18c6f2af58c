"""The parts of results.json that hold a table's stored model and its role model."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np
from pydantic_core import to_json
from scipy.sparse import csr_array

from mrbfa.core.context import Names
from mrbfa.core.sparse import get_row
from mrbfa.export.columns import round_measure
from mrbfa.factors.registry import METHODS
from mrbfa.results.deviations import DEVIATION_KINDS
from mrbfa.results.document import ModelRecord, RuleRecord, ViolationRecord
from mrbfa.results.model import Analysis, TableResult
from mrbfa.sources.fitted_scales import FittedScales

MAX_STORED_DEVIATIONS = 100_000


def build_model(table: TableResult) -> ModelRecord | None:
    """Return what is needed to use the factors of `table` again, or None if it has no source."""
    if table.settings is None:
        return None
    factors, stored = table.factors, table.stored
    return ModelRecord(
        attributes=list(factors.attributes),
        definitions=[astuple(item) for item in table.context.attribute_definitions or ()],
        logic=factors.logic,
        is_exact=factors.is_exact,
        assignment=factors.model.to_dict() if factors.model else None,
        scales=FittedScales.merge([table.scales, stored.scales]) if stored else table.scales,
        exclusive=table.exclusive_lists,
        next_number=max(int(table.numbers.max(initial=0)) + 1, stored.next_number if stored else 1),
    )


def encode_deviations(table: TableResult) -> Iterator[bytes] | None:
    """Return each unexplained or absent cell of `table` as JSON, or None if they are not stored."""
    factors, context = table.factors, table.context
    if table.settings is None or "model" not in METHODS[table.settings.method].options:
        return None
    count = factors.ones - factors.covered + factors.false_positives
    if count > MAX_STORED_DEVIATIONS or (cells := table.deviations).is_truncated:
        return None
    is_stored = cells.kinds != DEVIATION_KINDS.index("predicted")
    columns = (
        array[is_stored].tolist() for array in (cells.objects, cells.attributes, cells.kinds)
    )
    return (
        to_json((context.objects[row], context.attributes[column], DEVIATION_KINDS[kind]))
        for row, column, kind in zip(*columns, strict=True)
    )


def build_complexity(table: TableResult) -> dict[str, int] | None:
    """Return the structural complexity of `table` by term, if its factors have a hierarchy."""
    complexity = table.complexity
    return complexity and complexity._asdict() | {"total": complexity.total}


def build_violations(analysis: Analysis, table: TableResult) -> list[ViolationRecord] | None:
    """Return the `exclusive` lists that `table` of `analysis` breaks, or None if it has no list."""
    if not table.exclusive_lists or (roles := analysis.role_models.get(table.name)) is None:
        return None
    holders = roles.violations.T.tocsr()
    return [
        ViolationRecord(
            attributes=_list_names(table.context.attributes, roles.exclusive, index),
            objects=_list_names(table.context.objects, holders, index),
        )
        for index in np.flatnonzero(np.diff(holders.indptr)).tolist()
    ]


def build_rule(analysis: Analysis, table: TableResult, factor: int) -> RuleRecord | None:
    """Return the staff rule of `factor` in `table` of `analysis`, if it has one."""
    roles = analysis.role_models.get(table.name)
    if roles is None or (rules := roles.staff_rules) is None or not rules.holder_counts[factor]:
        return None
    staff_attributes = analysis.tables[rules.table].context.attributes
    return RuleRecord(
        table=rules.table,
        attributes=_list_names(staff_attributes, rules.conditions, factor),
        precision=round_measure(rules.precision[factor]),
        coverage=round_measure(rules.coverage[factor]),
        outsiders=_list_names(table.context.objects, rules.outsiders, factor),
        non_holders=_list_names(table.context.objects, rules.non_holders, factor),
    )


def _list_names(names: Names, matrix: csr_array, row: int) -> list[str]:
    return [names[index] for index in get_row(matrix, row)[0].tolist()]
