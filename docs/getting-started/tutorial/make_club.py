"""Write club.xlsx, the tutorial's synthetic workbook, beside this script."""

import random
from datetime import datetime
from pathlib import Path

from xlsxwriter import Workbook

CLASSES = ["Yoga", "Climbing", "Swimming", "Dance", "Family gym", "Tennis", "Chess", "Running"]


def generate_sheets():
    """Return rows by sheet name. Planted: students climb, parents use the gym, over-60s swim."""
    rng = random.Random(0)
    members = [["Member", "Age", "Occupation", "Has children", "Notes"]]
    bookings = [["Member", "Class"]]
    for number in range(1, 241):
        job = rng.choices(["student", "employed", "retired"], [1, 2, 1])[0]
        age = rng.randint(*{"student": (18, 32), "employed": (22, 66), "retired": (58, 84)}[job])
        is_parent = job == "employed" and rng.random() < 0.5
        note = f"Locker {number}" if rng.random() < 0.1 else None
        age_cell = "?" if rng.random() < 0.02 else age
        members.append([f"M{number:03}", age_cell, job, "yes" if is_parent else "no", note])
        prefers = {"Climbing": job == "student", "Family gym": is_parent, "Swimming": age >= 60}
        for name in CLASSES:
            if rng.random() < (0.75 if prefers.get(name) else 0.2):
                bookings.append([f"M{number:03}", name])
    return {"Members": members, "Bookings": bookings}


if __name__ == "__main__":
    with Workbook(Path(__file__).with_name("club.xlsx")) as workbook:
        workbook.set_properties({"title": "Synthetic data", "created": datetime(2000, 1, 1)})
        for title, rows in generate_sheets().items():
            sheet = workbook.add_worksheet(title)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
            sheet.autofit()
