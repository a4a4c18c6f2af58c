"""Write the synthetic data of the demo and the small examples: `python workflows/synthetic.py`.

Nothing here describes a real person or place. Each function says what it plants.
"""

import csv
from pathlib import Path

import numpy as np

WORKFLOWS_DIRECTORY = Path(__file__).parent
TYPICAL_SHARE = 0.85


def write_csv(path, header, rows):
    """Write `header` and `rows` to `path`."""
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, lineterminator="\n").writerows([header, *rows])


def make_ids(prefix, count):
    """Return `count` zero-padded ids that start with `prefix`."""
    return np.array([f"{prefix}{i + 1:0{len(str(count))}}" for i in range(count)])


def write_records(path, columns):
    """Write `columns`, a dict of heading to values, to `path`."""
    write_csv(path, list(columns), zip(*columns.values(), strict=True))


def write_pairs(path, header, rows, columns, related):
    """Write the `rows` and `columns` names of each True cell of `related` to `path`."""
    write_csv(path, header, ((rows[i], columns[j]) for i, j in np.argwhere(related)))


def format_yes_no(flags):
    """Return "yes" or "no" for each element of `flags`."""
    return np.where(flags, "yes", "no")


def sample_relation(rng, density, shape, planted):
    """Return a random Boolean matrix of `shape` and `density`, with uneven margins.

    Each (rows, columns, lift) in `planted` multiplies the probability of its block by lift.
    """
    weights = np.outer(rng.lognormal(0, 0.5, shape[0]), rng.lognormal(0, 0.5, shape[1]))
    for rows, columns, lift in planted:
        weights[np.ix_(rows, columns)] *= lift
    return rng.random(shape) < weights * density / weights.mean()


def sample_groups(rng, count, shares, background, groups):
    """Return the columns of `count` objects, and a membership mask for each planted group.

    Args:
        rng: The random generator.
        count: The number of objects.
        shares: The share of the objects in each group. The rest are in none.
        background: For each heading, a dict of value to probability, or the probability of yes.
        groups: For each group, its typical value under some headings. A member has each of them
            with probability TYPICAL_SHARE, and otherwise a background value.
    """
    membership = rng.choice(len(groups) + 1, count, p=[*shares, 1 - sum(shares)])
    columns = {}
    for heading, distribution in background.items():
        if not isinstance(distribution, dict):
            distribution = {"yes": distribution, "no": 1 - distribution}
        values = rng.choice(list(distribution), count, p=list(distribution.values()))
        for index, group in enumerate(groups):
            if heading in group:
                is_typical = (membership == index) & (rng.random(count) < TYPICAL_SHARE)
                values = np.where(is_typical, group[heading], values)
        columns[heading] = values
    return columns, [membership == index for index in range(len(groups))]


def generate_people(rng, count):
    """Return the columns of `count` people, and masks of students, parents and retired people."""
    background = {
        "job": {
            "student": 0.04,
            "employed": 0.36,
            "self-employed": 0.28,
            "at home": 0.28,
            "retired": 0.04,
        },
        "has children": 0.1,
        "travel": {"car": 0.25, "bike": 0.25, "bus": 0.25, "foot": 0.25},
        "shares a flat": 0.1,
        **dict.fromkeys(
            ("eats late", "eats early", "has a dog", "books ahead", "drinks wine"), 0.12
        ),
    }
    groups = [
        {"job": "student", "travel": "bike", "shares a flat": "yes", "eats late": "yes"},
        {"has children": "yes", "travel": "car", "job": "employed", "has a dog": "yes"},
        {"job": "retired", "eats early": "yes", "books ahead": "yes", "drinks wine": "yes"},
    ]
    return sample_groups(rng, count, [0.22, 0.24, 0.2], background, groups)


def generate_restaurants(rng, count):
    """Return the columns of `count` restaurants, and masks of snack, family and harbour ones."""
    flags = ("takeaway", "open late", "counter service", "playground", "parking", "kids' menu")
    background = {
        "price": {"cheap": 0.25, "medium": 0.45, "high": 0.3},
        "area": {"centre": 0.35, "old town": 0.35, "suburb": 0.2, "harbour": 0.1},
        **dict.fromkeys((*flags, "terrace", "wine list"), 0.1),
    }
    groups = [
        {"price": "cheap", **dict.fromkeys(flags[:3], "yes")},
        {"area": "suburb", **dict.fromkeys(flags[3:], "yes")},
        {"area": "harbour", "price": "high", "terrace": "yes", "wine list": "yes"},
    ]
    return sample_groups(rng, count, [0.26, 0.2, 0.2], background, groups)


def generate_demo(directory, rng):
    """Plant three links from people to restaurants, and two from restaurants to dishes."""
    people, restaurants, dishes = make_ids("P", 1500), make_ids("R", 300), make_ids("D", 200)
    columns, (students, parents, retired) = generate_people(rng, 1500)
    write_records(directory / "people.csv", {"person": people, **columns})
    columns, (snack_bars, family, harbour) = generate_restaurants(rng, 300)
    write_records(directory / "restaurants.csv", {"restaurant": restaurants, **columns})
    kind = rng.choice(["fish", "meat", "vegetarian", "dessert"], 200)
    fried = rng.random(200) < 0.25
    write_records(
        directory / "dishes.csv", {"dish": dishes, "kind": kind, "fried": format_yes_no(fried)}
    )
    planted = [(students, snack_bars, 3.5), (parents, family, 2.5), (retired, harbour, 2)]
    visits = sample_relation(rng, 0.03, (1500, 300), planted)
    write_pairs(directory / "visits.csv", ["person", "restaurant"], people, restaurants, visits)
    planted = [(harbour, kind == "fish", 3), (snack_bars, fried, 2.5)]
    menus = sample_relation(rng, 0.07, (300, 200), planted)
    write_pairs(directory / "menus.csv", ["restaurant", "dish"], restaurants, dishes, menus)


def generate_access_audit(directory, rng):
    """Give each department a role, and give the finance role to U137 of sales too."""
    roles = {
        "finance": ["ledger.read", "ledger.post", "payments.approve"],
        "sales": ["crm.read", "crm.edit", "quotes.send"],
        "engineering": ["code.push", "builds.run", "logs.read"],
        "personnel": ["staff.read", "staff.edit", "salaries.read"],
        "support": ["tickets.read", "tickets.answer", "refunds.request"],
    }
    accounts = make_ids("U", 240)
    department = rng.choice(list(roles), 240)
    department[136] = "sales"
    office = rng.choice(["north", "south"], 240)
    write_records(
        directory / "staff.csv", {"account": accounts, "department": department, "office": office}
    )
    grants = [
        (account, permission)
        for account, role in zip(accounts, department, strict=True)
        for permission in roles[role] + ["vpn"] * (rng.random() < 0.3)
    ]
    grants += [("U137", permission) for permission in roles["finance"]]
    write_csv(directory / "permissions.csv", ["account", "permission"], sorted(grants))


def generate_graded(directory, rng):
    """Plant three tastes, and high ratings of camping trips by those who enjoy the outdoors."""
    grade_names = np.array(["never", "rarely", "sometimes", "often", "always"])
    pastimes = [
        "hiking",
        "climbing",
        "canoeing",
        "museums",
        "concerts",
        "theatre",
        "cooking",
        "wine",
    ]
    tastes = np.array(
        [[4, 3, 3, 0, 0, 0, 0, 0], [0, 0, 0, 4, 3, 4, 0, 1], [0, 0, 0, 0, 1, 0, 4, 3]]
    )
    people, trips = make_ids("P", 150), make_ids("T", 45)
    strength = rng.choice([0, 2, 3, 4], (150, 3), p=[0.55, 0.1, 0.15, 0.2])
    answers = np.maximum(strength[:, :, None] + tastes - 4, 0).max(axis=1)
    write_csv(
        directory / "answers.csv",
        ["person", *pastimes],
        np.column_stack([people, grade_names[answers]]),
    )
    kind = rng.choice(["camping", "city", "beach"], 45)
    write_records(directory / "trips.csv", {"trip": trips, "kind": kind})
    bonus = np.outer(strength[:, 0], kind == "camping") * 0.5
    stars = np.clip(np.rint(rng.normal(2.6, 0.9, (150, 45)) + bonus), 1, 5).astype(int)
    rated = np.argwhere(rng.random((150, 45)) < 0.25)
    rows = ((people[i], trips[j], stars[i, j]) for i, j in rated)
    write_csv(directory / "ratings.csv", ["person", "trip", "stars"], rows)


def generate_guided(directory, rng):
    """Plant a link from students to romantic comedies, which GreConD finds no factor for."""
    genres = np.array(["action", "comedy", "crime", "drama", "horror", "romance"])
    viewers, films = make_ids("V", 500), make_ids("F", 600)
    job = rng.choice(["student", "employed", "retired"], 500)
    write_records(directory / "viewers.csv", {"viewer": viewers, "job": job})
    has_genre = rng.random((600, 6)) < 0.3
    genre_lists = ["|".join(genres[row]) for row in has_genre]
    write_records(directory / "films.csv", {"film": films, "genres": genre_lists})
    watched = sample_relation(
        rng, 0.03, (500, 600), [(job == "student", has_genre[:, 1] & has_genre[:, 5], 4)]
    )
    write_pairs(directory / "watched.csv", ["viewer", "film"], viewers, films, watched)


def generate_access_review(directory, rng):
    """Plant nine roles with 2% of their grants absent, 30 stray grants, and one forbidden pair.

    In January U007, a finance clerk, can also approve payments. In February that is corrected,
    U012 moves to support, U301 joins, U020 gains the forbidden pair and five stray grants appear.
    """
    everyone = ["mail", "calendar", "intranet", "wifi", "timesheet"]
    systems = {
        "finance": "ledger",
        "sales": "crm",
        "engineering": "code",
        "support": "tickets",
        "personnel": "staff",
    }
    actions = ["read", "edit", "search", "export", "report", "archive"]
    roles = {(None, None): everyone}
    for department, system in systems.items():
        roles[department, None] = [f"{system}.{action}" for action in actions]
    roles[None, "manager"] = ["leave.approve", "reviews.write", "budget.read", "hiring.request"]
    roles["finance", "clerk"] = ["payments.create", "invoices.scan", "vendors.edit", "bank.read"]
    roles["finance", "manager"] = ["payments.approve", "audit.read", "tax.file", "books.close"]
    permissions = np.array([name for names in roles.values() for name in names])
    accounts, departments = make_ids("U", 301), rng.choice(list(systems), 301)
    titles = rng.choice(["clerk", "specialist", "manager"], 301, p=[0.4, 0.35, 0.25])
    departments[[6, 19, 11]], titles[[6, 19, 11]] = ["finance", "finance", "sales"], "clerk"

    def compute_entitlements():
        is_entitled = [
            ((departments == department) | (department is None))
            & ((titles == title) | (title is None))
            for (department, title), names in roles.items()
            for _ in names
        ]
        return np.column_stack(is_entitled)

    def add_excess_grants(grants, count):
        cells = np.flatnonzero(~grants & ~np.char.startswith(permissions, "payments"))
        grants.flat[rng.choice(cells, count, replace=False)] = True

    def write_month(month, grants, count):
        header = ["account", "permission"]
        write_pairs(directory / f"{month}.csv", header, accounts, permissions, grants[:count])
        columns = {"account": accounts, "department": departments, "title": titles}
        write_records(
            directory / f"{month}_staff.csv",
            {key: values[:count] for key, values in columns.items()},
        )

    grants = compute_entitlements() & (rng.random((301, len(permissions))) > 0.02)
    add_excess_grants(grants, 30)
    grants[[6, 19], permissions == "payments.create"] = True
    grants[6, permissions == "payments.approve"] = True
    write_month("january", grants, 300)
    departments[11] = "support"
    grants[[11, 300]] = compute_entitlements()[[11, 300]]
    grants[[6, 19], permissions == "payments.approve"] = [False, True]
    add_excess_grants(grants, 5)
    write_month("february", grants, 301)


def generate_segments(directory, rng):
    """Plant three segments of cyclists. The 12 new respondents take them in turn."""
    typical_answers = {
        "purpose": ["commuting", "sport", "family trips"],
        "bike": ["city", "road", "cargo"],
        "buys_from": ["local shop", "online", "second hand"],
        "storage": ["hallway", "living room", "garage"],
        "season": ["all year", "spring to autumn", "summer"],
    }

    def sample_answers(prefix, segments):
        count = len(segments)
        distances = np.array([45, 130, 15])[segments] * rng.lognormal(0, 0.3, count)
        columns = {"respondent": make_ids(prefix, count), "weekly_km": distances.astype(int)}
        for question, answers in typical_answers.items():
            choices = np.where(
                rng.random(count) < TYPICAL_SHARE, segments, rng.integers(3, size=count)
            )
            columns[question] = np.where(rng.random(count) < 0.03, "", np.array(answers)[choices])
        return columns

    write_records(directory / "respondents.csv", sample_answers("R", rng.integers(3, size=400)))
    new_columns = sample_answers("N", np.arange(12) % 3)
    new_columns["bike"][0] = "BMX"
    write_records(directory / "new_respondents.csv", dict(reversed(new_columns.items())))


if __name__ == "__main__":
    generate_demo(WORKFLOWS_DIRECTORY.parent / "mrbfa" / "example", np.random.default_rng(0))
    for generate in (
        generate_access_audit,
        generate_access_review,
        generate_graded,
        generate_guided,
        generate_segments,
    ):
        generate(
            WORKFLOWS_DIRECTORY / generate.__name__.removeprefix("generate_"),
            np.random.default_rng(0),
        )
