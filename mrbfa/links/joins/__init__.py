"""Counting and ranking the relational factors of a join."""
