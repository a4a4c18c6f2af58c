"""Survey columns: answer codes, checkboxes, weights and question headings."""

import pytest

from mrbfa.inference.answer_orders import find_answer_order
from mrbfa.inference.attribute_names import choose_short_names
from tests.inference.support import create_draft, make_rows


def draft_survey(directory, row_count=120, **columns):
    rows = make_rows(row_count, id=lambda i: f"r{i}", job=["cook", "nurse"], **columns)
    return create_draft(directory, people=rows)


def cycle_values(*values):
    return lambda index: values[index % len(values)]


@pytest.mark.parametrize("top", ["5+", "5 or more", "many"])
def test_top_category_of_count_is_kept(tmp_path, top):
    draft = draft_survey(tmp_path, rooms=lambda i: top if i < 5 else i % 4 + 1)
    assert draft.count_ones("people")[f"rooms={top}"] == 5
    assert draft.contexts["people"].known is None


def test_counts_with_top_category_do_not_refer_to_numbered_rows(tmp_path):
    rows = make_rows(60, id=lambda i: i + 1, kids=[1, 2, 3, 4, "5+"], job="ab")
    assert list(create_draft(tmp_path, people=rows).tables["people"]["columns"]) == ["kids", "job"]


def test_open_categories_join_outer_bins(tmp_path):
    draft = draft_survey(tmp_path, age=lambda i: {0: "Under 18", 119: "90+"}.get(i, 18 + i // 2))
    assert [count for name, count in draft.count_ones("people").items() if "age" in name] == [
        pytest.approx(40, abs=1)
    ] * 3
    assert draft.contexts["people"].known is None


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((1, 2, 3, 4, -1), ["-1"]),
        ((0, 1, 2, 3, -1), ["-1"]),
        ((1.0, 2.0, 3.0, 4.0, -1.0), ["-1.0"]),
        ((1, 2, 3, 4, -1, "−1"), ["-1", "−1"]),
        ((1, 2, -8, -9), ["-9", "-8"]),
        ((1, 2, 3, 4, 5, 98, 99), ["98", "99"]),
        ((*range(18, 70), -1, 999), ["999", "-1"]),
        ((-2, -1, 0, 1, 2), None),
        ((-2, -1, 1, 2), None),
        ((-1, 0, 1), None),
        (range(-3, 30), None),
        (range(60, 100), None),
        ((1, 2, 3, 4, 9), None),
    ],
)
def test_missing_codes_need_gap_or_sign(tmp_path, values, expected):
    draft = draft_survey(tmp_path, fact=cycle_values(*values))
    assert draft.tables["people"].get("missing") == expected
    assert bool(draft.cautions) == bool(expected)


def test_nine_is_missing_when_several_columns_use_it(tmp_path):
    draft = draft_survey(tmp_path, a=[1, 2, 9], b=[1, 2, 3, 4, 9], floor=range(12))
    assert not any("=9" in name for name in draft.count_ones("people") if "floor" not in name)
    assert (
        sum(count for name, count in draft.count_ones("people").items() if "floor" in name) == 120
    )


def test_likert_codes_are_ordinal_and_no_answer_is_unknown(tmp_path):
    draft = draft_survey(tmp_path, **dict.fromkeys("abc", cycle_values(1, 2, 3, 4, -1)))
    ones = draft.count_ones("answers")
    assert (ones["a<=1"], ones["a>=2"], ones["a>=4"]) == (24, 72, 24)
    assert draft.count_unknown("answers") == 24 * len(ones)


def test_single_column_of_codes_is_nominal(tmp_path):
    assert (
        draft_survey(tmp_path, party=range(1, 6)).tables["people"]["columns"]["party"] == "nominal"
    )


@pytest.mark.parametrize(
    ("heading", "values", "is_attribute"),
    [
        ("weight", lambda i: round(0.4 + i / 100, 2), False),
        ("wt_final", lambda i: round(0.2 + i / 37, 5), False),
        ("weight", lambda i: round(0.3 + i / 47, 3), False),
        ("PERWT", lambda i: 80 + i, False),
        ("weight", lambda i: round(4000 + i * 17.31, 2), False),
        ("weight", lambda i: round(55 + i / 3, 1), True),
        ("weight", lambda i: 2500 + 13 * i, True),
        ("Weight (kg)", lambda i: round(0.4 + i / 100, 2), True),
    ],
)
def test_survey_weight_differs_from_mass(tmp_path, heading, values, is_attribute):
    draft = draft_survey(tmp_path, **{heading: values})
    assert (heading in draft.tables["people"]["columns"]) == is_attribute
    assert ("survey weight" in draft.cautions) != is_attribute


@pytest.mark.parametrize(
    ("heading", "ticked", "unticked", "expected"),
    [
        ("Pies - Apple", "Apple", "", "Apple"),
        ("Apple", "Apple", "", "Apple"),
        ("pies_3", "Apple", "", "pies_3: Apple"),
        ("q4_01", "Apple", "Not selected", "Apple"),
        ("Which pies do you like? (choice=Apple)", "Checked", "Unchecked", "Apple"),
        ("Pies - Don't know", "Don't know", "", "Don't know"),
        ("Apple", 1, -1, "Apple"),
    ],
)
def test_unticked_checkbox_is_no(tmp_path, heading, ticked, unticked, expected):
    draft = draft_survey(tmp_path, **{heading: cycle_values(ticked, unticked, unticked)})
    assert draft.count_ones("people")[expected] == 40
    assert draft.contexts["people"].known is None


def test_checkbox_option_may_vary_in_spelling(tmp_path):
    draft = draft_survey(tmp_path, **{"Pies - Apple": cycle_values("Apple", "APPLE", "Apple.", "")})
    assert draft.count_ones("people")["Apple"] == 90


def test_likert_codes_may_be_written_as_floats(tmp_path):
    draft = draft_survey(tmp_path, **dict.fromkeys("abc", cycle_values(1.0, 2.0, 3.0, "")))
    assert draft.count_ones("answers")["a>=2"] == 60


def test_skipped_question_is_unknown(tmp_path):
    draft = draft_survey(tmp_path, smoker=cycle_values("yes", "no", "", "Prefer not to answer"))
    assert draft.count_ones("people")["smoker"] == 30
    assert draft.count_unknown("people") == 60


def test_questions_are_compared_with_demographics(tmp_path):
    columns = {f"Do you {verb}?": ["Yes", "No"] for verb in ("smoke", "swim", "sing", "ski")}
    rows = make_rows(50, **columns, **{"What is your gender?": ["F", "M"], "Region": ["N", "S"]})
    draft = create_draft(tmp_path, StarWars=rows)
    assert draft.endpoints == {"answering": ("respondents", "answers", "object-object")}
    assert list(draft.tables["answers"]["columns"]) == list(columns)
    assert draft.contexts["respondents"].shape == (50, 4)


def test_options_of_one_question_stay_in_one_table(tmp_path):
    columns = {f"What do you own? - {item}": [item, ""] for item in ("Tent", "Map", "Stove")}
    assert list(draft_survey(tmp_path, **columns).tables) == ["people"]


def test_qualified_yes_and_no_are_not_list(tmp_path):
    draft = draft_survey(tmp_path, rude=["Yes, often", "No, often", "Yes, rarely", "No, rarely"])
    assert draft.tables["people"]["columns"]["rude"] == "nominal"


def test_short_names_are_whole_and_unique_phrases():
    pies = "Which type of pie is served? Please select all that apply. - "
    cakes = "Which of these cakes do you bake? Please select all that apply. - "
    expected = {
        "Will you shop any Black Friday sales?": "shop any Black Friday sales",
        "What is your highest level of education?": "highest level of education",
        "Which films have you seen? - Alien": "have seen Alien",
        "Please rank these in order. - Apple": "rank of Apple",
        f"{pies}Apple": "pie: Apple",
        f"{cakes}Apple": "cakes: Apple",
        f"{cakes}Carrot": "Carrot",
        f"{cakes}None": "cakes: None",
        f"{cakes}Age": "cakes: Age",
    }
    options = dict.fromkeys([*expected, "Age", "How far will you travel for the holiday?"], "")
    assert choose_short_names(options, {"age"}) == expected


@pytest.mark.parametrize(
    "answers",
    [
        "Not at all useful|Not very useful|Somewhat useful|Very useful",
        "Very unfavorable|Somewhat unfavorable|Neither of these|Favorable|Very favorable",
        "Strongly disagree|Disagree|Slightly disagree|Slightly agree|Agree|Strongly agree",
        "Low|Medium|High|Very_High",
    ],
)
def test_answers_are_ordered(answers):
    assert find_answer_order(sorted(answers.split("|"))) == answers.split("|")


def test_unrelated_words_have_no_order():
    assert find_answer_order(["very red", "red", "blue", "somewhat red"]) is None
