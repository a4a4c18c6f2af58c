"""Finding one table's factors: one algorithm per file, over shared bitset kernels."""
