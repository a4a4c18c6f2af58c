"""Titles of factors: the user's name, or else the attributes that most distinguish the members."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from threading import RLock
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import FloatArray, safe_divide
from mrbfa.core.attribute import Attribute
from mrbfa.core.context import Context
from mrbfa.core.sparse import stack_rows
from mrbfa.links.model import Concept
from mrbfa.narrative.numbers import is_number
from mrbfa.results.findings import Group
from mrbfa.results.model import TableResult
from mrbfa.results.profiles import count_known_cells, iterate_profiles

MAX_TITLE_ATTRIBUTES = 3
MAX_TITLE_WIDTH = 112  # in characters, for one attribute, and for a title to include a third

_title_cache: WeakKeyDictionary[TableResult, tuple[str, ...]] = WeakKeyDictionary()
_title_lock = RLock()  # several writers ask for the titles at once


def get_factor_titles(table: TableResult) -> tuple[str, ...]:
    """Return a distinct title for each factor of `table`."""
    with _title_lock:
        if table not in _title_cache:
            _title_cache[table] = tuple(_iterate_distinct_titles(table))
    return _title_cache[table]


def get_group_title(table: TableResult, group: Group) -> str:
    """Return the title of `group`, a finding's side in `table`."""
    if group.factor is not None:
        return get_factor_titles(table)[group.factor]
    return make_concept_titles(table, [group])[0]


def make_concept_titles(table: TableResult, concepts: Sequence[Concept | Group]) -> list[str]:
    """Return a title for each of `concepts`, which need not be factors of `table`."""
    intents = stack_rows([concept.intent for concept in concepts], table.context.shape[1])
    return [
        _format_title(table, _select_terms(terms), len(terms))
        for terms in _rank_terms(table.context, intents)
    ]


def format_attribute(context: Context, index: int) -> str:
    """Return the label of attribute `index` of `context` for a sentence."""
    attribute, label = context.get_attribute(index), context.get_labels("attribute")[index]
    if not attribute.operator or label != context.attributes[index]:
        return label
    if attribute.operator != "=":
        return f"{attribute.column}: {_format_range(attribute)}"
    if attribute.value.startswith(("<", ">", "=", "≤", "≥")):  # "Age=> 60" reads as ">="
        return f"{attribute.column}: {attribute.value}"
    if attribute.column.casefold() == attribute.value.casefold():  # a checkbox: Apple=Apple
        return attribute.column
    return f"{attribute.column} {attribute.value}" if attribute.column.endswith("?") else label


def _format_range(attribute: Attribute) -> str:
    value = attribute.value
    if attribute.operator == "in":
        return value[1:-1].replace(", ", " to under ", 1)
    if attribute.operator == "<":
        return f"under {value}"
    above, below = ("more", "less") if is_number(value) else ("higher", "lower")
    return f"{value} or {above if attribute.operator == '>=' else below}"


def truncate_text(text: str, width: int) -> str:
    """Return `text` on one line, cut with an ellipsis to at most `width` characters."""
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def _iterate_distinct_titles(table: TableResult) -> Iterator[str]:
    used_titles = set(table.factor_names.values())
    first_terms: dict[tuple[str, ...], list[str]] = {}
    scores = _score_approximate_intents(table)
    for factor, terms in enumerate(_rank_terms(table.context, table.factors.intents, scores)):
        if factor in table.factor_names:
            yield table.factor_names[factor]
            continue
        selected = _select_terms(terms)
        earlier_terms = first_terms.setdefault(tuple(selected), terms)
        if earlier_terms is not terms and len(terms) > len(selected):
            shared = {*earlier_terms, *selected}
            distinguishing = [term for term in terms if term not in shared][:1]
            selected = selected[: MAX_TITLE_ATTRIBUTES - len(distinguishing)] + distinguishing
        title = _format_title(table, selected, len(terms))
        while title in used_titles:
            title += f" (no. {table.numbers[factor]})"
        used_titles.add(title)
        yield title


def _rank_terms(
    context: Context, intents: csr_array, scores: FloatArray | None = None
) -> Iterator[list[str]]:
    """Yield the labels of each row of `intents`: the highest grade first, then the best `scores`.

    `scores` is parallel to `intents.data`. All members of an exact factor have its attributes, so
    by default the rarest attribute scores best.
    """
    if scores is None:
        scores = -safe_divide(context.column_counts, count_known_cells(context), 1)[intents.indices]
    rows = np.repeat(np.arange(intents.shape[0]), np.diff(intents.indptr))
    levels = intents.data.astype(np.int16)
    order = np.lexsort((-scores, -levels, rows))
    columns = intents.indices[order].tolist()
    terms = list(map(cache(partial(format_attribute, context)), columns))
    if context.steps > 1:
        grades = (context.grades[level] for level in levels[order].tolist())
        terms = [f"{term}: {grade}" for term, grade in zip(terms, grades, strict=True)]
    for start, stop in pairwise(intents.indptr.tolist()):
        yield _remove_implied_bounds(context, columns[start:stop], terms[start:stop])


def _score_approximate_intents(table: TableResult) -> FloatArray | None:
    factors = table.factors
    if factors.is_exact or not len(factors):
        return None
    profiles = enumerate(iterate_profiles(table.context, factors, range(len(factors))))
    return np.concatenate(
        [profile.contrast[factors.get_members(factor, "attribute")] for factor, profile in profiles]
    )


def _remove_implied_bounds(context: Context, columns: list[int], terms: list[str]) -> list[str]:
    """Keep the first of `price>=high` and `price>=mid`: the rarer bound implies the other."""
    if context.attribute_definitions is None:
        return terms
    first_terms: dict[object, str] = {}
    for column, term in zip(columns, terms, strict=True):
        attribute = context.get_attribute(column)
        is_bound = attribute.operator in (">=", "<=")
        first_terms.setdefault((attribute.column, attribute.operator) if is_bound else column, term)
    return list(first_terms.values())


def _select_terms(terms: list[str]) -> list[str]:
    selected = terms[:MAX_TITLE_ATTRIBUTES]
    # A short list is a whole condition, and part of one would mislead.
    is_too_wide = len(terms) > len(selected) and len(", ".join(selected)) > MAX_TITLE_WIDTH
    return selected[:-1] if is_too_wide else selected


def _format_title(table: TableResult, selected: list[str], term_count: int) -> str:
    if not selected:
        return "no shared attribute"
    separator = "; " if any(", " in term for term in selected) else ", "
    text = separator.join(truncate_text(term, MAX_TITLE_WIDTH) for term in selected)
    if all(term.isdigit() for term in selected):  # alone, they would read as a factor's number
        noun = "attribute" if term_count == 1 else "attributes"
        text = f"{noun if table.settings else table.name} {text}"
    return f"{text} and {term_count - len(selected):,} more" if term_count > len(selected) else text
