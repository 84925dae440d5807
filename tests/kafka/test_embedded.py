"""The embedded broker, the publisher, and a node without checkpoints."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from coreset_service.kafka import EmbeddedBroker, Publisher, PublishError, StreamNode
from coreset_service.settings import StreamSettings
from support.rig import wait_for
from support.tools import free_port


def test_a_node_without_checkpoints_counts_what_threads_publish():
    with EmbeddedBroker() as broker:
        settings = StreamSettings(brokers=broker.address, topic="demo", dim=1, checkpoints=False)
        node, publisher = StreamNode(settings), Publisher(settings, "demo")
        node.start()
        try:
            batches = [[b"[%d]" % value for value in range(n, 1001, 4)] for n in range(1, 5)]
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(publisher.send, batches))
            wait_for(node, lambda status: status.ready and status.count == 1000)
            assert node.leads
            assert node.select().stream().mean == pytest.approx([500.5], rel=1e-12)
        finally:
            node.stop()
    assert not node.status().alive


def test_the_publisher_names_why_it_failed(broker):
    hasty = {"bootstrap.servers": broker.address, "topic.metadata.propagation.max.ms": 100}
    with pytest.raises(PublishError, match="topic absent: it does not exist"):
        Publisher(hasty, "absent").send([b"[1]"])
    with pytest.raises(PublishError, match="too large"):
        Publisher(hasty, broker.create_topic()).send([bytes(2_000_000)])
    nowhere = {"bootstrap.servers": f"127.0.0.1:{free_port()}", "message.timeout.ms": 500}
    with pytest.raises(PublishError, match="cannot reach Kafka"):
        Publisher(nowhere, "points").send([b"[1]"])
