import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from flint import fmpq
from python_calamine import CalamineWorkbook

import kernlim as kl

ROWS = [["a", "b", "y"], [0.1, 1, 2], [3, 4, 5]]
POINTS = ((fmpq(1, 10), 1), (3, 4))


def workbook(rows, edit=lambda sheet: None, **cells):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for reference, value in cells.items():
        book.active[reference] = value
    edit(book.active)
    book.save(stream)
    return stream.getvalue()


def open_document(columns, last_row):
    def row(*numbers):
        cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
        return f"<table:table-row>{''.join(map(cell.format, numbers))}</table:table-row>"

    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {names}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{columns}{row(0.1, 1, 2)}{row(3, 4, 5)}{last_row}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return stream.getvalue()


def test_a_sheet_is_chosen_by_name_or_as_the_only_one_with_numbers(read):
    frame, stream = pd.DataFrame(ROWS[1:], columns=ROWS[0]), io.BytesIO()
    with pd.ExcelWriter(stream, engine="openpyxl") as writer:
        frame.to_excel(writer, sheet_name="Data", startrow=2, startcol=1)
        frame.T.to_excel(writer, sheet_name="Other")
    data = read(stream.getvalue(), sheet="data")
    assert (data.points, data.names, data.account.sheet) == (POINTS, ["a", "b"], "Data")
    with pytest.raises(kl.InputError, match="--sheet"):
        read(stream.getvalue())
    with_notes = workbook(ROWS, lambda sheet: sheet.parent.create_sheet("Notes", 0).append(["Hi"]))
    assert read(with_notes).points == POINTS


def test_levels_of_rows_and_columns_from_pandas(read):
    levels = pd.MultiIndex.from_arrays([list("ppq"), list("uvw")])
    frame, stream = pd.DataFrame(ROWS[1:], levels[:2], levels), io.BytesIO()
    frame.to_excel(stream)
    assert read(stream.getvalue()).points == POINTS


def test_numbers_stay_numbers_beside_text_with_decimal_commas(read):
    content = workbook([["x", "y"], ["0,5", 1.234], [2.5, "1.234"]])
    data = read(content, decimal="comma")
    assert data.points == ((fmpq(1, 2),), (fmpq(5, 2),))
    assert data.targets == [fmpq(1234, 1000), 1234]


def hide_column(letter):
    return lambda sheet: setattr(sheet.column_dimensions[letter], "hidden", True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook([*ROWS, ["#N/A", "#DIV/0!", "#N/A"]]), "cell A4 .* the error #N/A"),
        (workbook([ROWS[0], ["#N/A"] * 3, *ROWS[1:]]), "cell A2 .* the error #N/A"),
        (workbook([["#N/A"] * 3, *ROWS[1:]]), "cell A1 is the error #N/A"),
        (workbook([[*row, "#REF!"] for row in ROWS[1:]]), "cell D1 is the error #REF!"),
        (workbook([[*row, "#REF!"] for row in ROWS]), "cell D"),
        (workbook([[*row, "=A1+B1"] for row in ROWS[1:]]), "cell D1 is a formula"),
        (workbook([*ROWS, ["=A3"] * 3]), "cell A4 .* a formula"),
        (workbook([["=A3"] * 3] * 2), "cell A1 is a formula"),
        (workbook(ROWS, A3=datetime.date(2020, 1, 2)), "cell A3 .* the date"),
        (workbook(ROWS, A3=True), "cell A3"),
        (workbook(ROWS, C3=None), "cell C3 .* is empty"),
        (workbook(ROWS, F3="note"), "cell F3"),
        (workbook(ROWS, hide_column("C")), "column C.* hidden"),
        (workbook(ROWS, hide_column("A")), "column A.* hidden"),
        (
            workbook(ROWS, lambda s: setattr(s.row_dimensions[3], "hidden", True)),
            "line 3 is hidden",
        ),
        (workbook(ROWS, XFD1048576="far"), "XFD1048576"),
        (workbook([]), "no rows"),
        (workbook(ROWS)[:-200], "cannot be read as a workbook"),
    ],
    ids=lambda value: "sheet" if isinstance(value, bytes) else None,
)
def test_a_faulty_cell_is_named(content, message, read):
    with pytest.raises(kl.InputError, match=message):
        read(content)


def test_a_hidden_column_is_used_or_left_out_when_asked(read):
    content = workbook(ROWS, hide_column("C"))
    assert read(content, target="y").targets == [2, 5]
    assert read(content, columns=["a"], target="b").targets == [1, 4]


def test_a_far_space_does_not_stretch_the_sheet(read, monkeypatch):
    far_cells = []

    class Watched:
        @staticmethod
        def from_filelike(stream):
            sheet = openpyxl.load_workbook(stream).active
            far_cells.append(sheet["XFD5000"].value)
            stream.seek(0)
            return CalamineWorkbook.from_filelike(stream)

    monkeypatch.setattr("python_calamine.CalamineWorkbook", Watched)
    assert read(workbook(ROWS, XFD5000=" ")).points == POINTS
    assert far_cells[-1] is None


def test_open_document(read):
    assert read(open_document("", "")).points == POINTS
    columns = (
        '<table:table-column table:number-columns-repeated="2"/>'
        '<table:table-column table:visibility="collapse"/>'
    )
    with pytest.raises(kl.InputError, match=r"column C.* hidden"):
        read(open_document(columns, ""))
    formula = '<table:table-row><table:table-cell table:formula="of:=1"/></table:table-row>'
    with pytest.raises(kl.InputError, match="cell A3 is a formula"):
        read(open_document("", formula))


def test_an_archive_of_arrays_is_no_workbook(read):
    stream = io.BytesIO()
    np.savez(stream, X=np.ones((2, 2)))
    with pytest.raises(kl.InputError, match="npz"):
        read(stream.getvalue())
