"""The `factorize`, `link` and `joins` settings that suit the data."""

from contextlib import suppress
from itertools import compress
from pathlib import Path

import numpy as np

from mrbfa.core.context import Context
from mrbfa.core.errors import MrbfaError
from mrbfa.factors.approximate.method import estimate_coverage
from mrbfa.inference.grouping import add_grouping_keys
from mrbfa.inference.plan import MIN_TESTABLE_OBJECTS, DraftPlan, get_related_tables
from mrbfa.inference.spec_node import SpecNode
from mrbfa.sources.loading import read_table
from mrbfa.spec.model import TableSpec
from mrbfa.spec.settings import LinkSpec

MAX_MIN_OBJECTS = 30
MAX_FACTORS = 100
MIN_APPROXIMATE_COLUMNS = 5
MIN_NARROW_COVERAGE = 0.05  # of the ones, in a table of fewer than twice that many columns

type LinkGuess = tuple[dict[str, object], str]  # the `link` value and its reason


def add_settings(plan: DraftPlan, root: SpecNode, base_directory: Path) -> None:
    """Add settings to the nodes of `plan` and to `root`. Paths are under `base_directory`."""
    small_tables = set()
    for name, node in plan.tables.entries.items():
        # A table that cannot be read gets no settings. Checking the draft reports the error.
        with suppress(MrbfaError):
            table = TableSpec.parse(node.to_dict())
            if not table.has_data:
                continue
            context = read_table(table, base_directory).context
            if context.shape[0] < MIN_TESTABLE_OBJECTS:
                small_tables.add(name)
            elif _prefers_approximate(context):
                reason = "columns go together, so find groups that may have exceptions"
                node.add_guess("factorize", {"method": "approximate"}, reason)
            else:
                _add_factorize_key(node, context, plan.is_related(name))
    _add_link_keys(plan, root, small_tables)
    relations = plan.relations.entries.values()
    table_pairs = [frozenset(get_related_tables(node)) for node in relations]
    has_copies = any(node not in plan.endpoints for node in relations)
    if len(table_pairs) > 2 or len(set(table_pairs)) < len(table_pairs) or has_copies:
        reason = "to follow relations together, list them, as in {name: [one, another]}"
        root.add_guess("joins", {}, reason)


def _add_link_keys(plan: DraftPlan, root: SpecNode, small_tables: set[str]) -> None:
    """The most frequent `link` goes in `root`, and any other in its relation."""
    relations = plan.relations.entries.values()
    guesses = [_guess_link(plan, node, small_tables) for node in relations]
    if not guesses:
        return
    default = max(guesses, key=guesses.count)
    root.add_guess("link", *default)
    for node, guess in zip(relations, guesses, strict=True):
        if guess != default:
            node.add_guess("link", *guess)
    is_tested = [LinkSpec.parse(link).rule.tests_significance for link, _ in guesses]
    add_grouping_keys(plan, list(compress(relations, is_tested)))


def _guess_link(plan: DraftPlan, relation: SpecNode, small_tables: set[str]) -> LinkGuess:
    tables = set(filter(plan.has_source, get_related_tables(relation)))
    if tables and tables <= small_tables:
        reason = "too few rows to test against chance, so use the paper's rule"
        return {"approach": "alpha", "alpha": 0.5}, reason
    if any("grades" in plan.get_table(name).entries for name in tables):
        # Graded factors stand for high answers, so low answers appear as avoidance.
        reason = "find groups that go together more, or less, than chance"
        return {"approach": "significant", "direction": "both"}, reason
    return {"approach": "significant"}, "find groups that go together more often than chance"


def _prefers_approximate(context: Context) -> bool:
    """With fewer columns, exact factors are few, and their members have every attribute."""
    attributes = map(context.get_attribute, range(context.shape[1]))
    # Each item of a list column varies on its own.
    columns = {item.column if item.is_single_valued else item for item in attributes}
    min_coverage = MIN_NARROW_COVERAGE if len(columns) < 2 * MIN_APPROXIMATE_COLUMNS else 0
    return len(columns) >= MIN_APPROXIMATE_COLUMNS and estimate_coverage(context) > min_coverage


def _add_factorize_key(node: SpecNode, context: Context, is_related: bool) -> None:
    """Exclude small factors: each test of one reduces the power to detect a true link."""
    object_count = context.shape[0]
    is_large = min(context.shape) > MAX_FACTORS
    if not (is_related or is_large):
        return
    supports = np.sort(np.bincount(context.incidence.indices, minlength=1))[::-1]
    # Each of the ten most frequent attributes must be able to form a factor.
    max_threshold = max(int(supports[supports > 0][:10].min(initial=object_count)), 2)
    min_objects = min(max(object_count // 20, 3), MAX_MIN_OBJECTS, max_threshold)
    settings = {"min_objects": min_objects} | ({"max_factors": MAX_FACTORS} if is_large else {})
    node.add_guess("factorize", settings, "keep the larger groups. Remove this to get all")
