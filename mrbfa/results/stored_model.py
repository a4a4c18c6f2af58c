"""The part of a results.json that is needed to use one table's factors again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from mrbfa.core.arrays import Int64Array
from mrbfa.core.assignment_model import AssignmentModel
from mrbfa.core.attribute import Attribute
from mrbfa.core.context import Names
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.errors import MrbfaError, make_error
from mrbfa.core.factorization import Factorization
from mrbfa.core.formatting import format_names
from mrbfa.core.names import NameIndex
from mrbfa.results.document import ModelRecord, ResultsDocument, TableRecord, read_document
from mrbfa.sources.fitted_scales import FittedScales


@dataclass(frozen=True, eq=False)
class StoredModel:
    """The k factors of an earlier run, and how its table was read.

    Attributes:
        factors: The intents and the assignment rule, with no objects.
        definitions: The structure of each attribute.
        labels: The display text of the attributes that have one, by name.
        grades: The table's grade names.
        numbers: The (k,) number in each factor's id.
        next_number: A number above all that this run and those before it have used.
        names: Each factor's name, or "".
        scales: The choices that were fitted to the data.
        exclusive: The run's `exclusive` lists.
        deviations: The object, attribute and kind of each deviation of approximate factors, as
            three parallel tuples. None if the run did not list them.
        lists_all_attributes: False if the run stored only the attributes of its factors.
    """

    factors: Factorization
    definitions: tuple[Attribute, ...]
    labels: dict[str, str]
    grades: Names
    numbers: Int64Array
    next_number: int
    names: Names
    scales: FittedScales
    exclusive: tuple[Names, ...]
    deviations: tuple[Names, ...] | None
    lists_all_attributes: bool


def number_factors(factors: Factorization, stored: StoredModel | None) -> Int64Array:
    """Return the number of each of `factors`: that of its origin in `stored`, or an unused one."""
    if stored is None or factors.origins is None:
        return np.arange(1, len(factors) + 1)
    new_numbers = stored.next_number - 1 + np.cumsum(factors.origins < 0)
    return np.where(factors.origins < 0, new_numbers, np.append(stored.numbers, 0)[factors.origins])


def inherit_names(
    names: dict[int, str], numbers: Int64Array, stored: StoredModel
) -> dict[int, str]:
    """Return `names`, plus the unused names in `stored` of the unnamed factors with `numbers`."""
    by_number, used = (
        dict(zip(stored.numbers.tolist(), stored.names, strict=True)),
        {"", *names.values()},
    )
    inherited = {index: by_number.get(number, "") for index, number in enumerate(numbers.tolist())}
    return {index: name for index, name in inherited.items() if name not in used} | names


def diagnose_continuation(numbers: Int64Array, stored: StoredModel) -> Diagnostic:
    """Return a note on which factor `numbers` are new, and which of `stored` are gone."""
    added, retired = np.setdiff1d(numbers, stored.numbers), np.setdiff1d(stored.numbers, numbers)
    parameters = {"added": tuple(added.tolist()), "retired": tuple(retired.tolist())}
    return Diagnostic("model_continued", {"kept_count": len(numbers) - len(added), **parameters})


def select_stored_table(document: ResultsDocument, name: str | None, is_required: bool) -> str:
    """Return the table `name` of `document`, or else its only table with data.

    Raises:
        MrbfaError: If `name` is absent and `is_required`, or no single table remains.
    """
    specs = document.provenance.spec.get("tables", {})
    names = [
        key for key in document.tables if {"file", "database", "rows"} & specs.get(key, {}).keys()
    ]
    if matches := NameIndex(names).find_all(name or ""):
        return names[matches[0]]
    if len(names) == 1 and not (name and is_required):
        return names[0]
    message = (
        f"The stored run has no table '{name}' with data."
        if name
        else "The stored run has several tables."
    )
    fix = f"Choose one of {format_names(names, 20)} with `--table` (in a spec or Python, `table`)."
    raise make_error("unknown_stored_table", f"{message} {fix}")


def read_stored_model(path: Path, table_name: str | None) -> StoredModel:
    """Return the model of `table_name`, or of the only table, in the results at `path`.

    Raises:
        MrbfaError: If the results are unreadable or inconsistent, or lack the table.
    """
    document = read_document(path)
    name = select_stored_table(document, table_name, is_required=False)
    table, spec = document.tables[name], document.provenance.spec
    try:
        settings = spec["tables"][name].get("factorize") or spec.get("factorize", {})
        model = _build_model(table, table.model or _infer_model_record(table, settings))
        _check_model(model)
    except MrbfaError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        message = (
            f"The stored model of the table '{name}' is inconsistent ({type(error).__name__}: "
            f"{error}). Run its spec again to write a complete one."
        )
        raise make_error("model_invalid", message, str(path)) from None
    return model


def _infer_model_record(table: TableRecord, settings: dict[str, Any]) -> ModelRecord:
    """Earlier releases stored no model. Their factors are concepts, so the intents suffice."""
    entries = table.ledger.entries if table.ledger else ()
    cuts = {bins.column: bins.cuts for entry in entries for bins in entry.bins}
    return ModelRecord(
        attributes=list(dict.fromkeys(name for factor in table.factors for name in factor.intent)),
        logic=settings.get("logic", "lukasiewicz"),
        scales=FittedScales(cuts),
        next_number=len(table.factors) + 1,
    )


def _build_model(table: TableRecord, record: ModelRecord) -> StoredModel:
    attributes, factors = tuple(record.attributes), table.factors
    indices, steps = (
        {name: index for index, name in enumerate(attributes)},
        max(len(table.grades) - 1, 1),
    )
    columns = np.array([indices[name] for factor in factors for name in factor.intent], np.int32)
    grades = [
        grade for factor in factors for grade in factor.intent_grades or [1] * len(factor.intent)
    ]
    levels = np.rint(np.array(grades) * steps).astype(np.uint8 if steps > 1 else np.bool_)
    indptr = np.cumsum([0, *(len(factor.intent) for factor in factors)], dtype=np.int32)
    intents = csr_array((levels, columns, indptr), shape=(len(factors), len(attributes)))
    deviations = None if record.is_exact else table.deviations
    return StoredModel(
        Factorization(
            (),
            attributes,
            csc_array((0, len(factors)), dtype=levels.dtype),
            intents.sorted_indices(),
            np.zeros(len(factors), np.int64),
            0,
            steps=steps,
            logic=record.logic,
            is_exact=record.is_exact,
            model=AssignmentModel.from_dict(record.assignment) if record.assignment else None,
        ),
        tuple(Attribute(*item) for item in record.definitions or zip(attributes)),
        table.attribute_labels,
        tuple(table.grades),
        np.array([int(factor.id.rpartition(".")[2]) for factor in factors], np.int64),
        record.next_number,
        tuple(factor.name or "" for factor in factors),
        record.scales,
        record.exclusive,
        None
        if deviations is None
        else tuple(tuple(cell[i] for cell in deviations) for i in range(3)),
        table.model is not None,
    )


def _check_model(stored: StoredModel) -> None:
    """Kernels do not check bounds, so an edited file must not reach them."""
    factors, model = stored.factors, stored.factors.model or AssignmentModel()
    column_count = len(factors.attributes)
    lengths = [(len(stored.definitions), column_count)]
    if rates := model.rates:
        by_column = rates.background_odds, rates.strengths, rates.activity_slopes, rates.weights
        lengths += [(len(array), column_count) for array in by_column]
        lengths += [(len(rates.membership_log_odds), len(factors))]
        lengths += [(len(rates.level_shares), max(len(rates.level_offsets), 1))]
    if any(length != expected for length, expected in lengths):
        raise ValueError("its lists differ in length")
    if any(not 0 <= index < column_count for indices in model.exclusive for index in indices):
        raise ValueError("`exclusive` has an index out of range")
    if model.max_factors_per_object is not None and model.max_factors_per_object < 1:
        raise ValueError("`max_factors_per_object` is below 1")
