# A working example. Change something, and run it again: mrbfa run demo.yaml
version: 1
title: Who eats where (synthetic data)
description: >
  This data is synthetic: a program made up 1,500 people, 300 restaurants and 200 dishes. It planted
  three kinds of people, three kinds of restaurant, and five links.

# Report the groups that go together more often than chance.
link: {approach: significant}

# Each table has one row per object. Its listed columns become yes/no attributes.
tables:
  people:
    file: people.csv
    layout: records
    columns:
      job: nominal
      has children: flag
      travel: nominal
      shares a flat: flag
      eats late: flag
      eats early: flag
      has a dog: flag
      books ahead: flag
      drinks wine: flag
    # Find groups whose members have most, but not all, of the group's attributes.
    factorize: {method: approximate}
    # Optional: your own name for each factor, with an attribute or two that identify it.
    names:
      Students: [job=student]
      Parents: [has children]
      Retired people: [job=retired]
  restaurants:
    file: restaurants.csv
    layout: records
    columns:
      price: nominal
      area: nominal
      takeaway: flag
      open late: flag
      counter service: flag
      playground: flag
      parking: flag
      kids' menu: flag
      terrace: flag
      wine list: flag
    factorize: {method: approximate}
    names:
      snack bars: [takeaway]
      family restaurants: [playground]
      harbour restaurants: [area=harbour]
  # With no `factorize`, factors are exact: every member has every attribute.
  dishes:
    file: dishes.csv
    layout: records
    columns: {kind: nominal, fried: flag}
    names:
      fish dishes: [kind=fish]
      fried dishes: [fried]

# Each relation has one row per pair. Its label is the verb in the report's sentences.
relations:
  visits:
    from: people
    to: restaurants
    type: object-object
    label: visit
    file: visits.csv
    layout: pairs
  menus:
    from: restaurants
    to: dishes
    type: object-object
    label: serve
    file: menus.csv
    layout: pairs
