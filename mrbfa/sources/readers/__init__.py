"""Readers that turn files and database tables into a RawTable of text."""
