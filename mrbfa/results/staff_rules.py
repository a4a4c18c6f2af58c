"""For each role, the conjunction of staff attributes that best describes who holds it."""

from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import FloatArray, IndexArray, Int64Array, safe_divide
from mrbfa.core.sparse import get_row, stack_rows

MAX_RULE_ATTRIBUTES = 3
MAX_NON_HOLDERS = 100  # listed per role; a rule with more says little about any one of them
_BEAM_WIDTH = 8
_MAX_CANDIDATES = 200  # the attributes that are most common among a role's holders
# A further attribute must raise F1 by this much, so that a rule does not fit single exceptions.
_MIN_F1_GAIN = 0.03


@dataclass(frozen=True, eq=False)
class StaffRules:
    """One rule for each of the k roles of n objects.

    Attributes:
        table: The name of the staff table, which has s attributes.
        conditions: The Boolean (k, s) attributes of each rule. An empty row is everyone.
        holder_counts: The (k,) objects that hold each role, directly or through their other roles.
        match_counts: The (k,) objects that meet each rule.
        outsiders: The Boolean (k, n) holders that do not meet the rule.
        non_holders: The Boolean (k, n) objects that meet the rule and do not hold the role, up to
            MAX_NON_HOLDERS for each.
    """

    table: str
    conditions: csr_array
    holder_counts: IndexArray
    match_counts: IndexArray
    outsiders: csr_array
    non_holders: csr_array

    @cached_property
    def precision(self) -> FloatArray:
        """For each role, the fraction of the objects that meet the rule that hold it."""
        return safe_divide(self._hit_counts, self.match_counts, 0)

    @cached_property
    def coverage(self) -> FloatArray:
        """For each role, the fraction of its holders that meet the rule."""
        return safe_divide(self._hit_counts, self.holder_counts, 0)

    @cached_property
    def _hit_counts(self) -> IndexArray:
        return np.asarray(self.holder_counts - np.diff(self.outsiders.indptr), np.int32)


def find_staff_rules(table: str, holders: csr_array, staff: csr_array) -> StaffRules:
    """Return the rule with the best F1 for each row of the Boolean (k, n) `holders`.

    `staff` is the Boolean (n, s) matrix of each object's attributes in the staff `table`.
    """
    search, rules, outsiders, non_holders, match_counts = _RuleSearch(staff), [], [], [], []
    for role in range(holders.shape[0]):
        members = get_row(holders, role)[0]
        rule = search.find_rule(members)
        matches = search.list_matches(rule) if len(members) else members
        rules.append(np.array(rule, np.int32))
        outsiders.append(np.setdiff1d(members, matches, assume_unique=True))
        missing = np.setdiff1d(matches, members, assume_unique=True)
        non_holders.append(missing[:MAX_NON_HOLDERS])
        match_counts.append(len(matches))
    object_count, attribute_count = staff.shape
    return StaffRules(
        table,
        stack_rows(rules, attribute_count),
        np.diff(holders.indptr).astype(np.int32),
        np.array(match_counts, np.int32),
        stack_rows(outsiders, object_count),
        stack_rows(non_holders, object_count),
    )


class _RuleSearch:
    """A beam search. Roles share conjunctions, so the counts of each are computed once."""

    def __init__(self, staff: csr_array) -> None:
        self._rows, self._columns = staff, staff.T.tocsr()
        self._sizes: dict[tuple[int, ...], Int64Array] = {}

    def list_matches(self, rule: tuple[int, ...]) -> IndexArray:
        if not rule:
            return np.arange(self._rows.shape[0], dtype=np.int32)
        lists = (get_row(self._columns, column)[0] for column in rule)
        return reduce(partial(np.intersect1d, assume_unique=True), lists)

    def find_rule(self, members: IndexArray) -> tuple[int, ...]:
        cells = self._rows[members]
        columns = np.flatnonzero(np.bincount(cells.indices))
        columns = columns[np.argsort(-np.bincount(cells.indices)[columns], kind="stable")][
            :_MAX_CANDIDATES
        ]
        has_column = cells[:, columns].toarray()
        positions = {column: index for index, column in enumerate(columns.tolist())}
        best: tuple[int, ...] = ()
        best_score, beam = 2 * len(members) / max(len(members) + self._rows.shape[0], 1), [best]
        for depth in range(1, MAX_RULE_ATTRIBUTES + 1):
            scores: dict[tuple[int, ...], float] = {}
            for rule in beam:
                is_match = has_column[:, [positions[column] for column in rule]].all(axis=1)
                sizes = self._count_extensions(rule)[columns]
                f1_scores = 2 * has_column[is_match].sum(axis=0) / (len(members) + sizes)
                for index in np.argsort(-f1_scores, kind="stable")[: _BEAM_WIDTH + depth].tolist():
                    if (column := int(columns[index])) not in rule:
                        scores[tuple(sorted((*rule, column)))] = f1_scores[index] - _MIN_F1_GAIN * (
                            depth - 1
                        )
            beam = sorted(scores, key=lambda rule: -scores[rule])[:_BEAM_WIDTH]
            if beam and scores[beam[0]] > best_score:
                best, best_score = beam[0], scores[beam[0]]
            if best_score >= 1 - _MIN_F1_GAIN * depth:
                break
        return best

    def _count_extensions(self, rule: tuple[int, ...]) -> Int64Array:
        """Return, for each attribute, the number of objects that have it and meet `rule`."""
        if rule not in self._sizes:
            cells = self._rows[self.list_matches(rule)]
            self._sizes[rule] = np.bincount(cells.indices, minlength=self._rows.shape[1])
        return self._sizes[rule]
