# Data: Choler (2005), as the data set `aravo` of the R package ade4 (GPL 2 or later).
# To get it, run in R:
#   data(aravo, package = "ade4")
#   for (name in c("env", "traits", "spe")) write.csv(aravo[[name]], paste0(name, ".csv"))
#   species <- data.frame(spe.names = aravo$spe.names, row.names = names(aravo$spe))
#   write.csv(species, "species_names.csv")
# Then, with those files in the directory DIR:
#   mrbfa run workflows/aravo.yaml --data DIR
version: 1
title: Which alpine plants grow where
description: >
  75 sites in the French Alps and the 82 plant species recorded there. Snow is the day of the year
  on which the snow melts, N_mass is leaf nitrogen, and SLA is leaf area for its mass.
  Data by Choler (2005), from the R package ade4.

link: {approach: significant}

tables:
  sites:
    file: env.csv
    layout: records
    columns:
      Aspect: &thirds {scale: bins, count: 3}
      Slope: *thirds
      Form: *thirds
      PhysD: *thirds
      ZoogD: nominal
      Snow: *thirds
    names:
      Late-melting sites: [Snow>=180]
      Undisturbed late-melting sites: [ZoogD=no, Snow>=180]
      Early-melting sites: [Snow<160]
      Concave sites: [Form>=4]
  plants:
    file: traits.csv
    layout: records
    columns:
      Height: *thirds
      Spread: *thirds
      Angle: *thirds
      Area: *thirds
      Thick: *thirds
      SLA: *thirds
      N_mass: *thirds
      Seed: *thirds
    labels:
      objects: {file: species_names.csv, key: "", take: spe.names}
    names:
      plants with nitrogen-rich leaves: [N_mass>=294.4]
      plants with light, nitrogen-rich leaves: [SLA>=16, N_mass>=294.4]
      plants with light leaves: [SLA>=16]

relations:
  hosts:
    from: sites
    to: plants
    type: object-object
    label: host
    file: spe.csv
    at_least: 1  # any abundance counts as present
