"""What a workbook's XML says and calamine does not: what is hidden, or was never computed.

The binary formats .xls and .xlsb have no XML, so nothing is learned of them here.
"""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from functools import cache
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from kernlim.core.caching import cached_property
from kernlim.core.errors import InputError, LimitError, shorten
from kernlim.workflows.tables.source import check_bytes
from kernlim.workflows.tables.table import column_letters

# calamine lays out the whole rectangle around a sheet's cells, at 32 bytes a place.
_MOST_EMPTY_PLACES = 2_000_000
_PLACES_A_CELL = 10
_MOST_COLUMNS, _MOST_LINES = 2**14, 2**20
_REFERENCE = re.compile(r"([A-Z]{1,3})([0-9]{1,8})")
# Parsing is slow. It finds nothing in a sheet with nothing hidden, no formula and no far cell.
_SIGNS = [
    re.compile(rb"hidden|<f[ >/]|:f[ >/]"),
    re.compile(rb"r=.(?:[A-Z]{2}|[A-Z]?[0-9]{6})"),
]


@dataclass
class Markup:
    """Lines count from 1 and columns from 0. `uncomputed` has the columns of each line."""

    hidden_columns: set[int] = field(default_factory=set)
    hidden_lines: set[int] = field(default_factory=set)
    uncomputed: dict[int, list[int]] = field(default_factory=dict)
    cells: int = 0
    last_line: int = 0
    last_column: int = 0

    @property
    def is_vast(self) -> bool:
        """Whether a few far cells make the sheet's rectangle too large to lay out."""
        places = self.last_line * (self.last_column + 1)
        return places > _MOST_EMPTY_PLACES + _PLACES_A_CELL * self.cells


class Archive:
    def __init__(self, file: str, data: bytes) -> None:
        self._file = file
        self._zip = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        members = self._zip.infolist() if self._zip else []
        check_bytes(file, sum(member.file_size for member in members))
        self._names = {member.filename.lower(): member.filename for member in members}
        if self._zip and not any(n.startswith("xl/") or n == "content.xml" for n in self._names):
            raise InputError(
                f"{file} is a zip archive, and no workbook. Unpack it; from an .npz file, save one "
                "array with np.save."
            )

    def _read(self, name: str) -> bytes:
        stored = self._names.get(name.lower())
        return self._zip.read(stored) if self._zip and stored else b"<absent/>"

    def _root(self, name: str) -> Element:
        return ElementTree.fromstring(self._read(name))

    @cached_property
    def _sheet_paths(self) -> dict[str, str]:
        targets = {
            link.get("Id"): posixpath.join("/xl", link.get("Target", ""))
            for link in self._root("xl/_rels/workbook.xml.rels")
        }
        return {
            sheet.get("name", ""): posixpath.normpath(targets.get(_attribute(sheet, "id"), ""))[1:]
            for sheet in self._root("xl/workbook.xml").iterfind(".//{*}sheet")
        }

    def markup(self, title: str) -> Markup:
        if title in self._sheet_paths:
            sheet = self._read(self._sheet_paths[title])
            is_plain = not any(sign.search(sheet) for sign in _SIGNS)
            return Markup() if is_plain else _excel_markup(sheet)
        for table in self._open_document_tables:
            if _attribute(table, "name") == title:
                return _open_document_markup(table)
        return Markup()

    @cached_property
    def _open_document_tables(self) -> list[Element]:
        return self._root("content.xml").findall(".//{*}spreadsheet/{*}table")

    def without_blanks(self, title: str) -> bytes:
        """The workbook without this sheet's cells of white space, if that brings it within size."""
        path = self._sheet_paths[title]
        strings = ["".join(item.itertext()) for item in self._root("xl/sharedStrings.xml")]
        blanks = {str(number) for number, text in enumerate(strings) if not text.strip()}
        root = self._root(path)
        for row in root.iterfind(".//{*}row"):
            for cell in row:
                text = "".join(cell.itertext()).strip()
                if not text or (cell.get("t") == "s" and text in blanks):
                    del cell[:]
                    cell.attrib.pop("t", None)
        sheet = ElementTree.tostring(root)
        if (markup := _excel_markup(sheet)).is_vast:
            raise LimitError(
                f"{self._file}, sheet {shorten(title)} has {markup.cells:,} cells, scattered as "
                f"far as cell {column_letters(markup.last_column)}{markup.last_line}. Clear those "
                "outside the table."
            )
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as copy:
            for key, name in self._names.items():
                copy.writestr(name, sheet if key == path.lower() else self._read(name))
        return packed.getvalue()


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attribute(element: Element, name: str) -> str:
    """An attribute in whichever namespace."""
    return next((value for key, value in element.items() if _local(key) == name), "")


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else default


@cache
def _position(letters: str) -> int:
    higher = _position(letters[:-1]) + 1 if len(letters) > 1 else 0
    return 26 * higher + ord(letters[-1]) - ord("A")


def _excel_markup(sheet: bytes) -> Markup:
    markup, line = Markup(), 0
    for _, element in ElementTree.iterparse(io.BytesIO(sheet)):
        if element.tag.endswith("}row"):
            line = _whole(element.get("r"), line + 1)
            if element.get("hidden") in ("1", "true"):
                markup.hidden_lines.add(line)
            _note_excel_cells(markup, line, element)
            element.clear()
        elif element.tag.endswith("}col") and element.get("hidden") in ("1", "true"):
            first, last = (_whole(element.get(end), 0) for end in ("min", "max"))
            markup.hidden_columns.update(range(first - 1, min(last, _MOST_COLUMNS)))
    return markup


def _note_excel_cells(markup: Markup, line: int, row: Element) -> None:
    position = -1
    for cell in row:
        reference = _REFERENCE.fullmatch(cell.get("r", ""))
        position = _position(reference[1]) if reference else position + 1
        if not len(cell):
            continue
        markup.cells += 1
        markup.last_line = max(markup.last_line, int(reference[2]) if reference else line)
        markup.last_column = max(markup.last_column, position)
        # A formula that gave empty text has the type "str", and an empty value.
        lacks_value = cell[0].tag.endswith("}f") and not cell.findtext("{*}v")
        if lacks_value and (cell.get("t") != "str" or cell.find("{*}v") is None):
            markup.uncomputed.setdefault(line, []).append(position)


def _open_document_markup(table: Element) -> Markup:
    markup, position, line = Markup(), 0, 1
    for column in table.iterfind(".//{*}table-column"):
        end = position + _whole(_attribute(column, "number-columns-repeated"), 1)
        if _attribute(column, "visibility") in ("collapse", "filter"):
            markup.hidden_columns.update(range(position, min(end, _MOST_COLUMNS)))
        position = end
    for row in table.iterfind(".//{*}table-row"):
        end = line + _whole(_attribute(row, "number-rows-repeated"), 1)
        if _attribute(row, "visibility") in ("collapse", "filter"):
            markup.hidden_lines.update(range(line, min(end, _MOST_LINES + 1)))
        position = 0
        for cell in row:
            has_result = _attribute(cell, "value-type") or len(cell)
            if _attribute(cell, "formula") and not has_result and position < _MOST_COLUMNS:
                markup.uncomputed.setdefault(line, []).append(position)
            position += _whole(_attribute(cell, "number-columns-repeated"), 1)
        line = end
    return markup
