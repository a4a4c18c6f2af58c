"""The local browser app: a thin layer over `mrbfa.api`, whose only state is the spec file."""
