import pytest

from mrbfa.narrative.data_loss import describe_data_loss
from mrbfa.narrative.terminal import summarize_analysis
from mrbfa.results.data_loss import find_data_losses
from tests.report.examples import analyse_example, analyse_spec

FILES = {
    "people.csv": "id,name,job,smoker\n"
    "p1,Ann,cook,yes\np2,Bo,cook,?\np3,Cy,pilot,yes\np4,Di,pilot,no",
    "visits.csv": "person,place\np1,inn\np1,inn\np2,inn\np3,bar\np3,inn\nx1,inn\nx1,bar\nx2,inn",
    "places.csv": "id,label\ninn,The Inn\nbar,The Bar\nspa,The Spa",
}


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    for name, text in FILES.items():
        (directory / name).write_text(text)
    people = {"file": "people.csv", "layout": "records", "display": "name", "missing": ["?"]}
    people["columns"] = {"job": "nominal", "smoker": "flag"}
    places = {"labels": {"objects": {"file": "places.csv", "key": "id", "take": "label"}}}
    visits = {"from": "people", "to": "places", "type": "object-object", "unknown": "skip"}
    return analyse_spec(
        directory,
        link={"approach": "wide"},
        tables={"people": people, "places": places},
        relations={"visits": visits | {"file": "visits.csv", "layout": "pairs"}},
    )


def test_each_loss_is_counted_and_the_largest_comes_first(analysis):
    losses = find_data_losses(analysis)
    assert losses[0].diagnostic.code == "rows_unmatched"
    assert {loss.diagnostic.code: describe_data_loss(loss).what for loss in losses} == {
        "rows_unmatched": "3 of the 8 rows (38%) of visits.csv were left out. "
        "It has 2 names not found in people: “x1” and “x2”.",
        "objects_absent": "1 of the 3 places (33%) has a label but no data: “The Spa”.",
        "values_missing": "people.csv has 1 missing value: "
        "“smoker” is missing in 1 of the 4 rows (25%).",
        "names_unrelated": "1 of the 4 people (25%) has no row in 'visits': “Di”.",
        "rows_repeated": "1 of the 8 rows (12%) of visits.csv repeats the names of an earlier row.",
    }


def test_missing_values_touch_only_findings_that_use_the_column(analysis):
    [loss] = [
        item for item in find_data_losses(analysis) if item.diagnostic.code == "values_missing"
    ]
    smoker = analysis.tables["people"].context.attributes.index("smoker")
    expected = [i for i, finding in enumerate(analysis.findings) if smoker in finding.source.intent]
    assert 0 < len(expected) < len(analysis.findings)
    assert list(loss.findings) == expected


def test_terminal_says_that_repeats_count_once(analysis):
    assert "Repeats count once" in "\n".join(summarize_analysis(analysis))


def test_complete_data_has_no_loss():
    assert find_data_losses(analyse_example("restaurants")) == []


def test_shared_sources_give_distinct_losses_without_totals_rows(tmp_path):
    (tmp_path / "staff.csv").write_text(
        "name,job,site,pay\nEli Berg,cook,?,1\nAnn Moss,?,York,2\nBo Lund,?,York,4\nTotal,,,7"
    )
    (tmp_path / "visits.csv").write_text("name,place\nEli Berge,inn\nAnn Moss,inn\nZed,inn")
    staff = {"file": "staff.csv", "layout": "records", "missing": ["?"]}
    visits = {"from": "jobs", "to": "places", "type": "object-object", "unknown": "skip"}
    visits |= {"file": "visits.csv", "layout": "pairs"}
    analysis = analyse_spec(
        tmp_path,
        link={"approach": "wide"},
        tables={
            "jobs": staff | {"columns": {"job": "nominal"}},
            "sites": staff | {"columns": {"site": "nominal"}},
            "places": {},
        },
        relations={"first": visits, "second": visits},
    )
    text = "\n".join(describe_data_loss(loss).what for loss in find_data_losses(analysis))
    assert text.count("“Eli Berge” (perhaps “Eli Berg”) and “Zed”.") == 1
    assert "in the columns of 'jobs': “job” is missing in 2 of the 3 rows" in text
    assert "in the columns of 'sites'" in text
