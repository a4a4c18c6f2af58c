"""Unknown cells, stored scales, and the columns that group objects."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from mrbfa.core.errors import MrbfaError
from mrbfa.core.known_cells import KnownCells
from mrbfa.sources.loading import read_relation, read_table
from mrbfa.spec.model import RelationSpec, TableSpec


def read_text(text, stored=None, **keys):
    Path("t.csv").write_text(text)
    return read_table(TableSpec.parse({"file": "t.csv"} | keys), Path(), stored=stored)


def read_records(text, columns, **keys):
    return read_text(text, layout="records", columns=columns, **keys)


def list_unknown(loaded):
    context = loaded.context
    if context.known is None:
        return []
    cells = zip(*(context.known.known_matrix.toarray() == 0).nonzero(), strict=True)
    return [(context.objects[row], context.attributes[column]) for row, column in cells]


@given(arrays(bool, (5, 3)), st.lists(st.integers(0, 3), min_size=3, max_size=3), st.booleans())
def test_grouped_mask_equals_the_expanded_mask(cells, widths, are_unknown):
    groups = np.repeat(np.arange(3, dtype=np.int32), widths)
    known = KnownCells.from_cells(csr_array(cells), are_unknown=are_unknown, column_groups=groups)
    expected = cells[:, groups] == are_unknown
    assert (known.known_matrix.toarray() == 0).tolist() == expected.tolist()
    assert known.known_matrix.toarray().tolist() == (~expected).tolist()
    assert known.unknown_count == expected.sum()
    assert 2 * known.cells.nnz <= expected.size


def test_blank_and_missing_answers_are_unknown_in_every_attribute_of_their_column():
    loaded = read_records(
        "id,job,age\na,cook,20\nb,,40\nc,vet,?\n",
        {"job": "nominal", "age": {"scale": "bins", "cuts": [30]}},
        missing="?",
    )
    assert list_unknown(loaded) == [
        ("b", "job=cook"),
        ("b", "job=vet"),
        ("c", "age<30"),
        ("c", "age>=30"),
    ]


@pytest.mark.parametrize(
    ("values", "scale", "expected"),
    [
        ("x,,x", "flag", []),
        ("yes,,no", "flag", [("b", "q")]),
        ("x,,?", "flag", [("c", "q")]),
        ("Apple,,Apple", "nominal", []),
    ],
)
def test_unticked_box_is_a_no_and_skipped_question_is_unknown(values, scale, expected):
    rows = "".join(
        f"{name},{value}\n" for name, value in zip("abc", values.split(","), strict=True)
    )
    assert list_unknown(read_records("id,q\n" + rows, {"q": scale}, missing="?")) == expected


def test_cross_table_blank_is_unknown_only_beside_written_zeros():
    loaded = read_text("id,ticks,answers\na,x,1\nb,,\nc,?,0\n", missing="?")
    assert list_unknown(loaded) == [("b", "answers"), ("c", "ticks")]


def test_isolated_zero_among_ticks_leaves_blanks_a_no():
    rows = "".join(f"p{i},{'x' if i % 2 else ''},x\n" for i in range(100))
    assert list_unknown(read_text("id,a,b\n" + rows + "last,0,x\n")) == []


def test_blank_in_sparse_counts_is_zero():
    assert list_unknown(read_text("id,p,q\na,1,5\nb,,5\nc,,5\nd,4,5\ne,,5\n", at_least=3)) == []


def test_blank_answer_costs_one_entry_however_many_values():
    rows = "".join(f"p{i},{f'v{i}' if i < 500 else ''}\n" for i in range(900))
    known = read_records("id,town\n" + rows, {"town": "nominal"}).context.known
    assert (known.group_cells.nnz, known.unknown_count) == (400, 400 * 500)


@pytest.mark.parametrize(
    ("text", "layout", "expected"),
    [
        ("id,tent\nc,x\na,?\n", "cross", [("a", "tent"), ("b", "tent")]),
        ("id,gear\nc,tent\n", "pairs", []),
    ],
)
def test_object_absent_from_also_is_unknown_unless_it_lists_pairs(text, layout, expected):
    Path("more.csv").write_text(text)
    also = [{"file": "more.csv", "layout": layout, "missing": "?"}]
    assert list_unknown(read_text("id,map\na,x\nb,x\nc,x\n", also=also)) == expected


def test_relation_among_all_has_no_unknown_pairs():
    Path("r.csv").write_text("id,p,q\na,1,\nb,0,0\n")
    keys = {"from": "a", "to": "b", "type": "object-object", "file": "r.csv"}
    assert read_relation(RelationSpec.parse(keys), Path()).context.known is None


def test_stored_scales_read_one_new_row_like_the_original_rows():
    columns = {"size": {"scale": "bins", "count": 2}, "day": {"scale": "bins", "count": 2}}
    columns["smoker"] = "flag"
    header = "id,size,day,smoker\n"
    fitted = read_records(header + "a,0.5,2024-01-02,yes\nb,1.125,2024-03-04,no\n", columns)
    new = read_records(header + "n,1.125,2024-01-05,\n", columns, stored=fitted.scales, decimal=".")
    assert new.context.attributes == fitted.context.attributes
    assert new.context.incidence.toarray().tolist() == [[False, True, True, False, False]]
    assert list_unknown(new) == [("n", "smoker")]


def test_strata_combine_columns_and_clusters_separate_blanks():
    text = "id,pet,city,sex,home\na,x,Oslo,f,1\nb,,oslo,f,1\nc,x,Oslo,m,\nd,x,Oslo,m,\n"
    context = read_text(text, adjust_for=["City", "sex"], cluster_by="home", ignore="home").context
    assert context.attributes == ("pet",)
    assert context.strata.tolist() == [0, 0, 1, 1]
    assert context.clusters[0] == context.clusters[1]
    assert len(set(context.clusters.tolist())) == 3


def test_strata_follow_the_bins_of_a_column():
    columns = {"age": {"scale": "bins", "cuts": [30]}}
    loaded = read_records("id,age\na,21\nb,45\nc,22\nd,50\n", columns, adjust_for="age")
    assert loaded.context.strata.tolist() == [0, 1, 0, 1]


def test_pair_list_gives_one_cluster_per_object():
    text = "user,right,team\nu,mail,A\nv,mail,B\nu,vpn,A\nw,vpn,A\n"
    assert read_text(text, layout="pairs", cluster_by="team").context.clusters.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"cluster_by": "right"}, "conflicting_values"),
        ({"cluster_by": "site"}, "single_cluster"),
        ({"adjust_for": "user"}, "too_many_strata"),
        ({"adjust_for": "sight"}, "unknown_column"),
    ],
)
def test_unusable_grouping_is_refused(keys, code):
    with pytest.raises(MrbfaError) as raised:
        read_text("user,right,site\nu,mail,A\nv,mail,A\nu,vpn,A\n", layout="pairs", **keys)
    assert raised.value.codes == [code]
