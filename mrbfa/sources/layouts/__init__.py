"""One module per layout. Each converts a RawTable to a LoadedSource."""
