"""A synthetic table with noisy factors and unknown cells."""

import numpy as np


def write_noisy_table(path, seed=0, prefix="o", **keys):
    """Write 300 objects in three groups of four attributes, and return a spec for them.

    Attribute `a0` is also common outside its group.
    """
    random = np.random.default_rng(seed)
    rates = np.where(np.arange(300)[:, None] % 3 == np.arange(12) // 4, 0.9, 0.04)
    rates[:, 0] = np.where(rates[:, 0] > 0.5, 1, 0.3)
    cells = np.where(random.random(rates.shape) < rates, "1", "0")
    cells[random.random(rates.shape) < 0.05] = "?"
    lines = ["id," + ",".join(f"a{column}" for column in range(12))]
    lines += [f"{prefix}{index}," + ",".join(row) for index, row in enumerate(cells)]
    path.write_text("\n".join(lines))
    source = {"file": str(path), "layout": "cross", "missing": ["?"]}
    return {"version": 1, "tables": {"t": source | {"factorize": {"method": "approximate"}} | keys}}
