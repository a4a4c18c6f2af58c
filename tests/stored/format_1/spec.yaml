# A spec of version 1 with synthetic data, and beside it its results.json of format 1.
version: 1
title: A stored sample
link: {approach: alpha, alpha: 0.5, merge: true}
tables:
  people:
    rows: {p1: [boots, tent], p2: [boots, tent], p3: [bike], p4: [bike, tent]}
    names: {Hikers: [boots, tent]}
  places:
    rows: {hill: [wild, high], lake: [wild, wet], town: [busy]}
    factorize: {method: minimal}
  seasons:
    file: seasons.csv
    grades: [none, some, much]
relations:
  visit: &visit
    from: people
    to: places
    type: object-object
    rows: {p1: [hill, lake], p2: [hill, lake], p3: [town], p4: [town, lake]}
  induce: {<<: *visit, link: {approach: induced}}
  suit:
    from: places
    to: seasons
    type: object-object
    rows: {hill: [summer], lake: [summer, spring], town: [winter]}
    link: {approach: wide}
