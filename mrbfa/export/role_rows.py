"""The rows of the sheets about role models."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from mrbfa.core.sparse import get_row
from mrbfa.export.columns import (
    iterate_spans,
    make_frame,
    make_id_column,
    make_measure_column,
    make_name_columns,
    make_text_column,
    make_title_column,
)
from mrbfa.narrative.roles import describe_review_reasons, format_staff_rule
from mrbfa.results.model import Analysis
from mrbfa.results.review import REVIEW_ACTIONS


def iterate_roles(analysis: Analysis) -> Iterator[pl.DataFrame]:
    """Yield the rows of roles.csv for `analysis`, in batches."""
    for name, roles in analysis.role_models.items():
        table, rules = analysis.tables[name], roles.staff_rules
        ids, indices, parents = (
            make_id_column(table),
            range(len(table.factors)),
            table.factors.parents,
        )
        parent_ids = (
            "" if parents is None else "; ".join(ids[get_row(parents, i)[0]]) for i in indices
        )
        rule_columns = [make_text_column([None] * len(ids))] * 4
        if rules:
            labels, is_held = table.context.get_labels("object"), rules.holder_counts > 0
            rule_columns = [
                make_text_column(
                    format_staff_rule(analysis, rules, i) if is_held[i] else None for i in indices
                ),
                make_measure_column(np.where(is_held, rules.precision, np.nan)),
                make_measure_column(np.where(is_held, rules.coverage, np.nan)),
                make_text_column(
                    "; ".join(labels[row] for row in get_row(rules.outsiders, i)[0])
                    for i in indices
                ),
            ]
        yield make_frame(ids, make_title_column(table), make_text_column(parent_ids), *rule_columns)


def iterate_review(analysis: Analysis) -> Iterator[pl.DataFrame]:
    """Yield the rows of review.csv for `analysis`, in batches."""
    for name, roles in analysis.role_models.items():
        table, review = analysis.tables[name], roles.review
        objects, object_labels = make_name_columns(table, "object")
        attributes, attribute_labels = make_name_columns(table, "attribute")
        ids = make_id_column(table).extend_constant(None, 1)  # for the index -1
        for span in iterate_spans(len(review)):
            rows, columns = review.objects[span], review.attributes[span]
            yield make_frame(
                name,
                np.arange(span.start, span.stop) + 1,
                make_text_column(REVIEW_ACTIONS)[review.actions[span]],
                *(
                    objects[rows],
                    object_labels[rows],
                    attributes[columns],
                    attribute_labels[columns],
                ),
                ids[review.factors[span]],
                make_measure_column(review.scores[span]),
                make_text_column(
                    describe_review_reasons(table, roles, range(span.start, span.stop))
                ),
            )


def iterate_violations(analysis: Analysis) -> Iterator[pl.DataFrame]:
    """Yield the rows of violations.csv for `analysis`, in batches."""
    for name, roles in analysis.role_models.items():
        table, (rows, lists) = analysis.tables[name], roles.violations.nonzero()
        if len(rows):
            labels = table.context.get_labels("attribute")
            texts = make_text_column(
                "; ".join(labels[column] for column in get_row(roles.exclusive, index)[0])
                for index in range(roles.exclusive.shape[0])
            )
            objects, object_labels = make_name_columns(table, "object")
            yield make_frame(name, objects[rows], object_labels[rows], texts[lists])
