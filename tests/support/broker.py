"""A real Apache Kafka broker, run by scripts/kafka."""

import os
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from support.tools import ROOT, free_port
from support.wait import until

SHORT_TIMERS = (
    "auto.create.topics.enable=false",
    "group.min.session.timeout.ms=1000",
    "log.cleaner.backoff.ms=500",
    "transaction.abort.timed.out.transaction.cleanup.interval.ms=1000",
)


class Broker:
    """Keeps its data in `folder`, so it can be stopped and started again."""

    def __init__(self, folder, *options, warm_jvm=False):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.folder = Path(folder)
        self.config = {"bootstrap.servers": self.address, "log_level": 0}
        self._command = [sys.executable, ROOT / "scripts" / "kafka", f"--data={folder}", *options]
        self._command += [f"--port={self.port}", f"--controller-port={free_port()}"]
        self._command += [f"--set={timer}" for timer in SHORT_TIMERS]
        if not warm_jvm:  # the optimising compiler costs a short run more than it gives
            self._command.append("--java=-XX:TieredStopAtLevel=1")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "broker.log").open("a") as log:
            self._process = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True
            )
        try:
            until(self._listens, timeout=280, explain=self.log)
            self.admin = AdminClient(self.config)
            until(lambda: self.admin.list_topics(timeout=60).brokers, explain=self.log)
        except BaseException:
            self.kill()
            raise

    def stop(self):
        self._process.terminate()
        self._process.wait(90)

    def kill(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def log(self):
        return (self.folder / "broker.log").read_text()[-4000:]

    def create_topic(self, partitions=1, name=None, config=None):
        name = name or f"points-{uuid.uuid4().hex[:8]}"
        topic = NewTopic(name, partitions, 1, config=config or {})
        self.admin.create_topics([topic])[name].result(60)
        until(lambda: name in self.admin.list_topics(timeout=30).topics)
        return name

    def produce(self, topic, messages, partition=None):
        """Publish as an outside client would: to one partition, or to all in turn."""
        producer = Producer({**self.config, "enable.idempotence": True})
        count = len(producer.list_topics(topic, timeout=30).topics[topic].partitions)
        errors = []
        for index, message in enumerate(messages):
            while len(producer) > min(50_000, (1 << 28) // (len(message or "") + 1)):
                producer.poll(0.05)
            target = index % count if partition is None else partition
            producer.produce(
                topic, message, partition=target, callback=lambda e, _: errors.append(e)
            )
        assert producer.flush(120) == 0
        assert not any(errors), next(filter(None, errors))

    def _listens(self):
        assert self._process.poll() is None, self.log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
