import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrbfa.narrative.titles import format_attribute, get_factor_titles
from tests.report.examples import analyse_example, analyse_spec
from tests.results.tables import write_noisy_table


def make_titles(rows, factors=None, **keys):
    factorize = {"method": "given", "factors": factors} if factors else {}
    return get_factor_titles(
        analyse_spec(tables={"t": {"rows": rows, "factorize": factorize, **keys}}).tables["t"]
    )


def test_rarest_attributes_come_first_and_the_rest_are_counted():
    rows = {"a": list("vwxyz"), "b": list("vwxy"), "c": list("vwx"), "d": list("vw")}
    assert make_titles(rows, [["z"], ["x"]]) == ("z, y, x and 2 more", "x, v, w")


def test_name_takes_precedence_and_no_title_repeats_it():
    rows = {"a": ["boots"], "b": ["tent"]}
    assert make_titles(rows, names={"tent": ["boots"]}) == ("tent", "tent (no. 2)")


def test_titles_with_equal_prefixes_show_a_distinguishing_attribute():
    rows = {"a": list("abcx"), "b": list("abcy"), **{name: list("xy") for name in "cde"}}
    assert make_titles(rows, [["a", "x"], ["a", "y"]]) == (
        "a, b, c and 1 more",
        "a, b, y and 1 more",
    )


@pytest.mark.parametrize(
    ("items", "title"), [(["7"], "attribute 7"), (["7", "9"], "attributes 7, 9")]
)
def test_title_is_never_a_number_alone(items, title):
    assert make_titles({"a": items}) == (title,)


def test_implied_bound_is_omitted(tmp_path):
    (tmp_path / "t.csv").write_text("id,n\na,high\nb,mid\nc,low\n")
    columns = {"n": {"scale": "ordinal", "order": ["low", "mid", "high"]}}
    table = {"file": "t.csv", "layout": "records", "columns": columns}
    analysis = analyse_spec(tmp_path, tables={"t": table})
    assert "n: high or higher" in get_factor_titles(analysis.tables["t"])


def test_labels_replace_ids(tmp_path):
    (tmp_path / "labels.csv").write_text("id,label\n7,Star Wars\n")
    labels = {"attributes": {"file": str(tmp_path / "labels.csv"), "key": "id", "take": "label"}}
    assert make_titles({"a": ["7"]}, labels=labels) == ("Star Wars",)


def test_graded_title_starts_with_the_highest_grade_in_the_users_words():
    table = analyse_example("graded").tables["people"]
    for factor, title in enumerate(get_factor_titles(table)):
        highest = table.context.grades[table.factors.get_levels(factor, "attribute").max()]
        assert title.split(": ")[1].startswith(highest)


WORDS = ["a", "b", "a, b", "a and 1 more", "1", "attribute 1", "x" * 200, "x" * 201, "a (no. 2)"]


@settings(max_examples=30)
@given(st.lists(st.lists(st.sampled_from(WORDS), unique=True, min_size=1), min_size=1, max_size=9))
@pytest.mark.slow
def test_titles_are_distinct(rows):
    titles = make_titles({f"o{index}": row for index, row in enumerate(rows)})
    assert len(set(titles)) == len(titles)
    assert not any(title.isdigit() for title in titles)


def test_checkbox_value_is_not_repeated(tmp_path):
    (tmp_path / "t.csv").write_text("id,Apple\na,Apple\nb,Other\n")
    table = {"file": "t.csv", "layout": "records", "columns": {"Apple": "nominal"}}
    titles = get_factor_titles(analyse_spec(tmp_path, tables={"t": table}).tables["t"])
    assert titles == ("Apple", "Apple=Other")


@pytest.mark.slow
def test_approximate_title_omits_the_attribute_that_is_frequent_everywhere(tmp_path):
    table = analyse_spec(**write_noisy_table(tmp_path / "t.csv")).tables["t"]
    [factor] = [index for index in range(len(table.factors)) if "a1" in table.factors.intent(index)]
    assert "a0" in table.factors.intent(factor)
    assert "a0" not in get_factor_titles(table)[factor]


def test_short_condition_is_shown_whole_however_long_its_terms():
    terms = ["x" * 50, "y" * 50, "z" * 50]
    assert make_titles({"a": terms}) == (", ".join(terms),)


def test_bounds_and_ranges_are_words(tmp_path):
    (tmp_path / "t.csv").write_text("id,age,size,view\na,> 60,1,bad\nb,18-29,5,fair\nc,> 60,9,good")
    columns = {
        "age": "nominal",
        "size": {"scale": "bins", "cuts": [3, 7]},
        "view": {"scale": "ordinal", "order": ["bad", "fair", "good"]},
    }
    table = {"file": "t.csv", "layout": "records", "columns": columns}
    context = analyse_spec(tmp_path, tables={"t": table}).tables["t"].context
    labels = {name: format_attribute(context, i) for i, name in enumerate(context.attributes)}
    assert labels["age=> 60"] == "age: > 60"
    assert labels["view<=fair"] == "view: fair or lower"
    assert labels["view>=fair"] == "view: fair or higher"
    assert {"size: under 3", "size: 3 to under 7", "size: 7 or more"} <= set(labels.values())
