"""The bytes of a file or of standard input, unpacked and within the limit, and their text."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from kernlim.core.errors import InputError, LimitError, printable
from kernlim.core.files import STANDARD_STREAM, explained

MAX_FILE_BYTES = 500_000_000

_GZIP = b"\x1f\x8b"
_CHUNK = 2**24
_LINE = re.compile(r".*\n")
_IDLE_LINE = re.compile(r'[ \t,;|"]*+[#%/\n]')
_BEFORE_IDLE_LINE = re.compile(rf"\n(?={_IDLE_LINE.pattern})")


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else printable(str(path))


def check_bytes(file: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise LimitError(f"{file} holds more than the limit of {MAX_FILE_BYTES // 10**6} MB.")


def read_bytes(path: Path) -> bytes:
    file = display_name(path)
    with explained("read", path):
        if path != STANDARD_STREAM:
            check_bytes(file, path.stat().st_size)
            with path.open("rb") as stream:
                data = _read_within_limit(file, stream)
        elif sys.stdin is None:
            raise InputError("Cannot read standard input: it is closed.")
        else:
            data = _read_within_limit(file, sys.stdin.buffer)
    if not data.startswith(_GZIP):
        return data
    try:
        return _read_within_limit(file, gzip.GzipFile(fileobj=io.BytesIO(data)))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{file} is a damaged gzip file: {error}.") from None


def _read_within_limit(file: str, stream: io.BufferedIOBase | BinaryIO) -> bytes:
    """A pipe or a packed file has no size to ask for, so it is counted as it comes."""
    whole = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        whole.write(chunk)
        check_bytes(file, whole.tell())
    return whole.getvalue()


def decode(file: str, data: bytes) -> str:
    """The text, in which every line ends with one line feed."""
    from bs4.dammit import UnicodeDammit

    # Only a text that is empty makes the library log a warning.
    if not data.strip(b"\xef\xbb\xbf\xff\xfe\0"):
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(
            f"{file} is not a text table, a workbook or a .npy file. If it is an archive, unpack "
            "it; if it is text, save it as UTF-8."
        )
    text = text.rstrip("\x1a")  # The end of a file under DOS.
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


def lines_of(text: str) -> Iterator[str]:
    """The lines one by one, with no copy of the whole text."""
    return map(re.Match.group, _LINE.finditer(text))


def last_filled_line(text: str) -> int:
    end = len(text)
    while end and text[end - 1].isspace():
        end -= 1
    return text.count("\n", 0, end) + 1


def count_unmarked_lines(text: str) -> int:
    """The lines that are not blank and start with no comment mark, counted without parsing."""
    idle = sum(1 for _ in _BEFORE_IDLE_LINE.finditer(text)) + bool(_IDLE_LINE.match(text))
    return text.count("\n") - idle
