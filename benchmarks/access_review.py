"""Role mining with the defaults of `method: approximate`, and its stability under `model`.

    python -m benchmarks.access_review

The first table is five synthetic companies of 1,200 users and 25 roles, with 3% of the grants
absent and 2% stray. The second changes 0.3% of the grants, half removed and half added at random,
and counts the roles that are then added, retired or changed.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import mrbfa
from benchmarks.noisy_tables import compute_f1, make_company
from benchmarks.tables import load_table
from mrbfa.results.review import REVIEW_ACTIONS

CHANGED_SHARE = 0.003


def change_grants(values):
    """Return the dense Boolean `values` with `CHANGED_SHARE` of its grants removed or added."""
    rng, changed = np.random.default_rng(1), values.copy()
    for cells in (np.flatnonzero(values), np.flatnonzero(~values)):
        changed.flat[rng.choice(cells, round(CHANGED_SHARE * values.sum() / 2), replace=False)] ^= (
            True
        )
    return changed


def mine_roles(values, directory, **keys):
    """Run on `values` as a file of pairs, whose names are indices, and write to `directory`."""
    users, permissions = values.nonzero()
    pl.DataFrame({"user": users, "permission": permissions}).write_csv(
        directory.with_suffix(".csv")
    )
    factorize = {"method": "approximate", **keys}
    table = {"file": directory.with_suffix(".csv"), "layout": "pairs", "factorize": factorize}
    return mrbfa.run({"version": 1, "outputs": ["json"], "tables": {"t": table}}, out=directory)


def list_roles(result):
    return {factor.id: frozenset(map(int, factor.intent)) for factor in result.tables["t"].factors}


def count_changed_roles(values, directory, **keys):
    """Return the number of roles of `values`, and how many differ after `change_grants`."""
    before = list_roles(mine_roles(values, directory / "before", **keys))
    after = list_roles(
        mine_roles(change_grants(values), directory / "after", model=directory / "before", **keys)
    )
    return len(before), sum(before.get(key) != after.get(key) for key in before | after)


def measure_company(seed, directory):
    company = make_company(seed)
    result, clean = (
        mine_roles(company.values, directory / "company"),
        company.extents @ company.intents,
    )
    context, review = result.analysis.tables["t"].context, result.analysis.role_models["t"].review
    listed = np.zeros((len(REVIEW_ACTIONS), *clean.shape), bool)
    users, permissions = np.array(context.objects, int), np.array(context.attributes, int)
    listed[review.actions, users[review.objects], permissions[review.attributes]] = True
    roles = list(list_roles(result).values())
    exact_count = sum(
        frozenset(np.flatnonzero(intent).tolist()) in roles for intent in company.intents
    )
    scores = map(compute_f1, (company.values > clean, clean > company.values), listed, strict=True)
    print(
        f"| {seed} | {len(roles)} | {exact_count} |",
        " | ".join(f"{score:.3f}" for score in scores),
        "|",
        flush=True,
    )


def main():
    with TemporaryDirectory() as name:
        print("| Seed | Roles | Planted roles found exactly | F1 of revoke | F1 of add |")
        print("| ---: |" + " ---: |" * 4)
        for seed in range(5):
            measure_company(seed, Path(name))
        print("\n| Table | Roles | Changed |\n| --- | ---: | ---: |")
        tables = {"synthetic company": make_company(0).values}
        tables |= {
            key: load_table(key).incidence.toarray()
            for key in ("americas_small", "apj", "firewall1")
        }
        for key, values in tables.items():
            print(
                "| {} | {} | {} |".format(key, *count_changed_roles(values, Path(name))), flush=True
            )


if __name__ == "__main__":
    main()
