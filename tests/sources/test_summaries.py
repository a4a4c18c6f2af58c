"""Rows and columns of statistics are skipped, and objects that resemble them are kept."""

import numpy as np
import pytest

from tests.sources.support import detect_file, expect_error, get_contents, load_file

HEADER = "site,oak,ash,elm,fir\n"
UPLAND = "North,12,0,3,0\nSouth,0,7,1,2\nEast,5,2,0,0\n"
LOWLAND = "West,0,0,9,4\nHill,3,1,0,6\nVale,8,0,2,0\n"
COUNTS = HEADER + UPLAND + LOWLAND
TOTAL = "Total,28,10,15,12\n"


def append_columns(*columns):
    rows = zip(COUNTS.splitlines(), *(column.split() for column in columns), strict=True)
    return "".join(",".join(row) + "\n" for row in rows)


def get_shape(text):
    """The numbers of objects and attributes, on which a run and a draft must agree."""
    table = detect_file(text).raw_table
    shape = load_file(text, at_least=1).context.shape
    assert shape == (len(table), len(table.columns) - 1)
    return shape


@pytest.mark.parametrize(
    "text",
    [
        COUNTS + TOTAL + "%,43.1%,15.4%,23.1%,18.5%\n",
        COUNTS + "Summe,28,10,15,12\nAnteil,0.43,0.15,0.23,0.18\n",
        COUNTS + "Mittelwert,4.67,1.67,2.5,2\n",
        COUNTS + TOTAL + "Min,0,0,0,0\nMax,12,7,9,6\n",
        COUNTS + TOTAL + "No. of sites,4,3,4,3\n",
        COUNTS + "Frequency,4,3,4,3\n",
        f"{HEADER}Country,28,10,15,12\nUp,17,9,4,2\n{UPLAND}Low,11,1,11,10\n{LOWLAND}",
        f"{HEADER}{UPLAND}Zwischensumme,17,9,4,2\n{LOWLAND}Zwischensumme,11,1,11,10\n",
        append_columns("Total 15 10 7 13 10 10", "Richness 2 3 2 2 3 2"),
        append_columns("Summe 15 10 7 13 10 10", "Anteil .231 .154 .108 .2 .154 .154"),
        append_columns("Average 3.75 2.5 1.75 3.25 2.5 2.5"),
        append_columns("Total 15 10 8 13 10 10"),
    ],
)
def test_summaries_are_skipped(text):
    assert get_shape(text) == (6, 4)
    assert get_contents(load_file(text, at_least=1)) == get_contents(load_file(COUNTS, at_least=1))


@pytest.mark.parametrize("label", ["Total", "All", "Mean", "Max", "Frequency"])
def test_object_or_attribute_named_like_a_summary_is_kept(label):
    assert get_shape(f"{COUNTS}{label},4,0,1,2\n") == (7, 4)
    assert get_shape(append_columns(f"{label} 1 0 4 2 0 3")) == (6, 5)


def test_random_grids_lose_nothing():
    rng = np.random.default_rng(0)
    for _ in range(40):
        row_count = int(rng.integers(4, 12))
        rows = rng.poisson(rng.uniform(0.5, 4), (row_count, 4)).tolist()
        text = HEADER + "".join(f"s{i},{','.join(map(str, row))}\n" for i, row in enumerate(rows))
        assert get_shape(text) == (row_count, 4)


@pytest.mark.parametrize(
    "note",
    [
        "注：数据来自调查",
        "1) provisional",
        "[1] Self-reported",
        "https://example.org/data",
        "n = 6",
        "-----",
        "End of report",
        "Last updated: 3 May 2024",
        "\nNotes\nCollected in May\nTwo sites were flooded.",
        "\nKey\n0,not seen",
    ],
)
def test_footnote_styles(note):
    assert get_shape(f"{COUNTS}{note}\n") == (6, 4)


def test_last_object_that_resembles_a_footnote_is_not_dropped():
    assert get_shape(f"{HEADER}1) Ann,1,0,0,2\n2) Bob,0,1,3,0\n3) Cy\n") == (3, 4)
    with expect_error("ambiguous_footnote", "Acme Holdings"):
        load_file(f"{COUNTS}Acme Holdings Co. Ltd.,,,,\n", at_least=1)


CHANCE_GRID = [[2, 0, 1], [0, 1, 1], [1, 1, 0], [3, 2, 2]]  # the last row sums the others


def format_grid(names, numbers, is_transposed):
    rows = [["id", "oak", "ash", "elm"]]
    rows += [[name, *row] for name, row in zip(names.split(), numbers, strict=True)]
    rows = zip(*rows, strict=True) if is_transposed else rows
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("is_transposed", [False, True])
class TestChanceTotal:
    @pytest.mark.parametrize("names", ["s1 s2 s3 s4", "A B C D", "2021 2022 2023 2024"])
    def test_member_of_a_series_is_kept(self, names, is_transposed):
        shape = get_shape(format_grid(names, CHANCE_GRID, is_transposed))
        assert shape == ((3, 4) if is_transposed else (4, 3))

    def test_unfamiliar_label_is_ambiguous(self, is_transposed):
        text = format_grid("Oslo Rome Bern Riga", CHANCE_GRID, is_transposed)
        with expect_error("ambiguous_total", "'Riga'"):
            load_file(text, at_least=1)
        assert get_shape(text.replace("Riga", "Total")) == (3, 3)
        moved = [CHANCE_GRID[index] for index in (0, 3, 1, 2)]
        assert sum(get_shape(format_grid("Oslo Riga Rome Bern", moved, is_transposed))) == 7

    def test_large_numbers_are_no_coincidence(self, is_transposed):
        numbers = 11 * np.array(CHANCE_GRID)
        assert get_shape(format_grid("Oslo Rome Bern Alle", numbers, is_transposed)) == (3, 3)


def test_numbered_total_of_large_numbers_is_skipped():
    assert get_shape(format_grid("1 2 3 4", 1001 * np.array(CHANCE_GRID), False)) == (3, 3)
