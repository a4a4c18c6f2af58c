"""One module per file format. `readers.registry` lists them."""
