"""Selecting findings: the few effects that stay significant given each other."""
