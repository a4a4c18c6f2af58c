"""`mrbfa init` on a synthetic workbook of 75,000 rows, against the same data as CSV."""

import csv
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
from xlsxwriter import Workbook

from benchmarks.common import measure_command

ROW_COUNT = 75_000
REPEATS = 3


def generate_rows():
    """Return the header and rows of a synthetic purchase log."""
    rng = np.random.default_rng(0)
    columns = {
        "household_id": rng.integers(1, 2500, ROW_COUNT).tolist(),
        "basket_id": (np.arange(ROW_COUNT) // 3 + 10**9).tolist(),
        "product": [f"product {number}" for number in rng.zipf(1.3, ROW_COUNT) % 300],
        "store": rng.choice(["north", "south", "east", "west"], ROW_COUNT).tolist(),
        "quantity": rng.geometric(0.7, ROW_COUNT).tolist(),
        "price": rng.lognormal(1, 0.7, ROW_COUNT).round(2).tolist(),
    }
    return [list(columns), *zip(*columns.values(), strict=True)]


def main():
    rows, run_numbers = generate_rows(), count()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        with (directory / "purchases.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows(rows)
        with Workbook(directory / "purchases.xlsx") as workbook:
            worksheet = workbook.add_worksheet()
            for index, row in enumerate(rows):
                worksheet.write_row(index, 0, row)

        def measure_init(file_name):
            spec_path = directory / f"{next(run_numbers)}.yaml"
            return measure_command("init", directory / file_name, "--out", spec_path)

        measure_init("purchases.csv")  # compiles the kernels
        (csv_seconds, _), (workbook_seconds, peak) = (
            min(measure_init(file_name) for _ in range(REPEATS))
            for file_name in ("purchases.csv", "purchases.xlsx")
        )
    print("| Rows | CSV, s | Workbook, s | Workbook / CSV | Peak GB |\n" + "| --- " * 5 + "|")
    ratio = workbook_seconds / csv_seconds
    cells = f"{csv_seconds:.1f} | {workbook_seconds:.1f} | {ratio:.1f} | {peak / 1e9:.2f}"
    print(f"| {ROW_COUNT:,} | {cells} |")


if __name__ == "__main__":
    main()
