"""What every decoder and file reader returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coreset_core import Keys


class Rejection(NamedTuple):
    """Input that could not be used. It never holds the input's contents."""

    position: int  # index of the message in the list given, or line of the file
    reason: str
    field: str | None = None
    rows: int = 1


@dataclass
class Batch:
    """Usable rows, in the shape that `CoresetStore.update` takes, and what was left out."""

    points: NDArray[np.floating[Any]]
    weights: NDArray[np.float64] | None = None
    ids: NDArray[Any] | None = None
    times: NDArray[np.float64] | None = None
    keys: Keys | None = None
    rejections: list[Rejection] = field(default_factory=list)
