"""Files that other tools wrote give the shapes and ones that their collection lists."""

import pytest

from tests.sources.support import load_table

pytestmark = pytest.mark.slow

RCFT = "fca4j_softwaresRCFT.rcft"
FILES = [
    ("fcatools_livingbeings_en.cxt", {}, 8, 9, 34),
    ("fcatools_music_en.cxt", {}, 31, 11, 197),
    ("fcatools_seasoningplanner_de.cxt", {}, 56, 37, 413),
    ("concepts_bob-ross.cxt", {}, 403, 67, 3221),
    ("concepts_vowels.csv", {}, 12, 8, 48),
    ("conexpclj_zoo.ctx", {}, 101, 43, 1717),
    ("conexpclj_digits.csv", {"layout": "pairs", "header": ["digit", "bar"]}, 10, 7, 47),
    ("conexpng_eu_countries_burmeister.cxt", {}, 3, 7, 11),
    ("conexpng_eu_countries_burmeister.csv", {}, 3, 7, 11),
    ("rubyfca_test_data_02.cxt", {}, 6, 6, 13),
    ("rubyfca_test_data_.csv", {}, 6, 6, 13),
    ("fcapy_animal_movement.csv", {}, 16, 4, 24),
    ("fcaR_airlines.csv", {}, 5, 9, 22),
    ("lagraph_karate.mtx", {}, 34, 34, 156),
    ("lagraph_lp_afiro_structure.mtx", {}, 27, 51, 102),
    ("lagraph_matrix_bool.mtx", {}, 7, 7, 7),
    ("trnecka_mushroom.mat", {}, 8124, 119, 186852),
    (RCFT, {"sheet": "os"}, 3, 26, 40),
    (RCFT, {"sheet": "licenses"}, 7, 6, 33),
    (RCFT, {"sheet": "softwares"}, 18, 32, 82),
    (RCFT, {"sheet": "software2license"}, 18, 7, 18),
    (RCFT, {"sheet": "software2os"}, 18, 3, 52),
]


@pytest.mark.parametrize(("name", "keys", "height", "width", "ones"), FILES)
def test_shape_and_ones(public_data, name, keys, height, width, ones):
    context = load_table(file=public_data / "formats" / name, **keys).context
    assert (context.shape, context.ones) == ((height, width), ones)


def test_all_public_files_are_listed(public_data):
    assert {path.name for path in (public_data / "formats").iterdir()} == {f[0] for f in FILES}


def test_fimi_file_with_empty_rows(public_data):
    context = load_table(file=public_data / "matrices/dna.dat.gz").context
    assert (len(context.objects), context.ones) == (4590, 26527)
