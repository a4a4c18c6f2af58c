"""The workflows for public data sets yield their documented findings."""

import pytest

import mrbfa
from tests.support import ROOT

pytestmark = pytest.mark.slow


def run_workflow(name, data_directory):
    return mrbfa.run(ROOT / "workflows" / f"{name}.yaml", data=data_directory)


def get_intents(result):
    """Return the attribute labels of each factor, by factor id."""
    return {
        factor.id: [table.attribute_labels.get(name, name) for name in factor.intent]
        for table in result.tables.values()
        for factor in table.factors
    }


def get_linked_intents(result, relation):
    intent = get_intents(result)
    return [(intent[link.source], intent[link.target]) for link in result.relations[relation].links]


def assert_all_names_match(result):
    for name, table in result.tables.items():
        factor_names = {factor.name for factor in table.factors} - {None}
        assert factor_names == set(result.document.provenance.spec["tables"][name].get("names", {}))


def test_aravo_links_late_snow_to_leaf_nitrogen(public_data):
    result = run_workflow("aravo", public_data / "aravo")
    assert (["Snow>=180"], ["N_mass>=294.4"]) in get_linked_intents(result, "hosts")
    assert "Late-melting sites" in result.findings[0].text
    assert "nitrogen-rich leaves" in result.findings[0].text
    assert result.tables["plants"].object_labels["Agro.rupe"] == "Agrostis rupestris All."
    assert_all_names_match(result)


def test_aravo_runs_with_graded_abundances(public_data):
    result = run_workflow("aravo_graded", public_data / "aravo")
    assert any(
        "Snow>=180" in source and "N_mass>=294.4" in target
        for source, target in get_linked_intents(result, "hosts")
    )
    assert any(link.observed % 1 for link in result.relations["hosts"].links)
    assert_all_names_match(result)


def test_restaurant_survey_joins_people_and_restaurants_through_cuisines(public_data):
    result = run_workflow("restaurant_survey", public_data / "restaurant_survey")
    assert [result.tables[name].objects for name in ("people", "restaurants")] == [138, 130]
    dining, intent = result.joins["dining"], get_intents(result)
    assert dining.tables == ["people", "cuisines", "restaurants"]
    assert dining.count > 0
    assert all(intent[cuisine] == ["Mexican"] for _, cuisine, _ in dining.top)
    assert_all_names_match(result)


def test_movielens_has_recognizable_tastes_linked_to_genres(public_data):
    result = run_workflow("movielens_small", public_data / "movielens_small")
    links = get_linked_intents(result, "likes")

    def find_genres(title_prefix, min_count):
        return {
            target[0]
            for source, target in links
            if sum(title.startswith(title_prefix) for title in source) >= min_count
        }

    assert "genre=Sci-Fi" in find_genres("Star Wars", 3)
    assert "genre=Romance" not in find_genres("Star Wars", 3)
    assert "genre=Children" in find_genres(("Aladdin", "Lion King"), 2)
    assert len(result.tables["users"].factors) < 50
    assert_all_names_match(result)


def test_chinook_shows_names_of_genres_and_playlists_with_no_sql(public_data):
    result = run_workflow("chinook", public_data / "chinook")
    assert "query" not in (ROOT / "workflows/chinook.yaml").read_text()
    assert (["genre=Latin"], ["Brazilian Music"]) in get_linked_intents(result, "lists")
    assert result.tables["customers"].objects == 59
    assert result.relations["buys"].tested > 0
    assert not result.relations["buys"].links
    assert_all_names_match(result)
