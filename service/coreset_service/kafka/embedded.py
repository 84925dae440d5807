"""librdkafka's in-process mock cluster."""

from typing import Self

from confluent_kafka import Producer


class EmbeddedBroker:
    """A broker on loopback for demos and quick tests.

    It creates topics on first use, with 4 partitions that keep 5 MiB each. It fences nothing, so
    use it with `checkpoints=False`.
    """

    def __enter__(self) -> Self:
        self._host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self._host.list_topics(timeout=30).brokers.values()
        self.address = f"{broker.host}:{broker.port}"
        return self

    def __exit__(self, *_: object) -> None:
        self._host.close()
