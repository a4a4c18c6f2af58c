"""Forward selection and backward elimination of rectangles, each tested given the others."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from math import log

import numpy as np

from mrbfa.core.blocks import iterate_blocks, load_rows
from mrbfa.core.progress import ProgressCallback
from mrbfa.links.findings.candidates import Candidate, CandidateSpace, Rectangle
from mrbfa.links.findings.effects import EffectModel, Measurement, Pair
from mrbfa.links.findings.local_search import is_tautology, search_rectangle
from mrbfa.links.findings.screening import Screen
from mrbfa.links.findings.significance import RectangleTest, RectangleTester

# The limit on selected effects is EFFECT_BUDGET / (rows + columns), within these bounds.
EFFECT_BUDGET = 2_000_000
EFFECT_LIMIT_RANGE = (16, 100)
MAX_WEAK_FAILURES = 8  # consecutive searches that may fail from seeds below the critical z
MAX_FAILURES = 40  # and from any seeds
RELATED_CORRELATION = 0.2  # two effects that correlate more can change each other's test
MAX_RELATED_COUNT = 3
MIN_NESTED_SHARE = 0.9  # of a side's members, for it to count as a subset of another


class Selection:
    """The effects selected from `spaces`, starting from the seeds of `screen`, by `tester`.

    Attributes:
        log_lifts: The selected effects, in order, each with its log lift without the others.
        is_truncated: True if selection stopped at `max_effect_count`.
    """

    def __init__(
        self, spaces: Pair[CandidateSpace], tester: RectangleTester, screen: Screen
    ) -> None:
        self.spaces, self.tester, self.screen = spaces, tester, screen
        self.model: EffectModel = tester.model
        self.log_lifts: dict[Rectangle, float] = {}
        self.is_truncated = False
        item_count = sum(len(space.units) for space in spaces)
        self.max_effect_count = int(np.clip(EFFECT_BUDGET // item_count, *EFFECT_LIMIT_RANGE))
        self._addition_counts: Counter[Rectangle] = Counter()

    def select_effects(self, progress: ProgressCallback) -> None:
        """Add effects until no search passes, reporting `progress`."""
        failure_count = 0
        while failure_count < MAX_FAILURES and (seed := self.screen.find_seed(failure_count)):
            index, start, z = seed
            if is_tautology(start, self.spaces):
                self.screen.reject_seed(index)
                continue
            count = max(len(self.log_lifts), self._addition_counts.total() // 3)
            progress(min(count / self.max_effect_count, 1))
            critical_z = self.tester.get_critical_z(sum(side.log_share for side in start))
            if failure_count >= MAX_WEAK_FAILURES and z < critical_z and failure_count % 2 == 0:
                return
            measurement = self._search_effect(start)
            if measurement is None or not self._is_new(measurement):
                self.screen.reject_seed(index)
                failure_count += 1
            elif count >= self.max_effect_count:
                self.is_truncated = True
                return
            else:
                self._add_effect(measurement)
                self.screen.update_scores(self.model.fit_terms())
                failure_count = 0

    def retest_effects(self) -> dict[Rectangle, RectangleTest]:
        """Drop the effects that fail given the rest, worst first, and return the others' tests."""
        tests = {rectangle: self.test_effect(rectangle) for rectangle in self.log_lifts}
        while failing := [rectangle for rectangle, test in tests.items() if test.margin < 0]:
            self._remove_effect(worst := min(failing, key=lambda key: tests[key].margin))
            del tests[worst]
            tests |= {key: self.test_effect(key) for key in failing if key != worst}
        return tests

    def test_effect(self, rectangle: Rectangle, *also_excluded: Rectangle) -> RectangleTest:
        """Test the selected `rectangle` given the others, apart from `also_excluded`."""
        fit = self.model.fit_terms(rectangle, *also_excluded)
        return self.tester.run_test(self.model.measure_rectangle(rectangle, fit), fit)

    @cached_property
    def is_symmetric(self) -> bool:
        """True if the relation equals its transpose, so that each effect has a mirror image."""
        sample = self.model.sample
        if not sample.loop:
            return self.spaces[0].is_self_comparison
        pairs, transposed = (residuals.pairs.matrix for residuals in sample.residuals)
        return not any(
            (block != load_rows(transposed, start, start + block.shape[0])).nnz
            for block, start in iterate_blocks(pairs)
        )

    def _search_effect(self, start: Rectangle, *excluded: Rectangle) -> Measurement | None:
        """Return the best rectangle near `start` that passes given all but `excluded`, or None."""
        while test := search_rectangle(
            start, self.model.fit_terms(*excluded), self.spaces, self.tester
        ):
            if not self._add_intersections(self._list_related(test.measurement, *excluded)):
                return test.measurement
        return None

    def _list_related(self, measurement: Measurement, *excluded: Rectangle) -> list[Rectangle]:
        """Return the few selected effects that correlate most with `measurement`."""
        correlations = np.abs(self.model.compute_correlations(measurement))
        owners = (
            self.model.terms[index].owners
            for index in np.argsort(-correlations.round(9), kind="stable")
            if correlations[index] > RELATED_CORRELATION
        )
        related = dict.fromkeys(each[0] for each in owners if len(each) == 1)
        return [rectangle for rectangle in related if rectangle not in excluded][:MAX_RELATED_COUNT]

    def _add_intersections(self, rectangles: list[Rectangle]) -> bool:
        """Add a term where two of `rectangles` overlap, and return True if there is a new one.

        Two effects may add or multiply there. Neither is a third effect.
        """
        term_count = len(self.model.terms)
        for owners in combinations(rectangles, 2):
            if any(set(term.owners) == set(owners) for term in self.model.terms):
                continue
            source, target = map(_intersect_sides, *owners, strict=True)
            shapes = [[len(side.members) for side in rectangle] for rectangle in owners]
            if [len(source.members), len(target.members)] not in shapes:
                self.model.add_term(owners, self.model.measure_rectangle((source, target)))
        return len(self.model.terms) > term_count

    def _is_new(self, measurement: Measurement) -> bool:
        """Return False for a selected effect, or a part of one that is no stronger than it."""
        rectangle = measurement.rectangle
        # The limit on additions ends any cycle of adding and dropping.
        if rectangle in self.log_lifts or self._addition_counts[rectangle] >= 2:
            return False
        log_lift, tolerance = measurement.log_lift, log(self.tester.settings.min_lift)
        is_member = [levels > 0 for levels in measurement.levels]
        return not any(
            other_log_lift * log_lift > 0
            and abs(log_lift) <= abs(other_log_lift) + tolerance
            and all(
                mask[side.members].sum() >= MIN_NESTED_SHARE * np.count_nonzero(mask)
                for mask, side in zip(is_member, other, strict=True)
            )
            for other, other_log_lift in self.log_lifts.items()
        )

    def _add_effect(self, measurement: Measurement, *, reviews_related: bool = True) -> None:
        """Add the effect, and search again from each earlier one that resembles it."""
        rectangle = measurement.rectangle
        related = self._list_related(measurement) if reviews_related else []
        self.log_lifts[rectangle] = measurement.log_lift
        self._addition_counts[rectangle] += 1
        self.model.add_term((rectangle,), measurement)
        if self.is_symmetric and not np.array_equal(rectangle[0].members, rectangle[1].members):
            self.model.add_term((rectangle,), self.model.measure_rectangle(rectangle[::-1]))
        for other in related:
            better = self._search_effect(other, other)
            if better is None or better.rectangle != other:
                self._remove_effect(other)
                if better is not None and self._is_new(better):
                    fresh = self.model.measure_rectangle(better.rectangle)
                    self._add_effect(fresh, reviews_related=False)

    def _remove_effect(self, rectangle: Rectangle) -> None:
        del self.log_lifts[rectangle]
        self.model.remove_terms(rectangle)


def _intersect_sides(left: Candidate, right: Candidate) -> Candidate:
    members, left_indices, right_indices = np.intersect1d(
        left.members, right.members, assume_unique=True, return_indices=True
    )
    return replace(
        left,
        members=members,
        levels=np.minimum(left.levels[left_indices], right.levels[right_indices]),
        unknown=np.union1d(left.unknown, right.unknown),
        leaked=np.union1d(left.leaked, right.leaked),
    )
