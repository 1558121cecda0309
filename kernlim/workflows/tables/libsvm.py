"""LIBSVM's format: a label, then index:value for each feature that is not 0.

scikit-learn's reader rounds the decimals to floats, so it cannot serve here.
"""

import itertools
import re
from collections.abc import Iterator
from functools import partial

from kernlim.core.errors import InputError, LimitError, shorten
from kernlim.workflows.tables.cells import ERROR_VALUE
from kernlim.workflows.tables.source import count_unmarked_lines, last_filled_line, lines_of
from kernlim.workflows.tables.table import Column, Row, Table, TableOptions

# With the zeros written out.
MAX_CELLS = 50_000_000
MAX_FEATURES = 1_000_000

_LINES_THAT_SHOW_THE_FORMAT = 200
_PAIR = re.compile(r"([0-9]{1,18}):([^\s:,;]*)")
_FIRST_PAIR = re.compile(
    r"\s*(?:[^\s:;|\"]+\s+)?(?:qid:\S+\s+)?[0-9]+:[^\s:,;]+(?:\s+[0-9]+:|\s*$)"
)
_ENDS_IN_TIME = re.compile(r"\S+\s+([0-9]{1,2}):[0-5][0-9]")
_INDEX = re.compile(r" ([0-9]{1,18}):")
_COMMENT = re.compile("#.*")
# Whole lines, in pieces that take little memory.
_BLOCK = re.compile(r"(?s:.{0,1000000})[^\n]*\n")


class _Sparse(dict[int, str]):
    def __missing__(self, position: int) -> str:
        return "0"


def feature(index: int) -> Column:
    """The label has position 0, since the indices may start at 0 too."""
    return Column(index + 1, str(index))


def _content(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines_of(text), 1):
        is_faulty_label = line[0] == "#" and ERROR_VALUE.fullmatch(line.split()[0])
        if content := (line if is_faulty_label else line.partition("#")[0]).strip():
            yield number, content


def is_libsvm(text: str) -> bool:
    """Whether lines with pairs outnumber the other lines of several words."""
    head = [line for _, line in itertools.islice(_content(text), _LINES_THAT_SHOW_THE_FORMAT)]
    with_pairs = [line for line in head if _FIRST_PAIR.match(line)]
    others = [line for line in head if re.search(r"[\s,;|]", line) and not _FIRST_PAIR.match(line)]
    return len(with_pairs) > len(others) and not _are_times(with_pairs)


def _are_times(lines: list[str]) -> bool:
    """Whether each line ends in a time such as 1:30, and those are not just one first feature."""
    times = list(filter(None, map(_ENDS_IN_TIME.fullmatch, lines)))
    return len(times) == len(lines) and {time[1] for time in times} not in ({"0"}, {"1"})


def read_libsvm(file: str, text: str, options: TableOptions) -> Table:
    """The features run from 1, or from 0 if that occurs, to the largest index."""
    indices: set[str] = set()
    for block in _BLOCK.finditer(text):
        words = _COMMENT.sub("", block[0]).replace("\t", " ").replace("\n", " ")
        indices.update(_INDEX.findall(f" {words}"))
    first, last = min([1, *map(int, indices)]), max([1, *map(int, indices)])
    size = count_unmarked_lines(text)
    if last > MAX_FEATURES or size * last > MAX_CELLS:
        raise LimitError(
            f"{file} has {size:,} rows of {last:,} features, past the limit of {MAX_FEATURES:,} "
            f"features and {MAX_CELLS:,} cells with the zeros."
        )
    columns = [Column(0, "label"), *map(feature, range(first, last + 1))]
    rows = partial(_rows, file, text)
    return Table(file, "LIBSVM", options, columns, size, rows, last_filled_line(text))


def _rows(file: str, text: str) -> Iterator[Row]:
    for number, line in _content(text):
        words = re.split("[ \t]+", line)
        # Test points need no label.
        cells = _Sparse({0: "" if ":" in words[0] else words[0]})
        for column, word in enumerate(words, 1):
            if ":" not in word and column == 1:
                if "," in word:
                    raise InputError(f"{file}, line {number}, column 1 has several labels.")
                continue
            if word.startswith("qid:"):
                continue
            pair = _PAIR.fullmatch(word)
            if not pair or int(pair[1]) + 1 in cells:
                cause = "whose index the line has already" if pair else "not index:value"
                raise InputError(
                    f"{file}, line {number}, column {column} is {shorten(word)}, {cause}."
                )
            cells[int(pair[1]) + 1] = pair[2]
        yield Row(number, number, cells)
