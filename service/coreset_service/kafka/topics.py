"""What the cluster says about a stream's input topic and state topic."""

import time
from collections.abc import Iterable
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from confluent_kafka import (
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]  # public, but not in __all__
    ConfigResource,
    OffsetSpec,
    ResourceType,
)
from confluent_kafka.cimpl import NewPartitions, NewTopic

from coreset_service.kafka.clients import REQUEST_SECONDS, Clients
from coreset_service.kafka.errors import TopicChanged, Unavailable, cause_of

Result = TypeVar("Result")

EARLIEST, LATEST = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]

# Small, short-lived segments, since the cleaner never touches the active one.
STATE_CONFIG = {
    "cleanup.policy": "compact",
    "segment.bytes": str(16 << 20),
    "segment.ms": "600000",
    "delete.retention.ms": "600000",
}
# What a partition answers for a moment when it is new or changes its leader.
BETWEEN_LEADERS = (
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.OFFSET_NOT_AVAILABLE,
)


class Topic(NamedTuple):
    name: str
    id: str  # a recreated topic has a new one
    partitions: int


def state_topic_name(group: str) -> str:
    return f"{group}-state"


class Topics:
    """Admin calls with a deadline."""

    def __init__(self, clients: Clients) -> None:
        self._admin = clients.admin()

    def find(self, name: str) -> Topic | None:
        names = TopicCollection([name])
        try:
            found = self._wait(
                self._admin.describe_topics(names, request_timeout=REQUEST_SECONDS)[name]
            )
        except KafkaException as error:
            if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return None
            if error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise Unavailable(f"not authorised to describe topic {name}") from None
            raise
        return Topic(name, str(found.topic_id), len(found.partitions))

    def require(self, name: str) -> Topic:
        if topic := self.find(name):
            return topic
        raise Unavailable(f"topic {name} does not exist")

    def confirm(self, topic: Topic) -> None:
        """Raise if the topic was deleted, recreated or given more partitions."""
        now = self.find(topic.name)
        if now is None:
            raise TopicChanged(f"topic {topic.name} does not exist")
        if now.id != topic.id:
            raise TopicChanged(f"topic {topic.name} was recreated")
        if now.partitions != topic.partitions:
            raise TopicChanged(f"topic {topic.name} now has {now.partitions} partitions")

    def ensure_state_topic(self, name: str, partitions: int) -> Topic:
        """State partition n keeps input partition n, so the topic is created or grown to match."""
        topic = self.find(name)
        if topic is None:
            settings = ", ".join(f"{key}={value}" for key, value in STATE_CONFIG.items())
            new = NewTopic(name, partitions, config=STATE_CONFIG)
            task = f"create topic {name} with {partitions} partitions and {settings}"
            self._change(self._admin.create_topics([new], request_timeout=30)[name], task)
        elif topic.partitions < partitions:
            grown = NewPartitions(name, partitions)
            task = f"raise topic {name} to {partitions} partitions"
            self._change(self._admin.create_partitions([grown], request_timeout=30)[name], task)
        else:
            self._require_compaction(name)
            return topic
        return self._await_partitions(name, partitions)

    def starts(self, topic: Topic, numbers: Iterable[int]) -> dict[int, int]:
        return self._offsets(topic, numbers, EARLIEST, IsolationLevel.READ_COMMITTED)

    def stable_ends(self, topic: Topic) -> dict[int, int]:
        """Per partition, the offset below which no transaction is open."""
        numbers = range(topic.partitions)
        return self._offsets(topic, numbers, LATEST, IsolationLevel.READ_COMMITTED)

    def written_ends(self, topic: Topic, numbers: Iterable[int]) -> dict[int, int]:
        """Per partition, the end of all that was written, open transactions included."""
        return self._offsets(topic, numbers, LATEST, IsolationLevel.READ_UNCOMMITTED)

    def count_members(self, group: str) -> int:
        futures = self._admin.describe_consumer_groups([group], request_timeout=30)
        return len(self._wait(futures[group]).members)

    def _offsets(
        self, topic: Topic, numbers: Iterable[int], spec: OffsetSpec, level: IsolationLevel
    ) -> dict[int, int]:
        request = {TopicPartition(topic.name, number): spec for number in numbers}
        if not request:
            return {}
        for _ in range(20):
            try:
                return self._list_offsets(request, level)
            except KafkaException as error:
                if error.args[0].code() not in BETWEEN_LEADERS:
                    raise
            time.sleep(0.1)
        return self._list_offsets(request, level)

    def _list_offsets(
        self, request: dict[TopicPartition, OffsetSpec], level: IsolationLevel
    ) -> dict[int, int]:
        futures = self._admin.list_offsets(
            request, isolation_level=level, request_timeout=REQUEST_SECONDS
        )
        return {key.partition: self._wait(future).offset for key, future in futures.items()}

    def _change(self, future: Future[None], task: str) -> None:
        try:
            self._wait(future)
        except KafkaException as error:
            another_node_did = (KafkaError.TOPIC_ALREADY_EXISTS, KafkaError.INVALID_PARTITIONS)
            if error.args[0].code() not in another_node_did:
                raise Unavailable(f"please {task}; this client cannot: {cause_of(error)}") from None

    def _await_partitions(self, name: str, partitions: int) -> Topic:
        """A change takes a moment to reach every broker."""
        for _ in range(50):
            if (topic := self.find(name)) and topic.partitions >= partitions:
                return topic
            time.sleep(0.1)
        raise Unavailable(f"topic {name} does not have {partitions} partitions yet")

    def _require_compaction(self, name: str) -> None:
        resource = ConfigResource(ResourceType.TOPIC, name)
        futures = self._admin.describe_configs([resource], request_timeout=REQUEST_SECONDS)
        try:
            policy = self._wait(futures[resource])["cleanup.policy"].value
        except KafkaException as error:
            raise Unavailable(
                f"cannot read the configuration of topic {name}: {cause_of(error)}"
            ) from None
        if policy != "compact":
            raise Unavailable(
                f"topic {name} has cleanup.policy={policy}, which would delete state: "
                "set it to compact"
            )

    def _wait(self, future: Future[Result]) -> Result:
        try:
            return future.result()
        finally:
            self._admin.poll(0)  # serves the log and the error callback
