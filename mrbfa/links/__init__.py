"""Linking factors along relations, the evidence for each link, and joins of links."""
