"""A compiled reader for large delimited text, which gives exactly the result of `csv.reader`."""
