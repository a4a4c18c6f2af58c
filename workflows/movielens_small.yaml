# Data: MovieLens "ml-latest-small", by GroupLens at the University of Minnesota. F. M. Harper and
# J. A. Konstan (2015), The MovieLens Datasets: History and Context, doi:10.1145/2827872.
# It is for research, and not for commercial use; its README.txt has the terms.
# Get it from https://grouplens.org/datasets/movielens/ and unpack it into a directory DIR. Then:
#   mrbfa run workflows/movielens_small.yaml --data DIR
version: 1
title: Which film fans like which genres
description: >
  610 MovieLens users, grouped by the films that they rated 4 or more, and 9,742 films, grouped by
  genre. Data by GroupLens (Harper and Konstan 2015).

link: {approach: significant}

tables:
  users:
    file: ratings.csv
    layout: pairs
    pair: [userId, movieId]
    value: rating
    at_least: 4
    labels:
      attributes: {file: movies.csv, key: movieId, take: title}
    # No two people like just the same films, so a taste is a group with exceptions.
    factorize: {method: approximate}
    # A film or two that only one group has is enough to name it.
    names:
      Harry Potter fans: [Harry Potter and the Goblet of Fire (2005)]
      Marvel fans: [Guardians of the Galaxy (2014), "X-Men: First Class (2011)"]
      fans of classics: [Taxi Driver (1976), Vertigo (1958)]
      Disney fans: [Aladdin (1992), "Lion King, The (1994)"]
      fans of 1980s adventures: [Indiana Jones and the Last Crusade (1989), "Terminator, The (1984)"]
  films:
    file: movies.csv
    layout: records
    display: title
    missing: [(no genres listed)]
    columns:
      genres: {scale: list, separator: "|", as: genre}
    names:
      dramas: [genre=Drama]
      comedies: [genre=Comedy]
      thrillers: [genre=Thriller]
      action films: [genre=Action]
      romances: [genre=Romance]
      adventure films: [genre=Adventure]
      crime films: [genre=Crime]
      science fiction: [genre=Sci-Fi]
      horror films: [genre=Horror]
      fantasy films: [genre=Fantasy]
      children's films: [genre=Children]
      animated films: [genre=Animation]
      mysteries: [genre=Mystery]
      documentaries: [genre=Documentary]
      war films: [genre=War]
      musicals: [genre=Musical]
      westerns: [genre=Western]
      IMAX films: [genre=IMAX]
      film noir: [genre=Film-Noir]

relations:
  likes:
    from: users
    to: films
    type: object-object
    label: like
    file: ratings.csv
    layout: pairs
    pair: [userId, movieId]
    value: rating
    at_least: 4
    # `all` counts a film that someone did not rate as not liked. A link then says that a group's
    # favourites lean to a genre, which includes choosing to watch it. `listed` counts only rated
    # films, and asks whether the group rates that genre higher than others who watched it.
    among: all
