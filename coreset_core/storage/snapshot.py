"""A store in pieces, so that saving it again writes only what is new."""

import uuid
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from coreset_core.recipe import Recipe
from coreset_core.sample import Sample
from coreset_core.sampling.reduce import reduce
from coreset_core.storage import container, records
from coreset_core.streams.keys import key_weights


class Snapshot:
    """A store at one moment. Its bytes may be made in any thread, while the store moves on.

    `parts` gives, by name, a function that makes the part's bytes. A name is never used for other
    bytes. The head names the parts and holds everything else.
    """

    def __init__(self, record: dict[str, Any]) -> None:
        self.parts: dict[str, Callable[[], bytes]] = {}
        for sample in _samples(record):
            sample.name = sample.name or uuid.uuid4().hex
            self.parts[sample.name] = partial(container.pack, "part", sample)
        self._record = record | {"parts": list(self.parts)}

    def head(self) -> bytes:
        return container.pack("head", self._record)


class Shelf:
    """The parts that a head names, fetched or taken over from an earlier shelf."""

    def __init__(
        self, head: bytes, fetch: Callable[[str], bytes], earlier: "Shelf | None", digest: bool
    ) -> None:
        self.digest = digest
        known = earlier.parts if earlier and earlier.digest == digest else {}
        with container.unpack(head, "head") as record:
            names, recipe = list(map(str, record["parts"])), records.to_workshop(record).recipe
        self.parts: dict[str, Sample] = {
            name: known.get(name) or self._open(name, fetch(name), recipe) for name in names
        }

    def _open(self, name: str, data: bytes, recipe: Recipe) -> Sample:
        with container.unpack(data, "part") as sample:
            records.check_sample(sample, recipe, sample.points.shape[1])
        part: Sample = sample
        if self.digest:
            rows = max(recipe.size // 2, len(part) // 4, 16 * len(key_weights(part)[0]))
            if len(part) > 1.5 * rows:
                part = reduce(part, rows, recipe, np.random.default_rng(0))[0]
        part.name = name
        return part


def _samples(record: dict[str, Any]) -> Iterator[Sample]:
    for span in record["history"]["spans"]:
        yield from (*span["nodes"], *span["pool"], *span["waiting"])
