"""Factorization guided by a relation."""
