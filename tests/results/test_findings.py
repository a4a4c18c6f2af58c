import pytest

from tests.report.examples import SPECS, analyse_example, make_planted_spec

SIGNIFICANT = {"approach": "significant"}


def get_source_intent(analysis, finding):
    return [analysis.tables["people"].context.attributes[i] for i in finding.source.intent]


def test_near_duplicates_are_listed_under_the_simplest():
    people = {f"p{i}": ["student"] + ["young"] * (i > 5) if i < 40 else ["x"] for i in range(120)}
    people |= {f"q{i}": ["young"] for i in range(3)}
    given = {"method": "given", "factors": [["student", "young"], ["student"]]}
    analysis = make_planted_spec(SIGNIFICANT, people=people, keys={"factorize": given})
    assert get_source_intent(analysis, analysis.findings[0]) == ["student"]
    assert len(analysis.findings[0].explains) == 1


def test_diluted_link_does_not_represent_a_stronger_one():
    people = {f"p{i}": ["adult"] * (i < 90) + ["student"] * (i < 30) for i in range(150)}
    given = {"method": "given", "factors": [["adult"], ["adult", "student"]]}
    analysis = make_planted_spec(SIGNIFICANT, people=people, inside=0.9, keys={"factorize": given})
    assert "student" in get_source_intent(analysis, analysis.findings[0])


@pytest.mark.parametrize("name", SPECS)
@pytest.mark.slow
def test_no_link_is_in_two_findings(name):
    analysis = analyse_example(name)
    for relation in analysis.relations.values():
        findings = [finding for finding in analysis.findings if finding.relation == relation.name]
        rows = [row for item in findings for row in (item.link, *item.explains) if row is not None]
        assert len(rows) == len(set(rows))
        if not relation.settings.rule.tests_significance:
            assert sorted(rows) == list(range(len(relation.link_result.links)))
