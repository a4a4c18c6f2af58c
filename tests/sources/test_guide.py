"""The examples in docs/guide/sources.md give what the page says."""

import re

import pytest
import yaml

import mrbfa
from tests.sources.support import load_file, write_file
from tests.support import ROOT

PAGE = (ROOT / "docs/guide/sources.md").read_text()


def test_scale_table_examples():
    data = "id,town,smoker,likes,age,price\nAnn,Oslo,y,tea;jam,17,low\nBob,Rome,n,tea,35,high\n"
    rows = re.findall(r"^\| `(.*)` \| (.*) \|$", PAGE.split("## Scales")[1].split("##")[0], re.M)
    assert len(rows) == 6
    for column, attributes in rows:
        loaded = load_file(data, layout="records", columns=yaml.safe_load(column)).context
        assert list(loaded.attributes) == re.findall("`(.*?)`", attributes)


@pytest.mark.slow
def test_example_spec():
    sales = ["1,p1,paid,2024-05-01", "2,p2,open,2024-05-01", "2,p3,paid,2023-05-01"]
    write_file("sales.csv", "\n".join(["invoice,product,status,day", *sales]))
    write_file("invoices.csv", "number,customer\n1,Ann\n2,Bob\n")
    write_file("customers.csv", "name,town\nAnn,Oslo\nBob,Oslo\n")
    write_file("products.csv", "code,name\np1,Tea\n")
    result = mrbfa.run(write_file("s.yaml", re.findall(r"```yaml\n(.*?)```", PAGE, re.S)[0]))
    [factor] = result.tables["customers"].factors
    assert (list(factor.extent), list(factor.intent)) == (["Ann"], ["p1", "town=Oslo"])
