"""Drafting a commented spec from data files and databases, for `mrbfa init`."""
