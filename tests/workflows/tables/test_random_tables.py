"""Random tables in every supported form are read as exactly themselves, or refused."""

import csv
import gzip
import io
import random
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
import openpyxl
import pytest

import kernlim as kl
from kernlim.core.exact import to_fraction

TABLES_A_FORM = 150
NAMES = [
    *["x", "y", "z", "u", "v", "t", "east", "north", "Höhe", "σ", "✓ok", "温度", "2theta", "1/T"],
    *["...2", "%RH", "#hits", "Na", "x_1", "E5", "a;b", "=A1", "east (m)", "a,b", 'the "best"'],
    *["line\nbreak", "p|q", "µ [mm]", "\x1b[2J", "T in K"],
]
ROW_NAMES = ["ann", "#2 well", "#7", "%x", "//srv", "A 1", "3rd", "see\n5,6,7", "Smith, J", "#N/A"]
REMARKS = ["# made by hand", "% run 3 of 12", "// 2024-04-19", '# a 5" pipe', "#", "#note", "####"]
TITLES = ["Survey", "Run 3 of 12", "Exported 2024-04-19", "Results of the second survey", "====="]
GAPS = ["", "NA", "#N/D", "#ÜBERLAUF!", "n/a", "?", "-", "oops", "<0.1"]


@dataclass
class Drawn:
    """`rows` hold decimals as text. A table with a gap has no right reading."""

    rows: list[list[str]]
    names: list[str] | None
    row_names: list[str] | None = None
    labels: bool = False
    has_gap: bool = False
    options: dict = field(default_factory=dict)

    @property
    def values(self):
        return [[cell if cell.isalpha() else Fraction(cell) for cell in row] for row in self.rows]


def draw_table(rng, plain=False):
    forms = ["{:.0f}", "{:.1f}", "{:.2f}", "{:.3f}", "{:.4e}", "{!r}", "{:g}"]
    columns = [(rng.choice(forms), 10.0 ** rng.randint(-1, 4)) for _ in range(rng.randint(2, 5))]
    rows = [
        [form.format(rng.gauss() * scale * (rng.random() > 0.1)) for form, scale in columns]
        for _ in range(rng.randint(1, 8))
    ]
    table = Drawn(rows, rng.sample(NAMES, len(columns)) if rng.random() < 0.7 else None)
    if not plain and rng.random() < 0.2:
        table.labels = True
        for row in rows:
            row[-1] = rng.choice(["yes", "no"])
    if not plain and rng.random() < 0.2:
        table.row_names = rng.sample(ROW_NAMES, len(rows))
        table.options["columns"] = [str(j + 2) for j in range(len(columns) - 1)]
    return table


def with_gap(rng, table, rows, gaps=GAPS):
    """Spoil one number in some of the tables."""
    if len(rows) > 1 and rng.random() < 0.2:
        table.has_gap = True
        rng.choice(rows)[rng.randrange(len(rows[0]) - table.labels)] = rng.choice(gaps)
    return rows


def records_of(rng, table, rows):
    """The header and the rows, after any names or index."""
    first = table.row_names
    if not first and table.names and rng.random() < 0.2:
        first = [str(i) for i in range(len(rows))]
    header = [table.names] if table.names else []
    if header and rng.random() < 0.2:
        header.append([rng.choice(["m", "[s]", "kg/m3", "-", "(°C)"]) for _ in table.names])
    if first:
        corner = "name" if table.row_names else ""
        header = [[corner if row is table.names else "", *row] for row in header]
        rows = [[name, *row] for name, row in zip(first, rows, strict=True)]
    return header + rows


def with_remarks(rng, lines, blank, wrap=str):
    mixed = [wrap(title) for title in rng.sample(TITLES, rng.choice([0, 0, 1, 2]))]
    for line in lines:
        if rng.random() < 0.15:
            mixed.append(rng.choice([blank, wrap(rng.choice(REMARKS))]))
        mixed.append(line)
    return mixed


def as_text(separator):
    def write(rng):
        table = draw_table(rng)
        mark = rng.choice(".,")
        rows = with_gap(rng, table, [[c.replace(".", mark) for c in row] for row in table.rows])
        if mark == ",":
            table.options["decimal"] = "comma"
        quoting, lines = rng.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL]), []
        for record in records_of(rng, table, rows):
            stream = io.StringIO()
            csv.writer(stream, delimiter=separator, quoting=quoting).writerow(record)
            lines.append(stream.getvalue().removesuffix("\r\n"))
        text = rng.choice(["\n", "\r\n", "\r"]).join(with_remarks(rng, lines, ""))
        encodings = ["utf-8", "utf-8-sig", "utf-16", *["cp1252"] * all(c < "Ā" for c in text)]
        return table, text.encode(rng.choice(encodings))

    return write


def as_workbook(rng):
    table, book, stream = draw_table(rng), openpyxl.Workbook(), io.BytesIO()
    table.names = table.names and [name.replace("\x1b", "").lstrip("=") for name in table.names]
    # The writer keeps 15 digits.
    table.rows = [[c if c.isalpha() else f"{float(c):.15g}" for c in row] for row in table.rows]
    rows = [[c if c.isalpha() or rng.random() < 0.1 else float(c) for c in r] for r in table.rows]
    records = records_of(rng, table, with_gap(rng, table, rows, [*GAPS, "#REF!", "=1+1"]))
    for record in with_remarks(rng, records, [], lambda text: [text.replace("=", "-")]):
        book.active.append(record)
    book.save(stream)
    return table, stream.getvalue()


def as_libsvm(rng):
    table = draw_table(rng, plain=True)
    lines = []
    rows = with_gap(rng, table, [[*row] for row in table.rows], GAPS[1:])
    for number, (*point, label) in enumerate(rows):
        pairs = [f"{j}:{c}" for j, c in enumerate(point, 1) if c != "0" or number == 0]
        lines += [" ".join([label, *pairs]), *rng.choice([[], [], [""], ["# 1 2:3"]])]
    table.names = None
    return table, "\n".join(lines).encode()


def as_gslib(rng):
    table = draw_table(rng, plain=True)
    table.names = rng.sample([name for name in NAMES if "\n" not in name], len(table.rows[0]))
    rows = with_gap(rng, table, [[*row] for row in table.rows], [*GAPS, "-999", "1e21"])
    lines = [rng.choice(TITLES), str(len(table.names)), *table.names, *map("  ".join, rows)]
    return table, "\n".join(lines).encode()


def as_array(rng):
    table, stream = draw_table(rng, plain=True), io.BytesIO()
    rows = with_gap(rng, table, [[*row] for row in table.rows], ["nan", "inf"])
    np.save(stream, np.array(rows, dtype=rng.choice(["<f8", ">f8"]), order=rng.choice("CF")))
    table.rows = [[str(Fraction(float(cell))) for cell in row] for row in table.rows]
    table.names = None
    return table, stream.getvalue()


FORMS = {
    **{repr(separator): as_text(separator) for separator in ",;\t| "},
    **{"workbook": as_workbook, "libsvm": as_libsvm, "gslib": as_gslib, "npy": as_array},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_is_read_as_itself_or_refused(form, read):
    outcomes = Counter()
    for seed in range(TABLES_A_FORM):
        rng = random.Random(f"{form} {seed}")
        table, content = FORMS[form](rng)
        packed = gzip.compress(content) if rng.random() < 0.1 else content
        try:
            data = read(packed, labels=table.labels, **table.options)
        except kl.InputError:
            outcomes["refused"] += not table.has_gap
            continue
        found = [
            [cell if isinstance(cell, str) else to_fraction(cell) for cell in (*point, target)]
            for point, target in zip(data.points, data.targets, strict=True)
        ]
        assert (found, table.has_gap) == (table.values, False), (seed, content)
        if data.names:
            assert table.names, (seed, content)
            # A header may start with a comment mark.
            assert data.names[1:] == table.names[1:-1], (seed, content)
            assert table.names[0].endswith(data.names[0]), (seed, content)
        outcomes["read"] += 1
    assert outcomes["read"] > 9 * outcomes["refused"]
