# docs/guide/segments.md: find segments once, then place new respondents in them.
version: 1
title: Cyclists (synthetic data)

tables:
  cyclists:
    file: respondents.csv
    layout: records
    columns:
      weekly_km: {scale: bins, count: 3}
      purpose: nominal
      bike: nominal
      buys_from: nominal
      storage: nominal
      season: nominal
    names:
      Commuters: [purpose=commuting]
      Racers: [purpose=sport]
      Families: [purpose=family trips]
    factorize:
      method: approximate
      max_factors_per_object: 1  # disjoint segments
