# Data: the Chinook sample database, by Luis Rocha (MIT licence). Its sales are fictitious.
# Get Chinook_Sqlite.sqlite from https://github.com/lerocha/chinook-database into a directory DIR. Then:
#   mrbfa run workflows/chinook.yaml --data DIR
version: 1
title: Who buys which music, and which playlists hold it
description: >
  59 customers, 3,503 tracks and the playlists of a sample music shop. Its customers and sales are
  fictitious, so expect no link between countries and music.
  Data from the Chinook database, by Luis Rocha (MIT licence).

link: {approach: significant}

tables:
  customers:
    database: &shop Chinook_Sqlite.sqlite
    table: Customer
    layout: records
    id: CustomerId
    display: LastName
    columns:
      Country: {scale: nominal, as: country}
    factorize: {min_objects: 3}
  tracks:
    database: *shop
    table: Track
    layout: records
    id: TrackId
    display: Name
    # A lookup swaps an id for a column of another table, so no SQL is needed.
    lookup:
      GenreId: {table: Genre, key: GenreId, take: Name}
      MediaTypeId: {table: MediaType, key: MediaTypeId, take: Name}
    columns:
      GenreId: {scale: nominal, as: genre}
      MediaTypeId: {scale: nominal, as: format}
    factorize: {min_objects: 20}
    names:
      Classical tracks: [genre=Classical]
      Latin tracks: [genre=Latin]
      Rock tracks: [genre=Rock]
      Videos: [format=Protected MPEG-4 video file]
  # With no source of its own, a table has one factor for each name in its relations.
  playlists:
    labels:
      attributes: {database: *shop, table: Playlist, key: PlaylistId, take: Name}

relations:
  buys:
    from: customers
    to: tracks
    type: object-object
    label: buy
    database: *shop
    table: InvoiceLine
    layout: pairs
    pair: [InvoiceId, TrackId]
    lookup:
      InvoiceId: {table: Invoice, key: InvoiceId, take: CustomerId}
  lists:
    from: tracks
    to: playlists
    type: object-attribute
    label: are in
    database: *shop
    table: PlaylistTrack
    layout: pairs
    pair: [TrackId, PlaylistId]
