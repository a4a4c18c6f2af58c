# The relation chooses the films' factors. To compare, add: --set tables.films.factorize=
version: 1
title: Who watches what (synthetic data)
description: >
  This data is synthetic. It was planted that students watch films that are both comedy and romance.
  On its own, the table of films has no such factor.

tables:
  viewers:
    file: viewers.csv
    layout: records
    columns: {job: nominal}
  films:
    file: films.csv
    layout: records
    columns:
      genres: {scale: list, separator: "|"}
    factorize: {method: guided, by: watches}

relations:
  watches:
    from: viewers
    to: films
    type: object-object
    label: watch
    file: watched.csv
    layout: pairs
    link: {approach: significant}
