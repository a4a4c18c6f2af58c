"""The entry point of `python -m mrbfa`."""

from mrbfa.cli import main

main()
