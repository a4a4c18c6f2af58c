"""The terminal's summary of objects that were assigned to stored factors."""

from collections.abc import Iterator

import numpy as np

from mrbfa.core.formatting import format_count, format_names
from mrbfa.narrative.terminal import summarize_analysis
from mrbfa.narrative.titles import get_factor_titles
from mrbfa.results.model import Analysis

_MAX_FACTORS = 20


def summarize_assignment(analysis: Analysis) -> Iterator[str]:
    """Yield the summary of `analysis`, then the members of each table's largest factors."""
    yield from summarize_analysis(analysis)
    for table in analysis.tables.values():
        factors, labels = table.factors, table.context.get_labels("object")
        sizes, titles = np.diff(factors.extents.indptr), get_factor_titles(table)
        used = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        groups = {
            f"{table.get_factor_id(factor)} {titles[factor]}": factors.get_members(factor, "object")
            for factor in np.sort(used[:_MAX_FACTORS]).tolist()
        }
        counts = np.bincount(factors.extents.indices, minlength=len(labels))
        groups["In no factor"] = np.flatnonzero(counts == 0).astype(np.int32)
        yield ""
        for heading, members in groups.items():
            if len(members):
                names = format_names([labels[index] for index in members[:3].tolist()])
                names += ", …" if len(members) > 3 else ""
                yield f"{heading}: {format_count(len(members), 'object')} ({names})"
        if len(used) > _MAX_FACTORS:
            yield f"Smaller factors with members: {len(used) - _MAX_FACTORS:,}."
