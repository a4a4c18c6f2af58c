"""The rows of the sheets about tables and their factors."""

from collections.abc import Iterator
from typing import get_args

import numpy as np
import polars as pl

from mrbfa.core.context import Side
from mrbfa.export.columns import (
    MatrixRows,
    iterate_spans,
    make_frame,
    make_id_column,
    make_measure_column,
    make_name_columns,
    make_text_column,
    make_title_column,
)
from mrbfa.results.deviations import DEVIATION_KINDS
from mrbfa.results.model import Analysis, TableResult
from mrbfa.results.profiles import iterate_profiles

MAX_OTHER_ATTRIBUTES = 100  # per profile, besides the factor's own: those that differ most


def iterate_factors(analysis: Analysis) -> Iterator[pl.DataFrame]:
    """Yield the rows of factors.csv for `analysis`, in batches."""
    for table in analysis.tables.values():
        factors, labels = table.factors, table.context.get_labels("attribute")
        indices = range(len(factors))
        intents = (factors.get_members(factor, "attribute").tolist() for factor in indices)
        yield make_frame(
            table.name,
            make_id_column(table),
            make_title_column(table),
            np.diff(factors.extents.indptr),
            np.diff(factors.intents.indptr),
            factors.gains,
            # Rounded down, so that only an exact cover reads 1.
            np.cumsum(factors.gains) * 10_000 // max(factors.ones, 1) / 10_000,
            make_text_column("yes" if index < factors.guided_count else "no" for index in indices),
            make_text_column("; ".join([labels[index] for index in intent]) for intent in intents),
        )


def iterate_memberships(analysis: Analysis) -> Iterator[MatrixRows]:
    """Yield the rows of memberships.csv for `analysis`, for each side of each table."""
    for table in analysis.tables.values():
        grades = make_text_column(table.context.grades if table.factors.steps > 1 else [None] * 2)
        for side in get_args(Side):
            yield MatrixRows(
                table.factors.get_sides(side),
                make_frame(make_id_column(table), side),
                make_frame(*make_name_columns(table, side)),
                make_frame(grades),
            )


def iterate_profile_rows(analysis: Analysis) -> Iterator[pl.DataFrame]:
    """Yield the rows of profiles.csv for `analysis`, in batches."""
    for table in _list_approximate_tables(analysis):
        names, labels = make_name_columns(table, "attribute")
        profiles = iterate_profiles(table.context, table.factors, range(len(table.factors)))
        for factor, profile in enumerate(profiles):
            intent = table.factors.get_members(factor, "attribute")
            is_in_factor = np.isin(np.arange(len(names)), intent)
            distances = np.nan_to_num(np.abs(profile.inside - profile.outside))
            order = np.lexsort(
                (-np.where(is_in_factor, profile.contrast, distances), ~is_in_factor)
            )
            order = order[: len(intent) + MAX_OTHER_ATTRIBUTES]
            yield make_frame(
                table.get_factor_id(factor),
                names[order],
                labels[order],
                make_text_column(["no", "yes"])[is_in_factor[order].astype(np.int32)],
                *(make_measure_column(shares[order]) for shares in profile),
            )


def _list_approximate_tables(analysis: Analysis) -> list[TableResult]:
    return [table for table in analysis.tables.values() if not table.factors.is_exact]


def count_profile_rows(analysis: Analysis) -> int:
    """Return the number of rows of profiles.csv for `analysis`."""
    return sum(
        min(size + MAX_OTHER_ATTRIBUTES, table.context.shape[1])
        for table in _list_approximate_tables(analysis)
        for size in np.diff(table.factors.intents.indptr).tolist()
    )


def iterate_deviations(analysis: Analysis) -> Iterator[pl.DataFrame]:
    """Yield the rows of deviations.csv for `analysis`, in batches."""
    kinds = make_text_column(DEVIATION_KINDS)
    for table in analysis.tables.values():
        if not len(cells := table.deviations):
            continue
        objects, attributes = (make_text_column(table.context.get_names(s)) for s in get_args(Side))
        ids = make_id_column(table).extend_constant(None, 1)  # for the index -1
        for span in iterate_spans(len(cells)):
            yield make_frame(
                table.name,
                objects[cells.objects[span]],
                attributes[cells.attributes[span]],
                kinds[cells.kinds[span]],
                ids[cells.factors[span]],
            )
