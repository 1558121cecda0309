import pandas as pd
import pytest
from flint import fmpq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kernlim as kl
from kernlim.core.progress import listening

CLEAN = "a,b,y\n0.5,-1,2.785e+01\n1.25,2,0.1\n1234.5,3,7\n"
POINTS = ((fmpq(1, 2), -1), (fmpq(5, 4), 2), (fmpq(2469, 2), 3))
TARGETS = [fmpq(557, 20), fmpq(1, 10), 7]
FRAME = pd.DataFrame({"a": [0.5, 1.25, 1234.5], "b": [-1, 2, 3], "y": [27.85, 0.1, 7]})
LEVELS = FRAME.set_axis(pd.MultiIndex.from_arrays([list("ppq"), list("uvu")]), axis=1)
BODY = CLEAN.partition("\n")[2]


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
    "r write.table without quotes": "a b y\n1 0.5 -1 27.85\n2 1.25 2 0.1\n3 1234.5 3 7\n",
    "r with named rows": "a b y\nann 0.5 -1 27.85\nbo 1.25 2 0.1\ncy 1234.5 3 7\n",
    "pandas numbered beside a target": "0,1,y\n" + BODY,
    "pandas joined frames with an index": FRAME.set_axis([0, 1, 0], axis=1).to_csv(),
    "pandas levels of columns": LEVELS.to_csv(),
    "pandas levels without an index": LEVELS.to_csv(index=False),
    "pandas levels and a named index": LEVELS.rename_axis("run").to_csv(),
    "pandas levels of rows": FRAME.set_index([["u", "u", "v"], [1, 2, 1]]).to_csv(),
    "pandas print with a named index": FRAME.rename_axis("run").to_string(),
    "names with digits first": "2theta,1/T,y\n" + BODY,
    "names from readr": "...1,...2,...3\n" + BODY,
    "names that are years": "lon,lat,2020\n" + BODY,
    "names like missing values": "Na,K,y\n" + BODY,
    "name with a line break": '"a\n(m)",b,y\n' + BODY,
    "bare units": "a,b,y\nm,km/h,ft\n" + BODY,
    "comment with an open quote": '# 5" pipe,"new\n' + CLEAN + '# done,"\n',
    "comments without a space": "#run 7\n#####\n" + CLEAN + "#1,2,3\n#why?\n%end\n//1,2,3\n",
    "markdown": "| a | b | y |\n|---|--:|---|\n"
    + "".join(f"|{x}|\n" for x in BODY.replace(",", "|").split()),
    "long preamble": "# note\n" * 3000 + CLEAN,
    "told separator": "sep=;\n" + CLEAN.replace(",", ";"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_table_as_people_save_it_reads_like_the_clean_one(name, read):
    data = read(SPELLINGS[name])
    assert (data.points, data.targets) == (POINTS, TARGETS)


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
        ("x,y\n0,1\n#N/D,2\n", "line 3, column 1"),
        ('x,y\n0,1\n"#ÜBERLAUF!",2\n', "line 3, column 1"),
        ("x y\n0 1\n#ÜBERLAUF! 2\n", "line 3, column 1"),
        ("x;y\n0;1\n#YOK;#YOK\n", "line 3, column 1"),
        ("x,y\n0,1\n#N/D\n", "line 3 has 1 cell"),
        ("x,y\n0,1\n#2 well,2\n", "line 3, column 1"),
        ("#N/D,2\n0,1\n1,2\n", "line 1, column 1"),
        ("x,y\n0,1\n######,2\n", "line 3, column 1"),
        ("x,y\n-,1\n0,1\n", "line 2, column 1"),
        ("x,y\n,oops\n0,1\n", "line 2, column 1"),
        ("x,y\n(0.3),(1.5)\n0,1\n", "line 2, column 1"),
        ("x,y\nfailed,failed\n0,1\n", "line 2, column 1"),
        ("0.5,\nfoo,bar\n0,1\n1,2\n", "line 1, column 1"),
        ('x,y\n0,1\n1,"2\n3,4\n', "line 3, column 2 opens a quote"),
        ('x,"y\n0,1\n1,2"\n3,4\n', "line 1, column 2 opens a quote"),
        ("t,y\n01/2020,1\n02/2020,3\n", "line 2, column 1 .* date"),
        ("t,y\n11/2020,1\n12/2020,3\n", "date"),
        ("t,y\n2020/11,1\n2020/12,3\n", "date"),
        ("t;y\n10.2020;1\n01.2021;3\n", "line 3, column 1 .* date"),
        ("t,y\n12/31,1\n01/01,3\n", "date"),
        ("Obs,x,y\n1,0.5,1\n2,1.5,3\n", "column 1 .* row number"),
        ("x,sample_id,y\n0.5,17,1\n1.5,4,3\n", "column 2 .* row number"),
        ("x,y,patientID\n0.5,1,1\n1.5,3,2\n", "column 3 .* row number"),
        ('"X","a","y"\n1,0.5,1\n2,1.5,3\n', "column 1 .* row number"),
        ("Obs #,a,y\n1,0.5,1\n2,1.5,3\n", "column 1 .* row number"),
        ("Obs,a,y\n3,0.5,1\n17,1.5,3\n", "column 1 .* row number"),
        (LEVELS.rename_axis(["g", "k"], axis=1).to_csv(), "line 1, column 1 .* row numbers"),
        ("Made,by,Ann\n,x,y\n0,0.5,1\n1,1.5,3\n", "line 1, column 1 .* row numbers"),
        ("0.5,oops\nfoo,bar\n0,1\n1,2\n", "line 1, column 1"),
        ("...1,a,y\n1,0.5,1\n2,1.5,3\n", "column 1 .* row number"),
        ("Case,a,y\n2,0.5,1\n1,1.5,3\n", "column 1 .* row number"),
        ("0,1,0\n0.5,0.25,1\n1.5,0.75,0\n", "line 1 .* --no-header"),
        ("0,0\n0.5,0.25\n1.75,1.0\n", "line 1 .* --no-header"),
        ("2019,2020,2021\n0.5,0.25,1.5\n", "line 1 .* --no-header"),
        ("Measured values\n1 0.5 2\n2 0.7 3\n", "line 1 could be a title"),
        ("x,y,\n0,1,2\n1,2,3\n", "column 3 has no name"),
        ("a,b,c,d\n0,1\n1,2\n", "line 2 has 2 cells"),
        ("x,y\n0,1\n2\0\0\0,3\n", "not a text table"),
        ("t,y\n11/21,2\n12/21,3\n1/22,5\n", "column 1 .* date"),
        ("level_0,a,y\n0,0.5,1\n1,1.5,3\n", "column 1 .* row number"),
        ("sampleid,a,y\n4,0.5,1\n9,1.5,3\n", "column 1 .* row number"),
        ("Exported 2024-04-19\n1.5 yes\n2.5 no\n", "line 1, column 1"),
        ("1 0:30\n2 1:15\n3 2:45\n", "line 1, column 2 is '0:30'"),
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


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,label\n0.63,,yes\n0.5,1.5,yes\n1,2,no\n", "line 2, column 2 .* is empty"),
        ("0.63,,yes\n0.5,1.5,yes\n1,2,no\n", "line 1, column 2 is empty"),
        ("a,b,label\n,,yes\n0.5,1.5,yes\n1,2,no\n", "line 2, column 1 .* is empty"),
        ("a,b,label\n,,A\n0.5,1.5,A\n1,2,B\n", "line 2, column 1 .* is empty"),
        ("a,label\nbroken,yes\n0.5,yes\n1,no\n", "line 2, column 1"),
        ("broken,yes\n0.5,yes\n1,no\n", "line 1, column 1"),
        ("a,b,label\nNA,NA,yes\n0.5,1.5,yes\n1,2,no\n", "line 2, column 1"),
        ("a,label\n0.5,yes\n1,#N/A\n", "line 3, column 2 .* not a label"),
    ],
)
def test_a_damaged_row_with_a_label_is_no_header(content, message, read):
    with pytest.raises(kl.InputError, match=message):
        read(content, labels=True)


def test_numbered_columns_above_labels(read):
    assert read("0,1,label\n2,3,yes\n4,5,no\n", labels=True).names == ["0", "1"]
    assert read("x,y\n2,y\n4,n\n", labels=True).targets == ["y", "n"]
    assert read("0,1,y\n2,3,n\n4,5,n\n", labels=True).targets == ["y", "n", "n"]


@pytest.mark.parametrize("name", ["#2 well", '"#2 well"', "#2", "%RH", "//host", '"# 2"'])
@pytest.mark.parametrize("place", range(3))
def test_a_name_that_starts_with_a_mark_starts_a_row(name, place, read):
    names = ["ann", "bo"]
    names.insert(place, name)
    rows = "".join(f"{each},{i},{i * i}\n" for i, each in enumerate(names))
    data = read(f"name,x,y\n# a remark\n{rows}", columns=["x"])
    assert (data.targets, data.account.skipped_lines) == ([0, 1, 4], [2])


def test_a_marked_line_that_could_be_either_is_refused(read):
    with pytest.raises(kl.InputError, match=r"line 3, column 1 .* a row put aside"):
        read("name,x,y\nann,0,1\n# bo,1,2\n", columns=["x"])


def test_a_quoted_line_break_stays_in_its_cell(read):
    data = read('x,y,note\n0,1,"see\n5,6,also"\n\n2,3,\n', columns=["x"], target="y")
    assert (data.points, data.account.skipped_lines) == (((0,), (2,)), [4])


def test_stray_quotes_swallow_no_rows(read):
    with pytest.raises(kl.InputError, match="line 2, column 3 opens a quote"):
        read('x,y,note\n0,1,"5 in\n1,2,ok\n2,3,"6 in\n3,4,ok\n', columns=["x"], target="y")


@pytest.mark.parametrize("name", ["✓", "σ", "a−b", "é", "温度"])
def test_valid_utf8_is_utf8(name, read):
    data = read(f"{name},y\n−1,2\n")
    assert (data.names, data.points) == ([name], ((-1,),))


@pytest.mark.parametrize(
    "content",
    [
        "X,Y\n1,5\n2,7\n",
        "X,Y,Z\n1,0.5,5\n2,0.1,7\n",
        "n,y\n1,5\n2,7\n",
        "t,x,y\n1,0.5,5\n2,0.1,7\n",
        "refractive index,y\n1.33,5\n1.5,7\n",
        "x,y\n1/2048,5\n3/2048,7\n",
        "0,0\n1,0.5\n",
        "0,0\n0.25,0.68\n0.5,0.99\n",
    ],
)
def test_what_only_resembles_a_counter_a_date_or_a_header_is_read(content, read):
    assert read(content).account.rows == sum(line[0].isdigit() for line in content.splitlines())


def test_a_counter_is_used_when_asked_for(read):
    assert read("Obs,x,y\n1,5,0\n2,7,0\n", columns=["obs", "x"]).points == ((1, 5), (2, 7))


def test_the_account_names_the_columns_and_every_line_skipped(read):
    data = read(
        "Title\n\nb,a,y,note\nm,m,s,\n0,1,2,\n# x\n3,4,5,\n# end\n", columns=["a,b"], target="y"
    )
    assert data.account.header_lines == [3, 4]
    assert str(data.account) == (
        "table.csv: 2 rows; coordinates a, b; target y; not used: note; skipped lines 1-2, 6, 8"
    )


def test_the_row_names_of_r_are_not_thousands(read):
    assert read("h w\n1 170 65\n2 180 80\n").points == ((170,), (180,))


def test_reading_reports_how_far_it_is(read):
    stages = []
    with listening(stages.extend):
        read("# note\nx,y\n\n" + "0.5,1\n" * 30_000)
    done = [(each.done, each.total) for each in stages if each.name.startswith("Reading")]
    assert done == [(0, 30_000), (20_000, 30_000), (30_000, 30_000)]


def test_levels_of_columns_name_them_together(read):
    assert read(LEVELS.to_csv()).names == ["p u", "p v"]
    assert read("t,p,p\n,mean,max\n0,1,2\n1,3,4\n").names == ["t", "p mean"]


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("# measured by hand", None),
        ("Results of survey", None),
        ("# x y z\n# measured by hand", ["x", "y"]),
        ("x y z\nFirst field campaign", ["x", "y"]),
        ("# pendulum run two\nt h m", ["t", "h"]),
        ("Pendulum run two\nt h m", ["t", "h"]),
        ("East north height\nm m m", ["East", "north"]),
        ("x y z\npx px px", ["x", "y"]),
        ("bx by bz", ["bx", "by"]),
        ("from to grade", ["from", "to"]),
    ],
)
def test_a_phrase_with_a_word_for_each_column_is_no_header(top, names, read):
    data = read(f"{top}\n5 1 2\n3 4 7\n")
    assert (data.names, data.points, data.targets) == (names, ((5, 1), (3, 4)), [2, 7])


def test_a_matrix_as_r_prints_it(read):
    data = read("     [,1] [,2] [,3]\n[1,]    5    1    2\n[2,]    3    4    7\n")
    assert (data.points, data.targets) == (((5, 1), (3, 4)), [2, 7])
