"""Message values of any format, in any mix, to one batch of points."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from coreset_service.decode.arrow import arrow_form
from coreset_service.decode.batch import Batch
from coreset_service.decode.forms import read_forms
from coreset_service.decode.npy import npy_form
from coreset_service.decode.reasons import MAX_MESSAGE_BYTES, Unusable
from coreset_service.decode.records import read_documents
from coreset_service.decode.rows import Rows
from coreset_service.decode.screen import screen
from coreset_service.decode.typed import json_forms
from coreset_service.settings import Layout

if TYPE_CHECKING:
    from coreset_service.decode.registry import Registry


class _Oversized(bytes):
    """Stands in for a message that is too large. Being empty, it fits no form."""


class Decoder:
    """Each message is read on its own, so it does not matter how they are grouped into calls.

    >>> batch = Decoder(Layout(fields=("x", "y"))).decode([b'{"y": 2, "x": 1}', b'{"x": 1}'])
    >>> batch.points.tolist(), batch.rejections
    ([[1.0, 2.0]], [Rejection(position=1, reason='missing_field', field='y', rows=1)])
    """

    def __init__(self, layout: Layout, registry_url: str | None = None) -> None:
        if not layout.dimension:
            raise ValueError("say what a point is, with --fields or --dim")
        self._layout = layout
        self._forms = [*json_forms(layout, self._read_items), npy_form(layout), arrow_form(layout)]
        self._registry = _connect(registry_url) if registry_url else None

    def decode(
        self, values: Sequence[bytes | None], timestamps: Sequence[int] | None = None
    ) -> Batch:
        """Bad data is reported in the batch. Only `RegistryUnavailable` is raised.

        `timestamps` are the messages' Kafka timestamps, in milliseconds.
        """
        return screen(self.read(values), self._layout, timestamps)

    def read(self, values: Sequence[bytes | None]) -> Rows:
        """The rows before they are screened."""
        if max(map(len, filter(None, values)), default=0) > MAX_MESSAGE_BYTES:
            values = [_Oversized() if v and len(v) > MAX_MESSAGE_BYTES else v for v in values]
        if self._registry:
            self._registry.forget_unknown_ids()
        return read_forms(list(values), self._forms, self._read_others)

    def _read_others(self, values: list[bytes | None]) -> Rows:
        return read_documents(list(map(self._parse, values)), self._layout)

    def _read_items(self, items: list[Any]) -> Rows:
        """Items of a JSON batch. Each is one point: batches do not nest."""
        documents = [_parse_json(bytes(item)) for item in items]
        return read_documents(documents, self._layout, batches=False)

    def _parse(self, value: bytes | None) -> object:
        if value is None:
            return None
        if isinstance(value, _Oversized):
            return Unusable("message_too_large")
        if len(value) <= 5 or value[0] != 0:  # not the registry's framing
            return _parse_json(value)
        if not self._registry:
            # Real schema ids are small, which tells such a message from stray binary data.
            return Unusable("no_registry" if value[1] == 0 else "malformed")
        try:
            return self._registry.parse(value)
        except Unusable as fault:
            return Unusable(fault.reason)


def _parse_json(text: bytes) -> object:
    """Python's parser takes the NaN and Infinity that many producers write; msgspec does not."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return Unusable("malformed")


def _connect(url: str) -> "Registry":
    try:
        from coreset_service.decode.registry import Registry
    except ImportError as error:
        raise ValueError("--registry-url needs: pip install 'coreset-service[registry]'") from error
    try:
        return Registry(url)
    except ValueError:  # The client's message would quote the URL with its password.
        raise ValueError("--registry-url must be an http:// or https:// URL") from None
