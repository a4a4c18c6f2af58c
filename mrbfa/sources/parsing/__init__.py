"""Parsers for the Boolean values, grades, numbers and dates in cells."""
