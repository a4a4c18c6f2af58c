# Answers and ratings kept as grades, with no threshold to choose.
version: 1
title: Pastimes and holidays (synthetic data)
description: >
  This data is synthetic. Three tastes lie behind 150 people's answers, and it was planted that
  those who enjoy the outdoors rate camping trips highly.

tables:
  people:
    file: answers.csv
    grades: [never, rarely, sometimes, often, always]
    factorize: {logic: lukasiewicz}
  trips:
    file: trips.csv
    layout: records
    columns: {kind: nominal}

relations:
  enjoys:
    from: people
    to: trips
    type: object-object
    label: enjoy
    file: ratings.csv
    layout: pairs
    value: stars
    grades: [1, 2, 3, 4, 5]
    among: listed  # a trip that someone did not rate is unknown, not disliked
    link: {approach: significant}
