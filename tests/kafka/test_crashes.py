"""Processes die or freeze at the worst moments, and every point still counts once."""

import random
import signal
import time

import pytest

from coreset_service.kafka.checkpoint.format import Manifest, unseal
from support.broker import Broker
from support.rig import Rig, is_saved, owned, wait_for
from support.server import Server
from support.wait import until


def test_kill_inside_each_step_of_a_checkpoint_and_at_random(rig):
    with rig.feed.flowing():
        for step in ("parts", "manifest", "fenced", "committed"):
            assert rig.faulty_server("SIGKILL", step).process.wait(60) == -signal.SIGKILL
        server = rig.server().wait_ready()
        time.sleep(random.uniform(0.3, 1.0))
        server.kill()
    rig.assert_exact(rig.node())


def test_one_to_a_thousand_with_a_kill_midway(broker):
    topic = broker.create_topic(2)
    arguments = ["--brokers", broker.address, "--topic", topic, "--dim", 1, "--k", 1]
    arguments += ["--checkpoint-interval", 0.2, "-X", "session.timeout.ms=4000"]
    broker.produce(topic, [f"[{value}]" for value in range(1, 501)])
    with Server(arguments) as server:
        server.wait_count(topic, 500)
        broker.produce(topic, [f"[{value}]" for value in range(501, 1001)])
        server.kill()
    with Server(arguments) as server:
        server.wait_ready().wait_count(topic, 1000)
        answer = server.get(f"/v1/streams/{topic}/clustering", objective="k-means", fresh=True)
    assert answer["count"] == 1000
    assert answer["clusters"][0]["center"] == [pytest.approx(500.5, rel=1e-12)]


@pytest.mark.parametrize("step", ["manifest", "fenced"])
def test_a_zombie_changes_nothing(make_rig, step):
    rig = make_rig(partitions=1)
    with rig.feed.flowing():
        zombie = rig.faulty_server("SIGSTOP", step)
        heir = rig.node()
        wait_for(heir, lambda status: status.ready and owned(heir))
    rig.assert_exact(heir)
    wait_for(heir, is_saved)
    written = len(rig.records())

    zombie.process.send_signal(signal.SIGCONT)
    zombie.wait(lambda: zombie.get(f"/v1/streams/{rig.topic}")["count"] == rig.feed.count)
    zombie.wait_ready()
    manifests = [r.value() for r in rig.records()[written:] if r.key() == b"manifest"]
    assert all(unseal(m, Manifest, 0).progress.offset == rig.feed.count for m in manifests)
    rig.assert_stored_exactly()

    heir.stop()
    rig.feed.send(500)
    assert zombie.wait_count(rig.topic, rig.feed.count)["count"] == rig.feed.count
    zombie.stop()
    rig.assert_stored_exactly()


def test_sigterm_checkpoints_and_leaves_the_group(rig):
    rig.feed.send(3000)
    server = rig.server(checkpoint_interval=3600).wait_ready()
    rig.feed.send(3000)
    server.wait_count(rig.topic, 6000)
    server.stop()
    rig.assert_stored_exactly()
    group = rig.settings().group
    assert not rig.broker.admin.describe_consumer_groups([group])[group].result(60).members


@pytest.mark.usefixtures("broker")  # for its check that Java is there
def test_a_broker_restart_under_load(tmp_path):
    with Broker(tmp_path) as broker, Rig(broker, partitions=4) as rig:
        nodes = [rig.node(), rig.node()]
        with rig.feed.flowing():
            until(lambda: all(owned(node) and node.status().count for node in nodes))
            broker.stop()
            try:
                status = wait_for(nodes[0], lambda status: status.problem)
            finally:
                broker.start()
            assert status.alive
            assert not status.ready
            wait_for(nodes[0], lambda now: now.ready and now.count > status.count)
        rig.assert_exact(*nodes)
