"""`method: given`: factors that the user lists by their attributes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.context import Context
from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.core.factorization import Factorization
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.core.sparse import get_row
from mrbfa.factors.constraints import resolve_attribute_lists
from mrbfa.factors.cover import close_intents, make_factorization
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.factors.stopping import apply_stopping_rules


def factorize_given(
    context: Context, settings: FactorizeSettings, progress: ProgressCallback = ignore_progress
) -> Factorization:
    """Return each of `settings.intents`, closed to a concept of `context`, and report `progress`.

    Raises:
        DiagnosticError: A name matches no attribute or several, or no object has a whole intent.
    """
    listed_intents = resolve_attribute_lists(context, settings.intents, "factors")
    factors = make_factorization(context, *close_intents(context, listed_intents))
    diagnostics = [
        Diagnostic("empty_extent", {"factor": factor, "attributes": settings.intents[factor]})
        for factor in np.flatnonzero(np.diff(factors.extents.indptr) == 0).tolist()
    ]
    if diagnostics:
        raise DiagnosticError(*diagnostics)
    progress(1.0)
    factors = apply_stopping_rules(factors, settings)
    closures = _diagnose_closures(context, factors, listed_intents)
    return replace(factors, diagnostics=(*closures, *factors.diagnostics))


def _diagnose_closures(
    context: Context, factors: Factorization, listed_intents: csr_array
) -> Iterator[Diagnostic]:
    labels = context.get_labels("attribute")
    for factor in range(len(factors)):
        intent, listed = (
            factors.get_members(factor, "attribute"),
            get_row(listed_intents, factor)[0],
        )
        if added := tuple(labels[column] for column in np.setdiff1d(intent, listed)):
            yield Diagnostic("intent_closed", {"factor": factor, "attributes": added})
