import re
from dataclasses import replace
from math import log, nan

import pytest

from mrbfa.links.rules.registry import LINK_RULES
from mrbfa.narrative.findings import (
    describe_confidence,
    get_confidence_label,
    make_finding_sentence,
)
from mrbfa.narrative.numbers import (
    format_amount,
    format_interval,
    format_lift,
    format_percent,
    format_probability,
)
from mrbfa.narrative.sentences import make_link_sentence
from mrbfa.report.anonymous import anonymize
from mrbfa.report.page import render_report
from tests.report.examples import (
    analyse_example,
    analyse_spec,
    extract_text,
    make_planted_spec,
    make_relation_spec,
)

SIGNIFICANT = {"approach": "significant"}


def list_sentences(analysis):
    return [str(make_finding_sentence(analysis, finding)) for finding in analysis.findings]


def count_student_visits(analysis):
    visits = analysis.spec.relations["visits"].rows
    students = [visits[f"person {index}"] for index in range(0, 120, 3)]
    return sum(int(place.split()[1]) % 3 == 0 for places in students for place in places)


def test_sentence_leads_with_counts_that_the_input_confirms():
    analysis = make_planted_spec(SIGNIFICANT, keys={"names": {"Students": ["student"]}})
    total, expected = count_student_visits(analysis), analysis.findings[0].expected
    assert list_sentences(analysis)[0] == (
        f"On average, the 40 Students each visit {format_amount(total / 40)} of the 20 places with "
        f"“cheap”, where chance would give {format_amount(expected / 40)} "
        f"({total} in all, against {expected:.0f})."
    )


@pytest.mark.parametrize(("inside", "opening"), [(0.03, r"In only \d+ cases"), (0, "In 0 cases")])
def test_avoidance_gives_the_shortfall(inside, opening):
    analysis = make_planted_spec(SIGNIFICANT | {"direction": "less"}, inside=inside, outside=0.4)
    groups = "the 40 people with “student” visit the 20 places with “cheap”"
    assert re.match(f"{opening}, {groups}, where chance", list_sentences(analysis)[0])


def test_common_set_rules_name_the_common_set_and_claim_nothing_about_chance():
    analysis = analyse_example("dating")
    relation = analysis.relations["wide"]
    assert (
        "Both women with “athlete, wants kids” look for “athlete” and “is attractive”, which are "
        "attributes of men with “athlete, is attractive” "
        "(2 of the 3 attributes that they have in common)."
    ) in [
        str(make_link_sentence(relation, link)) for link in range(len(relation.link_result.links))
    ]
    assert not any("chance" in sentence for sentence in list_sentences(analysis))
    assert "no test against chance" in describe_confidence(analysis, analysis.findings[0])


def test_share_below_one_is_not_called_all():
    [sentence] = list_sentences(make_planted_spec({"approach": "narrow", "share": 0.4}))
    assert sentence.startswith("At least 40% of the 40 people with “student” visit each of “place")


def test_unknown_rule_gets_a_generic_sentence(monkeypatch):
    analysis = make_planted_spec({"approach": "narrow", "share": 0.4})
    monkeypatch.setitem(LINK_RULES, "narrow", replace(LINK_RULES["narrow"], quantifier=None))
    assert list_sentences(replace(analysis)) == [
        f"In {count_student_visits(analysis)} cases, the 40 people with “student” visit "
        "the 20 places with “cheap”."
    ]


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ({"approach": "narrow"}, "All 15 accounts with “pay” are also staff with “finance”."),
        (
            SIGNIFICANT,
            "All 15 accounts with “pay” are also staff with “finance”, "
            "where chance would give 3.8 (among all accounts: 25%).",
        ),
        (
            SIGNIFICANT | {"direction": "less"},
            "None of the 15 accounts with “pay” are also staff with “sales”, "
            "where chance would give 11.2 (among all accounts: 75%).",
        ),
    ],
)
def test_same_relation_counts_objects(link, expected):
    accounts = {f"u{index}": ["pay"] if index < 15 else [] for index in range(60)}
    staff = {f"u{index}": ["finance" if index < 15 else "sales"] for index in range(60)}
    relation = {"from": "accounts", "to": "staff", "type": "object-object", "same": True}
    tables = {"accounts": {"rows": accounts}, "staff": {"rows": staff}}
    analysis = analyse_spec(link=link, tables=tables, relations={"r": relation})
    assert list_sentences(analysis) == [expected]


@pytest.mark.parametrize(
    "opening",
    [
        "On average, the 20 people with “young” each like 2 of the 2 attributes “rice, fish”, ",
        "All 20 people with “old” like “pork”, ",
    ],
)
def test_attribute_side_counts_attributes(opening):
    people = {f"p{index}": ["young" if index < 20 else "old"] for index in range(40)}
    likes = {name: ["pork"] if "old" in age else ["rice", "fish"] for name, age in people.items()}
    cuisines = {"Thai": ["rice", "fish"], "Czech": ["pork"]}
    relation = make_relation_spec("people", "cuisines", likes, "object-attribute", label="like")
    analysis = analyse_spec(
        link=SIGNIFICANT,
        tables={"people": {"rows": people}, "cuisines": {"rows": cuisines}},
        relations={"r": relation},
    )
    sentences = [str(make_link_sentence(analysis.relations["r"], link)) for link in (0, 1)]
    assert any(sentence.startswith(opening) for sentence in sentences)


@pytest.mark.slow
def test_demo_leads_with_its_planted_effects():
    analysis = analyse_example("demo")
    for finding in analysis.findings[:5]:  # the demo names just the planted groups
        assert "“" not in str(make_finding_sentence(analysis, finding))


def test_leading_findings_include_each_relation():
    analysis = analyse_example("dating")
    leading = analysis.findings[:5]
    names = {name for item in leading for name in (item.relation, *item.duplicate_relations)}
    assert names == set(analysis.relations)


def test_duplicate_finding_is_listed_once_with_its_relations():
    analysis = analyse_example("dating")
    assert len(set(list_sentences(analysis)[:5])) == 5
    page_text = extract_text(render_report(analysis))
    assert "narrow, wide, alpha_06, alpha_05" in page_text
    assert "allows for how active each member is" in page_text


def test_hidden_common_items_are_counted():
    analysis = make_planted_spec({"approach": "narrow", "share": 0.4})
    [sentence] = list_sentences(anonymize(analysis, {})[0])
    assert re.match(r"Of the \d+ places that at least 40%", sentence)
    assert not re.search(r"place \d", sentence)


@pytest.mark.parametrize(
    ("lift", "p", "verdict"),
    [
        (1.02, 0.23, "About the same as everyone else: "),
        (0.77, 0.93, "Less than everyone else: "),
        (1.2, 0.23, "More than everyone else, but chance could explain it: "),
        (2.3, 0.01, "More than everyone else: "),
        (nan, nan, "Not tested against chance: "),
    ],
)
def test_untested_finding_is_compared_with_its_expected_count(lift, p, verdict):
    analysis = analyse_example("dating")
    finding = replace(analysis.findings[0], lift=lift, log_p=log(p))
    assert describe_confidence(analysis, finding).startswith(verdict)


def test_graded_finding_gives_mean_grades_on_the_input_scale(tmp_path):
    people = {f"p{index}": ["young" if index < 20 else "old"] for index in range(40)}
    rows = [f"{name},{'5,2' if 'young' in age else '1,4'}" for name, age in people.items()]
    (tmp_path / "ratings.csv").write_text("\n".join(["id,surf,golf", *rows]))
    ratings = {"from": "people", "to": "trips", "type": "object-object", "file": "ratings.csv"}
    analysis = analyse_spec(
        tmp_path,
        link={"approach": "wide"},
        tables={"people": {"rows": people}, "trips": {"rows": {"surf": ["wet"], "golf": ["dry"]}}},
        relations={"r": ratings | {"grades": [1, 2, 3, 4, 5]}},
    )
    expected = "from 1 to 5, their average is 5.00, against 3.00 for all people"
    relation = analysis.relations["r"]
    links = range(len(relation.link_result.links))
    assert expected in " ".join(str(make_link_sentence(relation, link)) for link in links)


def test_interval_near_one_has_two_decimals():
    assert format_interval(1.103, 1.249) == "1.10 to 1.25"


def test_confidence_falls_with_adjusted_p_and_with_stability():
    analysis = make_planted_spec(SIGNIFICANT)
    sure = replace(analysis.findings[0], log_adjusted_p=-30, stability=1, interval=(1.5, 2.5))
    variants = [sure, replace(sure, log_adjusted_p=log(0.005)), replace(sure, stability=0.5)]
    labels = [get_confidence_label(finding).split()[0] for finding in variants]
    assert labels == ["Almost", "Very", "Probably"]
    assert "1.5 to 2.5" in describe_confidence(analysis, sure)


def test_rounding_never_hides_a_difference():
    assert [format_lift(lift) for lift in (1.004, 1.04, 1.94, 0.996, 0.4, 1234)] == [
        "1.004", "1.04", "1.9", "0.996", "0.4", "1,234",
    ]  # fmt: skip
    assert [format_percent(share) for share in (0, 0.0001, 0.996, 0.9999, 1)] == [
        "0%", "<0.1%", "99.6%", ">99.9%", "100%",
    ]  # fmt: skip
    assert [format_amount(count) for count in (0.0312, 3.273, 1378.4)] == ["0.031", "3.3", "1,378"]
    assert [format_probability(log(p)) for p in (0.031, 2e-4, 1e-30)] == [
        "0.031", "1 in 5,000", "under 1 in a billion",
    ]  # fmt: skip
