# Data: "Restaurant & consumer data", by Rafael Ponce Medellín, Juan Gabriel González Serna and
# Blanca Vargas-Govea, in the UCI Machine Learning Repository (CC BY 4.0).
# Get it from https://archive.ics.uci.edu/ and unpack it into a directory DIR. Then:
#   mrbfa run workflows/restaurant_survey.yaml --data DIR
version: 1
title: Who would enjoy which restaurant in Mexico
description: >
  138 people and 130 restaurants, joined through the cuisines that people like and restaurants cook,
  as in example 2 of Krmelova and Trnecka (2013). A link says that at least half of what a group
  commonly likes or cooks is that cuisine. It describes this sample, and its q says whether chance
  could explain it. Data by Ponce Medellín, González Serna and Vargas-Govea (CC BY 4.0).

# Real groups seldom all agree, so `share` lets half of a group's members speak for it.
link: {approach: alpha, alpha: 0.5, share: 0.5}
factorize: {min_objects: 10}

tables:
  people:
    file: userprofile.csv
    layout: records
    missing: ["?"]
    columns:
      smoker: flag
      drink_level: {scale: nominal, as: drinking}
      dress_preference: {scale: nominal, as: dress}
      ambience: {scale: nominal, as: company}
      transport: nominal
      marital_status: {scale: nominal, as: status}
      activity: nominal
      budget: nominal
    names:
      Single students: [status=single, activity=student]
      Professionals on a medium budget: [activity=professional, budget=medium]
  cuisines: {}
  restaurants:
    file: geoplaces2.csv
    layout: records
    display: name
    missing: ["?"]
    columns:
      price: nominal
      alcohol:
        scale: nominal
        recode: {No_Alcohol_Served: none, Wine-Beer: wine and beer, Full_Bar: full bar}
      smoking_area: {scale: nominal, as: smoking area}
      dress_code: {scale: nominal, as: dress code}
      Rambience: {scale: nominal, as: ambience}
      area: nominal
      franchise: flag
    names:
      Open-air restaurants: [area=open]

relations:
  likes:
    from: people
    to: cuisines
    type: object-attribute
    label: like
    file: usercuisine.csv
    layout: pairs
  cooks:
    from: restaurants
    to: cuisines
    type: object-object
    label: cook
    file: chefmozcuisine.csv
    layout: pairs
    unknown: skip  # this file also names restaurants that geoplaces2.csv does not describe

joins:
  dining: [likes, cooks]
