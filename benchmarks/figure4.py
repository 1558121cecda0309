"""Recompute the 13 curves of Lippert and Rifkin's Figure 4, from the 150 points of their Figure 3.

    python benchmarks/figure4.py --data DIR

DIR holds lippert_figure3_points.csv (x, y) and lippert_figure4_curves.csv (k, sigma, x, f), both
read from the paper's vector drawings. The exit status is 1 if a curve is missed.
"""

import argparse
from pathlib import Path

import numpy as np
from measure import CLOCK, print_header, print_machine, print_row, seconds

from kernlim.proofs_check.oracles import sample

TARGET = 0.005


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    folder = parser.parse_args().data
    try:
        points, curves = (
            np.loadtxt(folder / f"lippert_{name}.csv", delimiter=",", skiprows=1, ndmin=2)
            for name in ("figure3_points", "figure4_curves")
        )
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print_machine()
    print_header(["k", "σ", "points", "exp(−r²), K + λI", "target", "met", "the text's convention"])
    start, gaps = CLOCK(), []
    for k, decades in sample.FIGURE_4.items():
        for decade in decades:
            at, shown = curves[(curves[:, 0] == k) & (curves[:, 1] == 10**decade), 2:].T
            if not len(at):
                parser.error(f"The data has no curve for k = {k} and σ = 1e{decade}.")
            drawn, written = (
                np.abs(sample.curve(*points.T, k, 10**decade, at, model) - shown).max()
                for model in (sample.AS_DRAWN, sample.AS_WRITTEN)
            )
            gaps.append(drawn)
            met = "yes" if drawn <= TARGET else "no"
            print_row([k, f"1e{decade}", len(at), f"{drawn:.4f}", TARGET, met, f"{written:.3f}"])
    print(
        f"\n{sum(gap <= TARGET for gap in gaps)} of {len(gaps)} curves are within {TARGET}; the "
        f"greatest gap is {max(gaps):.4f}. Both conventions took {seconds(CLOCK() - start)}."
    )
    return int(max(gaps) > TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
