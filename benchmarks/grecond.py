"""GreConD's seconds from a Context to a Factorization, beside a peer's.

    python -m benchmarks.grecond [--peer COMMAND] [--timeout SECONDS] [--threads N] [TABLE ...]

The peer is run as `COMMAND TABLE EXTENTS INTENTS`. It reads TABLE, writes its n × k EXTENTS and
k × m INTENTS, all three as Matrix Market coordinate patterns, and prints the seconds of its fit
alone as its last word. Every cover is checked, the peer's too.
"""

import argparse
import shlex
import subprocess
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from scipy.io import mmread, mmwrite
from scipy.sparse import csr_array

from benchmarks.common import measure_seconds
from benchmarks.tables import SYNTHETIC, list_public_tables, load_table
from mrbfa.factors.grecond.method import factorize_grecond
from mrbfa.factors.settings import FactorizeSettings

# Below this, a peer's seconds say more about fixed costs than about its algorithm.
MIN_PEER_SECONDS = 0.1


def check_cover(name, context, extents, intents):
    product = csr_array(extents, dtype=bool) @ csr_array(intents, dtype=bool)
    if (product != context.incidence).nnz:
        raise SystemExit(f"{name}: the factors do not multiply back to the table")


def run_peer(name, context, command, timeout):
    """The peer's number of factors and its seconds, or why there are none."""
    with TemporaryDirectory() as directory:
        paths = [Path(directory, f"{part}.mtx") for part in ("table", "extents", "intents")]
        mmwrite(paths[0], context.incidence.astype("uint8"), field="pattern", symmetry="general")
        try:
            process = subprocess.run(
                [*shlex.split(command), *paths], stdout=subprocess.PIPE, timeout=timeout, check=True
            )
        except subprocess.TimeoutExpired:
            return f"not done in {timeout:g} s"
        except subprocess.CalledProcessError:
            return "failed"
        extents, intents = (mmread(path, spmatrix=False) for path in paths[1:])
    check_cover(name, context, extents, intents)
    return intents.shape[0], float(process.stdout.split()[-1])


def measure_table(name, options):
    """Print one row, and return its ratio if the peer took long enough to count."""
    context = SYNTHETIC[name]() if name in SYNTHETIC else load_table(name)
    seconds, factorization = measure_seconds(
        lambda: factorize_grecond(context, FactorizeSettings(), threads=options.threads), repeats=5
    )
    check_cover(name, context, factorization.extents, factorization.intents)
    cells = [
        name,
        "{:,} × {:,}".format(*context.shape),
        f"{len(factorization):,}",
        f"{seconds:.3g}",
    ]
    result = run_peer(name, context, options.peer, options.timeout) if options.peer else ""
    ratio = None
    if isinstance(result, str):
        cells += ["", result, ""]
    else:
        speedup = result[1] / seconds
        cells += [f"{result[0]:,}", f"{result[1]:.3g}", f"{speedup:,.{0 if speedup >= 10 else 1}f}"]
        ratio = speedup if result[1] >= MIN_PEER_SECONDS else None
    print("|", " | ".join(cells), "|", flush=True)
    return ratio


def print_summary(kind, ratios):
    if ratios:
        worst = min(ratios, key=ratios.get)
        print(
            f"\n{len(ratios)} {kind} tables where the peer finished and took {MIN_PEER_SECONDS} s"
            f" or more: geometric mean {geometric_mean(ratios.values()):,.0f},"
            f" lowest {ratios[worst]:,.0f} ({worst})."
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", default=[*list_public_tables(), *SYNTHETIC])
    parser.add_argument("--peer", metavar="COMMAND")
    parser.add_argument("--timeout", type=float, default=60, help="for one run of the peer")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    print("| Table | Shape | Factors | Seconds | Peer's factors | Peer's seconds | Ratio |")
    print("| --- |" + " ---: |" * 6)
    ratios = {name: measure_table(name, options) for name in options.tables}
    counted = {name: ratio for name, ratio in ratios.items() if ratio}
    print_summary(
        "public", {name: ratio for name, ratio in counted.items() if name not in SYNTHETIC}
    )
    print_summary(
        "synthetic", {name: ratio for name, ratio in counted.items() if name in SYNTHETIC}
    )


if __name__ == "__main__":
    main()
