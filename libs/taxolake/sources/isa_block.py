"""What every is-a format's parser returns for a block of lines."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

MAX_FREQUENCY = 10**12 - 1  # sums over millions of tuples stay inside 64 bits


@dataclass
class ParsedBlock:
    """Terms are still spelled as in the file. Lines count from 0, within the block."""

    tuples: pa.Table
    """The columns of `isa_tuples`, and `line`."""
    lines: int
    rows: int
    """The lines that hold a row, good or broken: not blank ones, nor a header."""
    broken: dict[int, str] = field(default_factory=dict)
    """Why each broken line is broken."""
    has_header: bool = False


def string_array(offsets: np.ndarray, text: np.ndarray | bytes) -> pa.StringArray:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text))
