"""Writing to the user's topics."""

from collections.abc import Mapping
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message

from coreset_service.kafka.clients import Clients
from coreset_service.kafka.context import Context
from coreset_service.kafka.errors import cause_of
from coreset_service.kafka.journal import Journal
from coreset_service.settings import Connection


class PublishError(OSError):
    """The broker did not take every message. It may have taken some."""


class Publisher:
    """Sends messages to one topic. Threads may share it."""

    def __init__(self, connection: Connection | Mapping[str, Any], topic: str) -> None:
        config = connection.client_config() if isinstance(connection, Connection) else connection
        self._topic = topic
        self._clients = Clients(config, Journal(topic, config))
        self._producer = self._clients.publisher()

    def send(self, messages: list[bytes]) -> None:
        """Return once the broker has all the messages, or raise `PublishError`."""
        outcomes: list[KafkaError | None] = []

        def on_delivery(error: KafkaError | None, _: Message) -> None:
            outcomes.append(error)

        queued = 0
        try:
            while queued < len(messages):
                try:
                    self._producer.produce(self._topic, messages[queued], on_delivery=on_delivery)
                    queued += 1
                except BufferError:
                    self._producer.poll(0.05)
                    _raise_first(outcomes)
            while len(outcomes) < queued:
                self._producer.flush(0.01)
            _raise_first(outcomes)
        except KafkaException as error:
            raise PublishError(
                f"cannot publish to topic {self._topic}: {self._explain(error)}"
            ) from None

    def _explain(self, error: KafkaException) -> str:
        if error.args[0].code() in (KafkaError._UNKNOWN_TOPIC, KafkaError.UNKNOWN_TOPIC_OR_PART):
            return "it does not exist"
        return self._clients.explain(error)


def _raise_first(outcomes: list[KafkaError | None]) -> None:
    if error := next(filter(None, outcomes), None):
        raise KafkaException(error)


class Announcer:
    """Sends each new note to the output topic. A failure is logged and holds nothing up."""

    def __init__(self, context: Context) -> None:
        self._settings = context.settings
        self._journal = context.journal
        self._producer = context.clients.publisher() if self._settings.output_topic else None
        self._last: bytes | None = None

    def announce(self, note: bytes | None) -> None:
        if self._producer is None or self._settings.output_topic is None:
            return
        self._producer.poll(0)
        if note is not None and note != self._last:
            self._last = note
            try:
                self._producer.produce(
                    self._settings.output_topic,
                    note,
                    self._settings.name,
                    on_delivery=self._on_delivery,
                )
            except (KafkaException, BufferError) as error:
                self._warn(cause_of(error))

    def close(self) -> None:
        if self._producer is not None:
            self._producer.flush(1)

    def _on_delivery(self, error: KafkaError | None, _: Message) -> None:
        if error:
            self._last = None  # send it again
            self._warn(error.str())

    def _warn(self, cause: str) -> None:
        self._journal.limited(
            "output", f"cannot publish to topic {self._settings.output_topic}: {cause}"
        )
