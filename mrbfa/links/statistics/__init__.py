"""Null models, test statistics and support for pairs of factors."""
