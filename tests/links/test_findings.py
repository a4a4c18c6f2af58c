from dataclasses import replace
from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import eye_array

import mrbfa
from benchmarks import scenarios
from benchmarks.findings import match_effect, measure_rates
from benchmarks.scenarios import EFFECT_SCENARIOS, ONE, TWO, Study, make_table, plant_effects
from benchmarks.synthetic import make_synthetic_context
from mrbfa.links.findings import selection
from mrbfa.links.findings.candidates import CandidateSpace
from mrbfa.links.findings.effects import EffectModel
from mrbfa.links.linking import link_factors
from mrbfa.links.model import LinkSettings, RelationInput
from mrbfa.links.statistics.sample import make_sample
from tests.links.reference import fit_expected_counts


def link_study(study, **options):
    options = LinkSettings(approach="significant", **options)
    return link_factors(study.relations[0], study.source, study.target, options)


def make_study(scenario, seed=0, **options):
    return scenario(np.random.default_rng(seed), **options)


@pytest.mark.parametrize("name", [name for name in EFFECT_SCENARIOS if "noisy" not in name])
def test_each_planted_effect_is_one_exact_finding(name):
    assert measure_rates(EFFECT_SCENARIOS[name], 1).exact == 1


@pytest.mark.slow
def test_whole_approximate_group_is_preferred_to_its_attributes():
    result = link_study(make_study(scenarios.make_noisy_groups, method="approximate"))
    sides = [side for finding in result.findings for side in (finding.source, finding.target)]
    assert [(side.factor is None, len(side.intent)) for side in sides] == [(False, 4)] * 4


@pytest.mark.parametrize("scenario", [scenarios.make_cities, scenarios.make_households])
def test_grouping_column_removes_false_links_and_findings(scenario):
    adjusted, unadjusted = (
        link_study(make_study(scenario, 1, **options)) for options in ({}, {"field_name": None})
    )
    assert (len(adjusted.links), adjusted.findings) == (0, ())
    assert len(unadjusted.links) and unadjusted.findings


@pytest.mark.parametrize("scenario", [scenarios.make_skipped_question, scenarios.make_same_skipped])
def test_unknown_members_are_not_counted_as_non_members(scenario):
    study = make_study(scenario)
    result = link_study(study)
    assert (len(result.links), result.findings) == (0, ())
    study.source, study.target = (
        replace(end, table=replace(end.table, known=None)) for end in (study.source, study.target)
    )
    assert len(link_study(study).links) >= 2


def test_finding_has_the_counts_of_its_link_and_explains_the_proxies():
    study = make_study(scenarios.make_proxies)
    result = link_study(study)
    (finding,), links = result.findings, result.links
    (row,) = np.flatnonzero(
        (links.source == finding.source.factor) & (links.target == finding.target.factor)
    )
    pairs = study.relations[0].pairs.incidence
    assert finding.observed == pairs[finding.source.counted][:, finding.target.counted].sum()
    assert (finding.expected, finding.lift) == (links.expected[row], links.lift[row])
    assert finding.interval[0] < finding.lift < finding.interval[1]
    assert finding.stability == 1
    assert set(np.flatnonzero(links.log_q < log(1e-4))) <= set(finding.explains)
    assert len(finding.explains) >= 12


def test_stability_is_near_one_half_at_the_threshold():
    study = make_study(plant_effects, intents=ONE, lift=1.3)
    (finding,) = link_study(study, min_lift=1).findings
    (marginal,) = link_study(study, min_lift=1, fdr=1.1 * np.exp(finding.log_adjusted_p)).findings
    assert 0.35 < marginal.stability < 0.65 < finding.stability


@pytest.mark.parametrize(("lift", "direction"), [(2, "greater"), (0.5, "less")])
def test_min_lift_removes_the_finding_and_keeps_the_link(lift, direction):
    study = make_study(plant_effects, intents=ONE, lift=lift)
    (finding,) = link_study(study, direction=direction).findings
    size = max(finding.lift, 1 / finding.lift)
    assert link_study(study, direction=direction, min_lift=size * 0.99).findings
    result = link_study(study, direction=direction, min_lift=size * 1.01)
    assert (result.findings, len(result.links) > 0) == ((), True)


def test_equivalent_complements_give_the_preference_with_the_larger_lift():
    rng = np.random.default_rng(0)
    people, films = (rng.random((count, 1)) < 0.3 for count in (900, 600))
    tables = {"people": np.hstack([~people, people]), "films": np.hstack([~films, films])}
    study = plant_effects(rng, [([1], [1])], **tables)
    (finding,) = link_study(study, direction="both").findings
    assert match_effect(finding, study) == (0, True)


def test_table_compared_with_itself_gives_each_association_once():
    table = make_study(scenarios.make_same_proxies).source
    cells = table.table.incidence.toarray()[:, [0, 1, 4, 5]]
    table = make_table(cells, "x")
    pairs = make_synthetic_context(eye_array(len(cells)), "x", "x")
    result = link_study(Study([RelationInput(pairs, same=True, loop=True)], table, table))
    (finding,) = result.findings
    assert {*finding.source.intent, *finding.target.intent} == {0, 1}


def test_error_rate_is_shared_among_the_significant_relations_of_a_run():
    def get_log_adjusted_p(approaches):
        rows = {f"p{index}": [f"group{index % 3}"] for index in range(30)}
        relation = {"from": "a", "to": "b", "type": "object-object", "same": True}
        relations = {
            f"r{index}": relation | {"link": {"approach": approach}}
            for index, approach in enumerate(approaches)
        }
        spec = {"version": 1, "tables": {"a": {"rows": rows}, "b": {"rows": rows}}}
        result = mrbfa.run(spec | {"relations": relations}).analysis.relations["r0"]
        return result.link_result.findings[0].log_adjusted_p

    shared = get_log_adjusted_p(["significant"] * 3 + ["wide"])
    assert shared - get_log_adjusted_p(["significant"]) == pytest.approx(log(3), abs=2e-3)


def test_effect_limit_is_reported(monkeypatch):
    monkeypatch.setattr(selection, "EFFECT_LIMIT_RANGE", (1, 1))
    result = link_study(make_study(plant_effects, intents=TWO))
    assert len(result.findings) == 1
    assert [item.code for item in result.diagnostics] == ["findings_truncated"]


@pytest.mark.slow
def test_detectable_lift_is_detected_in_about_four_runs_of_five():
    detectable = link_study(make_study(plant_effects, density=0.01)).detectable_lift

    def is_detected(seed):
        rng = np.random.default_rng(seed)
        people, films = (scenarios.draw_traits(rng, count) for count in (900, 600))
        # The effect leaves the margins as they were, since the estimate takes them as given.
        effect = (detectable - 1) * np.outer(people[:, 0] - 0.3, films[:, 0] - 0.3) / 0.49
        probabilities = scenarios.draw_probabilities(rng, (900, 600), density=0.01) * (1 + effect)
        relation = scenarios.draw_relation(rng, probabilities)
        return bool(
            link_study(Study([relation], make_table(people, "x"), make_table(films, "y"))).findings
        )

    assert 0.68 <= np.mean([is_detected(seed) for seed in range(60)]) <= 0.92


def test_conditional_scores_equal_a_dense_weighted_regression():
    rng = np.random.default_rng(0)
    people, films = (scenarios.draw_traits(rng, count, 3, 0.4) for count in (40, 30))
    listed = rng.random((40, 30)) < 0.4 + 0.5 * np.outer(people[:, 0], films[:, 0])
    pairs = listed & (rng.random((40, 30)) < 0.3 + 0.4 * np.outer(people[:, 0], films[:, 0]))
    ends = make_table(people, "x"), make_table(films, "y")
    sample = make_sample(
        RelationInput(make_synthetic_context(pairs, "x", "y", listed=listed)), *ends
    )
    spaces, model = [CandidateSpace(ends[k], sample, k, False) for k in (0, 1)], EffectModel(sample)
    rectangles = [tuple(space.get_conjunction((k,)) for space in spaces) for k in range(3)]
    for rectangle in rectangles[:2]:
        model.add_term((rectangle,), model.measure_rectangle(rectangle))
    fitted = fit_expected_counts(pairs, listed)
    weights = (fitted * (1 - fitted)).reshape(-1, 1)
    terms = [np.outer(people[:, k], films[:, k]).ravel() for k in range(3)]
    design = np.column_stack(
        [np.eye(40).repeat(30, axis=0), np.tile(np.eye(30), (40, 1)), *terms[:2]]
    )
    residuals = (pairs - fitted).ravel()
    coefficients = np.linalg.lstsq(design.T @ (weights * design), design.T @ residuals)[0]
    for index in (0, 2):
        expected = terms[index] @ (residuals - (weights * design) @ coefficients)
        measurement = model.measure_rectangle(rectangles[index], model.fit_terms())
        assert measurement.statistic == pytest.approx(
            expected, abs=0.02 * measurement.information**0.5
        )


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_any_mix_of_options_gives_valid_findings(seed):
    rng = np.random.default_rng(seed)
    kind = rng.choice(["plain", "listed", "same", "loop"])
    counts = [int(rng.choice([1, 3, 12, 80, 150]))] * 2

    def draw_endpoint(cells, prefix):
        fields = {
            name: rng.integers(rng.choice([1, 4, 60]), size=len(cells), dtype=np.int32)
            for name in ("strata", "clusters")
            if rng.random() < 0.3
        }
        unknown = rng.random(cells.shape) < 0.2 if rng.random() < 0.4 else None
        endpoint = make_table(cells, prefix, unknown=unknown, **fields)
        return replace(endpoint, held_out=rng.random(len(cells)) < 0.5 if seed % 5 == 0 else None)

    people = scenarios.draw_traits(rng, counts[0], 4)
    films = people if kind == "loop" else people ^ (rng.random(people.shape) < 0.1)
    pairs = rng.random(counts) < rng.choice([0, 0.1]) + rng.choice([0.4, 1]) * (people @ films.T)
    listed = pairs | (rng.random(counts) < 0.5) if kind == "listed" else None
    context = make_synthetic_context(
        np.eye(*counts) if kind == "same" else pairs, "x", "y", 1, listed
    )
    source = draw_endpoint(people, "x")
    target = source if kind == "loop" else draw_endpoint(films, "y")
    study = Study([RelationInput(context, kind == "same", kind == "loop")], source, target)
    result = link_study(study, direction=rng.choice(["greater", "less", "both"]))
    assert np.isfinite(result.misses.log_p).all()
    for finding in result.findings:
        rows, columns = finding.source.counted, finding.target.counted
        assert finding.observed == context.incidence[rows][:, columns].sum()
        assert 0 <= finding.expected <= len(rows) * len(columns) * 1.001
        assert finding.interval[0] <= finding.lift <= finding.interval[1]
        assert finding.log_p <= finding.log_adjusted_p <= log(0.05) + 1e-3
        assert 0 <= finding.stability <= 1
