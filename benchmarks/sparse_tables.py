"""Tables 1–3 and Figure 1 of Wu, Schölkopf and Bakır (2006), and error against vectors.

    python benchmarks/sparse_tables.py --data DIR [--images DIR] [--only tables digits curve]

A cell is the test error in %, averaged over the splits, with the published figure in brackets.
"""

import functools
import itertools
from pathlib import Path

import numpy as np
from fastrvm import RVC
from measure import print_header, print_row
from sklearn.cluster import KMeans
from sklearn.svm import SVC
from sparse_data import (
    PUBLISHED,
    SMALL,
    argument_parser,
    budget,
    error,
    parameters,
    splits,
    verdict,
)

import kernlim as kl
from kernlim.workflows.render import plots

SLMC = kl.SparseLargeMarginClassifier
METHODS = {
    "RS": kl.ReducedSetClassifier,
    "RSVM": kl.ReducedSVM,
    "MRSVM": functools.partial(kl.ReducedSVM, modified=True),
    "SLMC random": functools.partial(SLMC, init="random"),
    "SLMC k-means": SLMC,
    "SLMC greedy": functools.partial(SLMC, init="greedy"),
    "SKFD": kl.SparseFisherDiscriminant,
}
HEADER = ["Method", *SMALL, "Mean of six", "usps"]


@functools.cache
def fits(folder, label, name):
    """A fitted model for each split."""
    if label.startswith("MRS,"):
        # MRS keeps the vectors of RS, so they need not be found again.
        pairs = zip(fits(folder, label[1:], name), splits(folder, name), strict=True)
        fixed = functools.partial(SLMC, max_iter=0, **parameters(name))
        return [fixed(init=rs.expansion_vectors_).fit(*split[:2]) for rs, split in pairs]

    def model(seed):
        settings = parameters(name)
        if label == "SVM":
            return SVC(**settings)
        if label == "RVM":
            # With the default limit of 10,000 steps, some splits of image take minutes.
            return RVC(gamma=float(settings["gamma"]), fit_intercept=True, max_iter=1000)
        method, percent = label.removesuffix("%").split(", ")
        return METHODS[method](budget(name, int(percent)), random_state=seed, **settings)

    return [model(seed).fit(X, y) for seed, (X, y, _, _) in enumerate(splits(folder, name))]


def errors(folder, label, names):
    return [
        np.mean(
            [
                error(model, *split[2:])
                for model, split in zip(
                    fits(folder, label, name), splits(folder, name), strict=True
                )
            ]
        )
        for name in names
    ]


def print_figures(label, measured):
    def cells(figures):
        six = [f"{figure:.1f}" for figure in figures[:6]]
        usps = [f"{figure:.1f}" for figure in figures[6:]]
        return [*six, f"{np.mean(figures[:6]):.2f}", *(usps or ["–"])]

    ours = cells(measured)
    if label in PUBLISHED:
        ours = [f"{a} ({b})" for a, b in zip(ours, cells(PUBLISHED[label]), strict=True)]
    print_row([label, *(cell.replace("– (–)", "–") for cell in ours)])


def print_table(folder, title, labels):
    print(f"\n### {title}")
    print_header(HEADER)
    for label in labels:
        # The paper has no KFD on USPS, and the RVM is too slow there.
        names = SMALL if label.startswith(("SKFD", "RVM")) else [*SMALL, "usps"]
        print_figures(label, errors(folder, label, names))


def tables(arguments):
    folder = arguments.data

    def both(*methods):
        return [f"{method}, {percent}%" for percent in (5, 10) for method in methods]

    first = both("RS", "MRS", "RSVM", "MRSVM", "SLMC random")
    print_table(folder, "Table 1: the methods", ["SVM", *first, "RVM"])
    shares = [
        100
        * sum(len(model.relevance_) for model in fits(folder, "RVM", name))
        / sum(len(model.support_) for model in fits(folder, "SVM", name))
        for name in SMALL
    ]
    print_figures("RVM's vectors, % of SVM's", shares)
    print_table(folder, "Table 2: the starts", both("SLMC random", "SLMC k-means", "SLMC greedy"))
    print_table(folder, "Table 3: Fisher's discriminant", ["SKFD, 10%"])
    published = [*PUBLISHED["KFD"]]
    print_row(["Full KFD", *(f"({f})" for f in published), f"({np.mean(published):.2f})", "–"])

    print("\n### Targets")
    print_header(["Measure", "Error, %", "Target", "Verdict"])
    goals = [
        ("Six sets", 5, SMALL, 17.0),
        ("Six sets", 10, SMALL, 16.4),
        ("USPS", 5, ["usps"], 4.8),
    ]
    for (title, percent, names, target), start in itertools.product(goals, ("random", "k-means")):
        found = np.mean(errors(folder, f"SLMC {start}, {percent}%", names))
        measure = f"{title} at {percent}%, {start} start"
        print_row([measure, f"{found:.2f}", f"≤ {target}", verdict(found <= target)])
    found, target = np.mean(errors(folder, "SKFD, 10%", SMALL)), np.mean(PUBLISHED["SKFD, 10%"])
    met = verdict(abs(found - target) <= 0.5)
    print_row(["Sparse KFD, six sets", f"{found:.2f}", f"{target:.2f} ± 0.5", met])


def save(figure, arguments, name):
    if arguments.images:
        arguments.images.mkdir(parents=True, exist_ok=True)
        (arguments.images / name).write_bytes(plots.render(figure, "png"))


def digits(arguments):
    X, y, X_test, y_test = splits(arguments.data, "usps")[0]
    train, test = np.isin(y, (3, 8)), np.isin(y_test, (3, 8))
    svc = SVC(**parameters("usps")).fit(X[train], y[train])
    model = SLMC(12, random_state=0, **parameters("usps")).fit(X[train], y[train])
    print("\n### USPS, 3 against 8")
    print_header(["Method", "Vectors", "Error, %"])
    for name, fit, vectors in (("SVM", svc, f"{len(svc.support_)} (116)"), ("SLMC", model, 12)):
        print_row([name, vectors, f"{error(fit, X_test[test], y_test[test]):.1f} (1.8)"])

    beta = model.expansion_coef_[0]
    with plots.drawing(6, 2.4) as figure:
        for axes, u in zip(figure.subplots(2, 6).flat, np.argsort(beta), strict=True):
            axes.imshow(model.expansion_vectors_[u].reshape(16, 16), cmap="gray_r", vmin=-1)
            axes.set_axis_off()
            axes.set_title(f"β = {beta[u]:+.1f}".replace("-", "−"), loc="center")
    save(figure, arguments, "sparse-digits.png")


def curve(arguments):
    """Medians of five seeds. Nyström's method is the same SVM on vectors that are never moved."""
    X, y, X_test, y_test = splits(arguments.data, "ijcnn1")[0]
    settings = parameters("ijcnn1")
    svc = SVC(**settings).fit(X, y)
    full = error(svc, X_test, y_test)

    def direct(count, seed, **options):
        return SLMC(count, random_state=seed, **settings, **options).fit(X, y)

    def on_centres(count, seed):
        centres = KMeans(count, n_init=1, random_state=seed).fit(X).cluster_centers_
        return direct(count, seed, init=centres, max_iter=0)

    def compressed(count, seed):
        return kl.ReducedSetClassifier.from_svc(svc, count, random_state=seed)

    def median_error(fit, count):
        return np.median([error(fit(count, seed), X_test, y_test) for seed in range(5)])

    few, many = [5, 10, 20, 50, 100, 200], [5, 10, 20, 50, 100, 200, 500, 1000]
    lines = {
        "direct method": (few, direct),
        "compressed SVC, without data": (few, compressed),
        "Nyström, k-means": (many, on_centres),
        "Nyström, random": (many, functools.partial(direct, init="random", max_iter=0)),
    }
    print(f"\n### ijcnn1: error in % by vectors. `SVC` has {full:.2f} with {len(svc.support_):,}")
    print_header(["Method", *many])
    with plots.drawing(6, 3.5) as figure:
        axes = figure.subplots()
        for (label, (counts, fit)), marker in zip(lines.items(), "oDs^", strict=True):
            found = [median_error(fit, count) for count in counts]
            print_row([label, *(f"{e:.2f}" for e in found), *"–" * (len(many) - len(counts))])
            axes.plot(counts, found, marker=marker, label=label)
        axes.axhline(full, color="black", linestyle=":", linewidth=1)
        axes.plot(len(svc.support_), full, "k*", markersize=10, label="SVC")
        axes.set(xscale="log", xlabel="vectors", ylabel="test error on ijcnn1, %", ylim=(0, None))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.legend(loc="upper right")
    save(figure, arguments, "sparse-error.png")


def main():
    parts = {"tables": tables, "digits": digits, "curve": curve}
    parser = argument_parser(__doc__, list(parts))
    parser.add_argument("--images", type=Path, metavar="DIR", help="where to draw the plots")
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments)


if __name__ == "__main__":
    main()
