"""The pipelines that the service is compared with. Each prints its messages per second.

    python consumers.py bare|homemade|quix BROKERS TOPIC MESSAGES SECONDS

Imports are local, since Quix Streams runs in an environment of its own.
"""

import json
import sys
import tempfile
import time
import uuid

K = 20
# The same fetch tuning as the service's, so that no peer waits on a default back-off.
TUNING = {"fetch.queue.backoff.ms": 10, "queued.min.messages": 200_000}


class Meter:
    """Times from the first message, until all are read or the time is up."""

    def __init__(self, messages, seconds):
        self.left, self.seconds = messages, seconds
        self.counted, self.started, self.elapsed = 0, None, 0.0

    def is_done_after(self, messages):
        self.left -= messages
        if self.started is None:
            self.started = time.perf_counter() if messages else None
            return False
        self.counted += messages
        self.elapsed = time.perf_counter() - self.started
        return self.left <= 0 or self.elapsed > self.seconds


def batches(brokers, topic, meter, size=10_000):
    from confluent_kafka import Consumer

    config = {"bootstrap.servers": brokers, "group.id": uuid.uuid4().hex, **TUNING}
    with Consumer(config | {"auto.offset.reset": "earliest"}) as consumer:
        consumer.subscribe([topic])
        while True:
            messages = consumer.consume(size, 0.05)
            if messages:
                yield messages
            if meter.is_done_after(len(messages)):
                return


def bare(brokers, topic, meter):
    for _ in batches(brokers, topic, meter):
        pass


def homemade(brokers, topic, meter):
    import numpy as np
    from sklearn.cluster import MiniBatchKMeans

    model = MiniBatchKMeans(K, n_init=1, compute_labels=False)
    for messages in batches(brokers, topic, meter):
        points = np.array([list(json.loads(message.value()).values()) for message in messages])
        if len(points) >= K:
            model.partial_fit(points)


def quix(brokers, topic, meter):
    from quixstreams import Application
    from river.cluster import KMeans

    model = KMeans(n_clusters=K, seed=0)
    with tempfile.TemporaryDirectory() as state:
        app = Application(
            brokers,
            consumer_group=uuid.uuid4().hex,
            auto_offset_reset="earliest",
            consumer_extra_config=TUNING,
            state_dir=state,
            loglevel="ERROR",
        )

        def learn(row):
            model.learn_one(row)
            if meter.is_done_after(1):
                app.stop()

        app.dataframe(app.topic(topic, value_deserializer="json")).update(learn)
        app.run()


if __name__ == "__main__":
    name, brokers, topic, messages, seconds = sys.argv[1:]
    meter = Meter(int(messages), float(seconds))
    {"bare": bare, "homemade": homemade, "quix": quix}[name](brokers, topic, meter)
    print(meter.counted / meter.elapsed)
