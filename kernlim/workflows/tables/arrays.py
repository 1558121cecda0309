"""NumPy's .npy files. A float there means its binary value, as it does in Python."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

from kernlim.core.errors import InputError, shorten
from kernlim.workflows.tables.table import Column, Row, Table, TableOptions

SIGNATURE = b"\x93NUMPY"


def read_array(file: str, data: bytes, options: TableOptions) -> Table:
    """A vector is one column, and the fields of a structured array are named columns."""
    from tokenize import TokenError

    import numpy as np

    stream = io.BytesIO(data)
    try:
        array = np.load(stream, allow_pickle=False)
    except (ValueError, EOFError, MemoryError, OverflowError, SyntaxError, TokenError) as error:
        cause = "it holds pickled objects" if "pickle" in str(error) else shorten(error, 100)
        raise InputError(
            f"{file} cannot be read as an array: {cause}. Save an array of numbers with np.save."
        ) from None
    if stream.tell() < len(data):
        raise InputError(f"{file} goes on after its first array. Join its arrays, and save one.")
    names = array.dtype.names or ()
    parts = [array[name] for name in names] or [array]
    if array.size == 0 or any(part.ndim not in ((1,) if names else (1, 2)) for part in parts):
        raise InputError(f"{file} has the shape {array.shape}; a table has rows and columns.")
    for part in parts:
        if part.dtype.kind not in "biufU" or not part.itemsize:
            raise InputError(f"{file} holds {part.dtype} values, which are not real numbers.")
    if names:
        columns = [Column(position, name) for position, name in enumerate(names)]
    else:
        array = array.reshape(len(array), -1)
        columns = list(map(Column, range(array.shape[1])))
    return Table(file, "NumPy", options, columns, len(array), partial(_rows, array))


def _rows(array: Any) -> Iterator[Row]:
    # Python's own numbers convert faster, but a narrow float must keep its width.
    is_plain = array.dtype.kind != "f" or array.itemsize == 8
    for number, row in enumerate(array, 1):
        yield Row(number, number, row.tolist() if is_plain and not array.dtype.names else row)
