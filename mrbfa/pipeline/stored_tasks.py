"""The functions of the tasks of a table that has a stored `model`."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray, IndexArray
from mrbfa.core.context import Context, Names
from mrbfa.core.errors import make_error
from mrbfa.core.factorization import Factorization
from mrbfa.core.formatting import format_names
from mrbfa.core.progress import ProgressCallback
from mrbfa.factors.registry import METHODS, factorize_context
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.results.stored_model import StoredModel, read_stored_model
from mrbfa.sources.fitted_scales import FittedScales
from mrbfa.sources.layouts.matrices import make_boolean_matrix
from mrbfa.sources.loaded_source import LoadedSource
from mrbfa.sources.loading import read_table
from mrbfa.sources.stored_reading import (
    align_context,
    check_overlap,
    diagnose_attributes,
    match_attributes,
)
from mrbfa.spec.model import TableSpec


def read_model(path: Path, table_name: str, progress: ProgressCallback) -> StoredModel:
    """Return the model for the table `table_name` from the results at `path`."""
    return read_stored_model(path, table_name)


def read_table_for_model(
    table: TableSpec,
    base_directory: Path,
    keeps_all_attributes: bool,
    stored: StoredModel,
    progress: ProgressCallback,
) -> LoadedSource:
    """Read `table` with the scales of `stored`, and with the stored attributes first.

    A stored attribute that neither the data nor a factor has stays if `keeps_all_attributes`.
    """
    loaded = read_table(table, base_directory, progress, stored.scales)
    context, attributes = loaded.context, stored.factors.attributes
    if max(context.steps, stored.factors.steps) > 1 and context.grades != stored.grades:
        expected, actual = (
            format_names(item, 12) or "no and yes" for item in (stored.grades, context.grades)
        )
        message = f"The model has the grades {expected}, not {actual}. Set the same `grades`."
        raise make_error("model_grades_differ", message)
    matches = match_attributes(attributes, context.attributes, table.case != "keep")
    if not loaded.scales.columns:  # a record may well have only unseen values
        check_overlap(attributes, context.attributes, matches)
    is_kept = (matches >= 0) | keeps_all_attributes
    is_kept[stored.factors.intents.indices] = True
    is_unknown = _find_unknown_attributes(loaded.scales, stored)
    is_cross = loaded.scales.is_grid and not loaded.scales.columns
    diagnostics = diagnose_attributes(
        context,
        attributes,
        matches,
        lists_absent=is_cross,
        lists_unseen=stored.lists_all_attributes,
    )
    context = align_context(
        context,
        tuple(compress(attributes, is_kept)),
        tuple(compress(stored.definitions, is_kept)),
        matches[is_kept],
        is_unknown[is_kept],
    )
    if stored.labels and context.attribute_labels is None:
        labels = tuple(stored.labels.get(name, name) for name in context.attributes)
        context = replace(context, attribute_labels=labels)
    # Stored cuts are not at fault if a few new objects leave a bin empty.
    notes = (item for item in loaded.ledger.diagnostics if item.code != "empty_bins")
    return replace(
        loaded, context=context, ledger=replace(loaded.ledger, diagnostics=(*notes, *diagnostics))
    )


def _find_unknown_attributes(scales: FittedScales, stored: StoredModel) -> BoolArray:
    """Return whether each stored attribute is unknown, and not a no, if the new data lacks it."""
    # A list of pairs omits what nobody has, but a grid that omits a column says nothing about it.
    is_unknown = [
        (item.column in stored.scales.unknown_blanks or item.column not in scales.columns)
        if item.operator
        else scales.is_grid and (stored.lists_all_attributes or not scales.columns)
        for item in stored.definitions
    ]
    return np.array(is_unknown, np.bool_)


def factorize_with_model(
    settings: FactorizeSettings,
    table: LoadedSource,
    stored: StoredModel,
    progress: ProgressCallback,
) -> Factorization:
    """Return the factors of `table` under `settings`, which keep those of `stored`."""
    entry, earlier = METHODS[settings.method], None
    if entry.supports_unknown and not entry.only_assigns and stored.deviations is not None:
        earlier = _find_earlier_deviations(table.context, *stored.deviations)
    settings = replace(settings, stored=stored.factors, earlier_deviations=earlier)
    return factorize_context(table.context, settings, progress)


def _find_earlier_deviations(
    context: Context, objects: Names, attributes: Names, kinds: Names
) -> csr_array:
    """Return the cells of `context` that still have the value with which they deviated."""
    rows, columns = (
        _find_indices(objects, context.objects),
        _find_indices(attributes, context.attributes),
    )
    is_present, was_one = (rows >= 0) & (columns >= 0), np.array(kinds, str) == "unexplained"
    ones, zeros = (
        make_boolean_matrix(rows[is_selected], columns[is_selected], context.shape)
        for is_selected in (is_present & was_one, is_present & ~was_one)
    )
    return ones.multiply(context.incidence).tocsr() + (zeros > context.incidence)


def _find_indices(names: Names, known: Names) -> IndexArray:
    indices = {name: index for index, name in enumerate(known)}
    return np.array([indices.get(name, -1) for name in names], np.int32)
