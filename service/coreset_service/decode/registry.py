"""Avro and JSON Schema messages, through confluent-kafka's Schema Registry deserialisers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer

from coreset_service.decode.reasons import RegistryUnavailable, Unusable

TIMEOUT_SECONDS = 5
# The registry's own "not found" for a subject, a version and a schema. A bare 404 may come from
# a proxy or a wrong URL, and says nothing about the message.
_NOT_FOUND = (40401, 40402, 40403)


@contextmanager
def _asking() -> Iterator[None]:
    """Tell an outage from bad data. The client's own messages may quote the URL's password."""
    try:
        yield
    except SchemaRegistryError as error:
        if error.error_code in _NOT_FOUND:
            raise Unusable("unknown_schema") from None
        status = error.http_status_code
        raise RegistryUnavailable(f"the Schema Registry answered HTTP {status}") from None
    except Exception as error:
        cause = type(error).__name__
        raise RegistryUnavailable(f"no answer from the Schema Registry ({cause})") from None


class _Client(SchemaRegistryClient):
    def get_version(self, *args: Any, **kwargs: Any) -> Any:
        """The deserialisers call this for the schemas that a schema refers to."""
        with _asking():
            return super().get_version(*args, **kwargs)


class Registry:
    def __init__(self, url: str) -> None:
        # The consumer retries, and keeps its place in the group while it does.
        self._client = _Client({"url": url, "timeout": TIMEOUT_SECONDS, "max.retries": 0})
        # Without a subject, each message is read by its writer's schema alone.
        conf: dict[str, Any] = {"subject.name.strategy": lambda context, name: None}
        self._deserializers: dict[str | None, Any] = {
            "AVRO": AvroDeserializer(self._client, conf=conf),
            # Validation would fetch any URL that a schema names. The fields in use are checked.
            "JSON": JSONDeserializer(
                None, schema_registry_client=self._client, conf=conf | {"validate": False}
            ),
        }
        self._unknown_ids: set[int] = set()

    def forget_unknown_ids(self) -> None:
        """Ask about them again: they may have been registered since."""
        self._unknown_ids.clear()

    def parse(self, value: bytes) -> object:
        schema_type = self._schema_type(int.from_bytes(value[1:5], "big", signed=True))
        if schema_type not in self._deserializers:
            raise Unusable("unsupported_schema")
        try:
            return self._deserializers[schema_type](value)
        except (RegistryUnavailable, Unusable):
            raise
        except Exception:  # Damaged Avro raises anything from EOFError to IndexError.
            raise Unusable("malformed") from None

    def _schema_type(self, schema_id: int) -> str:
        if schema_id <= 0 or schema_id in self._unknown_ids:
            raise Unusable("unknown_schema")
        try:
            with _asking():
                return self._client.get_schema(schema_id).schema_type or "AVRO"
        except Unusable:
            self._unknown_ids.add(schema_id)
            raise
