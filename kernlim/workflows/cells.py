"""A file as rows of text cells, with the line that each came from."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

from kernlim.core.bounds import MAX_ROWS
from kernlim.core.errors import InputError, LimitError, shorten, suggest
from kernlim.workflows.files import explained

MAX_FILE_BYTES = 500_000_000

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "latin_1"]
# Loose on purpose: this only tells the rows of numbers from the text around them.
NUMERIC = re.compile(r"[-+−]?[.,]?[0-9][0-9.,'\u00a0\u202f/]*(?:[eEdD][-+−]?[0-9]+)?")
# A spreadsheet's error values, such as #N/A and #DIV/0!, are cells and not comments.
_COMMENT = re.compile(r"\s*\"?(?:#(?!N/A|NV\b|[A-Z/0]+[!?]|##+\s*[,;\t0-9])|%|//)")
_JOINED = re.compile(r"[0-9][\t;| ]+[-+.0-9]|[0-9],$")
# Between tabs, 1 234,5 is one number.
_GROUPED_BY_SPACE = re.compile(r"(?<![^\t])[-+−]?[1-9][0-9]{0,2}[ \u00a0\u202f][0-9]{3}\b")
_SAMPLE_LINES = 200
_SPARE_LINES = 1000


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: bool = False
    # Starts with a quote or a space, as the header above an index does in R and pandas.
    set_off: bool = False


def read_rows(path: Path, sheet: str | None = None) -> list[Row]:
    """The rows that are not blank."""
    with explained("read", path), path.open("rb") as stream:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise LimitError(f"{path} is past the limit of {MAX_FILE_BYTES // 10**6} MB.")
        data = stream.read()
    workbook = path.suffix.lower() in _WORKBOOKS
    rows = _sheet_rows(path, data, sheet) if workbook else _text_rows(path, data)
    return [row for row in rows if any(row.cells)]


def check_length(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise LimitError(f"{path} has more rows than the limit of {MAX_ROWS:,}.")


def _text_rows(path: Path, data: bytes) -> list[Row]:
    import charset_normalizer

    check_length(path, max(data.count(b"\n"), data.count(b"\r")) - _SPARE_LINES)
    decoded = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best()
    text = str(decoded or "")
    if "\0" in text or data.startswith(b"PK\3\4"):
        raise InputError(f"{path} is not a text table. A workbook's name must end in .xlsx.")
    lines = io.StringIO(text.rstrip("\x1a"), newline=None).readlines()
    comments = {i for i, line in enumerate(lines) if _COMMENT.match(line)}
    sample = [line for i, line in enumerate(lines[:_SPARE_LINES]) if i not in comments]
    separator = max("\t;,| ", key=lambda each: _fit(sample[-_SAMPLE_LINES:], each))
    rows = []
    for i, line in enumerate(lines):
        cells = _split(line.lstrip().lstrip("#%/") if i in comments else line, separator)
        rows.append(Row(i + 1, cells, i in comments, line[0] in '" '))
    return rows


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        cells = line.split(None if separator == " " else separator)
    else:
        line = line.replace("\t", " ").strip() if separator == " " else line.rstrip("\n")
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    return [cell.strip() for cell in cells]


def _fit(lines: list[str], separator: str) -> int:
    """How many cells look like numbers under this separator, less those that split one badly."""
    score = 0
    for line in lines:
        if separator == " " and "\t" in line and _GROUPED_BY_SPACE.search(line):
            continue
        cells = _split(line, separator)
        numbers = sum(1 for cell in cells if NUMERIC.fullmatch(cell))
        if numbers and len(cells) > 1:
            score += 2 * numbers - sum(1 for cell in cells if _JOINED.search(cell))
    return score


def _sheet_rows(path: Path, data: bytes, name: str | None) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False)
            for title in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}.") from None
    filled = [title for title, sheet in sheets.items() if sheet.height]
    if name is None and len(filled) > 1:
        raise InputError(f"{path} has the sheets {', '.join(filled)}; choose one with --sheet.")
    chosen = [title for title in filled if name is None or title.lower() == name.lower()]
    if name is not None and not chosen:
        raise InputError(f"{path} has no sheet {shorten(name)} with data. {suggest(name, filled)}")
    if not chosen:
        return []
    sheet = sheets[chosen[0]]
    check_length(path, sheet.height - _SPARE_LINES)
    rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    return [Row(i, row, bool(_COMMENT.match(row[0]))) for i, row in enumerate(rows, 1)]


def _cell_text(value: object) -> str:
    """A workbook holds floats. The shortest decimal of each is what was typed into the cell."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
