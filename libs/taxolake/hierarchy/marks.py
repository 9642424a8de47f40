"""Between Arrow's lists of numbers and sparse matrices that mark those columns in each row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse


def from_lists(lists: pa.Array | pa.ChunkedArray, width: int, columns: pa.Array | None = None) -> sparse.csr_array:
    """`columns` stands in for the lists' own values, end to end."""
    columns = pc.list_flatten(lists) if columns is None else columns
    offsets = np.r_[0, np.cumsum(pc.fill_null(pc.list_value_length(lists), 0).to_numpy())].astype(np.int32)
    marks = np.ones(len(columns), bool), np.array(columns, np.int32), offsets
    return sparse.csr_array(marks, shape=(len(lists), width))


def as_lists(marks: sparse.csr_array) -> pa.ListArray:
    return pa.ListArray.from_arrays(marks.indptr.astype(np.int32), marks.indices.astype(np.int32))
