"""An exact cover with as few factors as can be found, and a proven lower bound.

`method` runs the steps, one per module. docs/guide/minimal.md explains them.
"""
