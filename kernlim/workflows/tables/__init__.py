"""Read a file into exact points and targets. What is ambiguous is refused, with its place.

`opening` makes a `Table` of any format, which knows its columns and size before it is read through.
`dataset` chooses the coordinates and the target, and `matching` finds them in a second file.
"""

from kernlim.workflows.tables.account import Account
from kernlim.workflows.tables.dataset import Dataset, DataTable, read_dataset
from kernlim.workflows.tables.matching import PointSet, count_points, read_points_like
from kernlim.workflows.tables.table import TableOptions

__all__ = [
    "Account",
    "DataTable",
    "Dataset",
    "PointSet",
    "TableOptions",
    "count_points",
    "read_dataset",
    "read_points_like",
]
