import numpy as np
import pandas as pd
import pytest
from flint import fmpq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kernlim as kl
from kernlim.workflows.tables import TableOptions, read_dataset, read_points_like

CLEAN = "a,b,y\n0.5,-1,2.785e+01\n1.25,2,0.1\n1234.5,3,7\n"
POINTS = ((fmpq(1, 2), -1), (fmpq(5, 4), 2), (fmpq(2469, 2), 3))
TARGETS = [fmpq(557, 20), fmpq(1, 10), 7]
FRAME = pd.DataFrame({"a": [0.5, 1.25, 1234.5], "b": [-1, 2, 3], "y": [27.85, 0.1, 7]})
BODY = CLEAN.partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, TableOptions(**options))

    return write_and_read


SPELLINGS = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": FRAME.to_string(index=False),
    "aligned with an index": FRAME.to_string(),
    "comma and space": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", "  ").replace(".", ","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "grouped": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted": FRAME.to_csv(index=False, quoting=1),
    "byte-order mark": BODY.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("a", "Höhe µm").replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": "Run 3 of 12\nExported,2024\n,,\n" + CLEAN,
    "title without a header": "Measurements,,\n" + BODY,
    "units": "a,b,y\n[m],[s],[V]\n" + BODY,
    "comments and blanks": "# made by hand\n\n" + CLEAN.replace("\n1.25", "\n\n# 1,2,3\n,,\n1.25"),
    "numpy": "# a b y\n" + BODY.replace(",", " "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "rows numbered under #": "#" + FRAME.to_csv(),
    "pandas index": FRAME.to_csv(),
    "pandas numbered columns": FRAME.set_axis(range(3), axis=1).to_csv(),
    "r write.csv": '"","a","b","y"\n"1",0.5,-1,27.85\n"2",1.25,2,0.1\n"3",1234.5,3,7\n',
    "r write.table": '"a" "b" "y"\n"1" 0.5 -1 27.85\n"2" 1.25 2 0.1\n"3" 1234.5 3 7\n',
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_table_as_people_save_it_reads_like_the_clean_one(name, read):
    data = read(SPELLINGS[name])
    assert (data.points, data.targets) == (POINTS, TARGETS)


def test_workbooks(tmp_path):
    path = tmp_path / "book.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        FRAME.to_excel(writer, sheet_name="Data", startrow=2, startcol=1)
        FRAME.T.to_excel(writer, sheet_name="Other")
    data = read_dataset(path, TableOptions(sheet="data"))
    assert (data.points, data.targets, data.names) == (POINTS, TARGETS, ["a", "b"])
    with pytest.raises(kl.InputError, match="--sheet"):
        read_dataset(path, TableOptions())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n0,1\n1,NaN\n", "line 3, column 2 .* not a finite number"),
        ("NA,NA\n0,1\n1,2\n", "line 1, column 1"),
        ("0.5,oops\n0,1\n1,2\n", "line 1, column 2"),
        ("0.5,\n0,1\n1,2\n", "line 1, column 2 is empty"),
        ("x,y\n0.5\n0,1\n1,2\n", "line 2 has 1 cell"),
        ("x,y\n0,1\n#N/A,2\n", "line 3, column 1"),
        ("x\ty\tz\n0\t\t1\n\t1\t2\n", "line 3, column 1 .* is empty"),
        ("x,y\n0,1\n1,2,3\n2,3\n", "line 3 has 3 cells"),
        ("x,y\n0,1,5\n1,2,5\n2,3,1\n", "line 1 could be a title"),
        ("x;y\n1,234;2\n5,678;3\n", "line 2, column 1 .* --decimal"),
        ("x;y\n0,5;2\n0.25;3\n", "line 3, column 1 .* one mark"),
        ("name,x,y\nann,0,1\nbo,1,2\n", "line 2, column 1 .* --columns"),
        ("id,x,y\n1,0,1\n2,1,2\n", "row number"),
        ("x,y,ID\n0,1,1\n1,2,2\n", "column 3 .* row number"),
        ("x,y\n0,1\n1,2\nTotal,3\n", "line 4, column 1"),
        (",x,y\n0,0,1\n1,1,2\nTotal,1,3\n", "line 4, column 1 .* totals"),
        ("1,1\n2,4\n3,9\n4,16\n5,25\n15,55\n", "line 6 .* totals"),
        ("0,1\n0.5,0.25\n1.0,1.0\n", "--no-header"),
        ("Run\n0,1,2\n0.5,0.25,1\n1.5,0.75,0\n", "line 2 .* --no-header"),
        ("x,y\n0,5,1,25\n1,5,2,75\n", "line 1 could be a title"),
        ("x y\n0,5 1 234,5\n1,5 2 234,5\n", "line 1 could be a title"),
        ("0,5\t1 234,5\n1,5\t2 234,5\n", "line 1, column 2"),
        (",Unnamed: 0,x,y\n0,0,0.5,2\n1,1,1.5,3\n", "column 2 .* row number"),
        ("x,z,y\n0.5,missing,missing\n1,2,3\n2,3,4\n", "line 2, column 2"),
        ("x,y\n<0.1,<0.2\n1,2\n", "line 2, column 1"),
        ("x,y\n0.5 1\n1,2\n2,3\n", "line 2 has 1 cell"),
        ("x,y\n", "no rows"),
        ("", "no rows"),
        ("1\n2\n", "one column"),
        ("x,y\n0,1e99999\n", "limit"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(content, message, read):
    with pytest.raises(kl.InputError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous(read):
    assert read("1,234;2\n", decimal="point").points == ((1234,),)
    assert read("1,234;2\n", decimal="comma").points == ((fmpq(617, 500),),)
    assert len(read("0,1\n0.5,0.25\n", header=False).points) == 2
    assert len(read("Run\n0,1\n0.5,2\n1,3\n", header=True).points) == 2
    assert read("0,5\t1\u00a0234,5\n").targets == [fmpq(2469, 2)]
    data = read("name,Y,x\nann,5,1\n", target="y", columns=["3"])
    assert (data.points, data.targets) == (((1,),), [5])


def test_test_points_are_matched_by_name(read, tmp_path):
    (tmp_path / "at.csv").write_text("y,B,A\n9,2,1\n")
    assert read_points_like(tmp_path / "at.csv", read(CLEAN), TableOptions()) == ((1, 2),)


def test_too_many_rows_are_refused(read):
    with pytest.raises(kl.LimitError, match="2,000,000"):
        read("0,1\n" * 2_100_000)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('012.,;\t \n\n"#e-xy', max_size=30) | st.binary(max_size=20))
def test_malformed_tables_raise_only_our_errors(read, content):
    try:
        data = read(content)
    except kl.InputError:
        return
    assert len(data.points) == len(data.targets) > 0


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**6), st.sampled_from(",;\t "), st.sampled_from(["%.3e", "%.5f", "%r"]))
def test_random_tables_keep_every_row(read, seed, separator, form):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=rng.integers(2, 5, 2)) * 10.0 ** rng.integers(-2, 3)
    cells = [[form % value for value in row] for row in values.tolist()]
    data = read("\n".join(map(separator.join, cells)))
    assert [
        [*map(float, point), float(y)] for point, y in zip(data.points, data.targets, strict=True)
    ] == [[float(cell) for cell in row] for row in cells]
