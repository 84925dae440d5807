"""The service end to end on a real broker, beside other pipelines in the same run.

Needs Java and Maven. Quix Streams pins an older confluent-kafka, so the first run installs it and
river in .venv-quix.
"""

import argparse
import io
import itertools
import json
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
from confluent_kafka import Producer

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from coreset_core import CoresetStream  # noqa: E402
from coreset_service.kafka.maintenance import export_state  # noqa: E402
from coreset_service.settings import StreamAddress  # noqa: E402
from support.broker import Broker  # noqa: E402
from support.server import Server  # noqa: E402

FIELDS = list("abcdefgh")
OBJECTIVES = ["k-median", "k-means", "k-line"]
BATCH_ROWS = 16_384
QUIX = ("quixstreams==3.28.1", "river==0.28.0")


def blobs(count, seed=0):
    rng = np.random.default_rng(seed)
    centers = np.random.default_rng(0).normal(scale=10, size=(30, len(FIELDS)))
    return rng.choice(centers, count) + rng.normal(size=(count, len(FIELDS)))


def json_messages(count):
    return [
        json.dumps(dict(zip(FIELDS, row, strict=True))) for row in blobs(count).round(4).tolist()
    ]


def npy_message(points):
    buffer = io.BytesIO()
    np.save(buffer, points)
    return buffer.getvalue()


class Bench:
    def __init__(self, broker, args):
        self.broker, self.args = broker, args

    def fill(self, distinct, count):
        topic = self.broker.create_topic(4)
        self.broker.produce(topic, itertools.islice(itertools.cycle(distinct), count))
        return topic

    def serve(self, topic, *options, group=None):
        flags = ["--brokers", self.broker.address, "--topic", topic, "--fields", ",".join(FIELDS)]
        return Server([*flags, "--group", group or uuid.uuid4().hex, *options])

    def medians(self, runs):
        """Take turns, so that a change in the machine's speed falls on all alike."""
        rounds = [{name: run() for name, run in runs.items()} for _ in range(self.args.repeats)]
        return {name: median(results[name] for results in rounds) for name in runs}

    def peer(self, name, topic, messages, python=sys.executable):
        script = Path(__file__).parent / "peers" / "consumers.py"
        arguments = [name, self.broker.address, topic, str(messages), str(self.args.peer_seconds)]
        return float(subprocess.check_output([python, script, *arguments]))

    def ingest(self, topic, points, *options, queries=False):
        """Points per second, from the first count that is seen to the last."""
        with self.serve(topic, *options) as server, ThreadPoolExecutor(32) as pool:
            answers, seen = [], [(0.0, 0)]
            while seen[-1][1] < points:
                if queries and len(seen) > 1:
                    path, objective = f"/v1/streams/{topic}/clustering", OBJECTIVES[len(seen) % 3]
                    answers.append(pool.submit(server.get, path, objective=objective))
                asked = time.perf_counter()
                if count := server.get(f"/v1/streams/{topic}")["count"]:
                    seen.append((time.perf_counter(), count))
                time.sleep(max(0, asked + 0.05 - time.perf_counter()))
            for answer in answers:
                answer.result()
        if len(seen) < 3:
            return float("nan")  # over before it could be timed
        (start, first), (end, last) = seen[1], seen[-1]
        return (last - first) / (end - start)


def json_rows(bench):
    count, distinct = bench.args.messages, json_messages(min(200_000, bench.args.messages))
    clean = bench.fill(distinct, count)
    dirty = bench.fill([m[:-9] if n % 100 == 0 else m for n, m in enumerate(distinct)], count)
    quix_python = bench.args.quix_python or install_quix()
    rates = bench.medians(
        {
            "on": lambda: bench.ingest(clean, count),
            "off": lambda: bench.ingest(clean, count, "--no-checkpoints"),
            "bad": lambda: bench.ingest(dirty, count - count // 100) / 0.99,
            "queries": lambda: bench.ingest(clean, count, queries=True),
            "bare": lambda: bench.peer("bare", clean, count),
            "homemade": lambda: bench.peer("homemade", clean, count),
            "quix": lambda: bench.peer("quix", clean, count, quix_python),
        }
    )
    for case, ours, against, theirs, target in [
        ("JSON", "on", "json.loads + MiniBatchKMeans", "homemade", 2),
        ("JSON", "on", "Quix Streams + river", "quix", 5),
        ("JSON", "on", "bare consume loop", "bare", 0.4),
        ("JSON", "on", "no checkpoints", "off", 0.85),
        ("JSON, 1% bad", "bad", "clean input", "on", 0.7),
        ("JSON, 20 queries a second", "queries", "no queries", "on", 0.7),
    ]:
        yield case, rates[ours], against, rates[theirs], target


def window_and_key_rows(bench):
    count = bench.args.messages // 3
    distinct = json_messages(min(200_000, count))
    topic = bench.fill(
        [f'{m[:-1]}, "key": "k{n % 397 % 100}"}}' for n, m in enumerate(distinct)], count
    )
    rates = bench.medians(
        {
            "plain": lambda: bench.ingest(topic, count),
            "window": lambda: bench.ingest(topic, count, "--window", "1m"),
            "keys": lambda: bench.ingest(topic, count, "--key-field", "key"),
        }
    )
    yield "JSON, with a window", rates["window"], "none", rates["plain"], 0.5
    yield "JSON, 100 keys", rates["keys"], "none", rates["plain"], 0.33


def binary_rows(bench):
    batches = [blobs(BATCH_ROWS, seed).astype(np.float32) for seed in range(32)]
    count, points = bench.args.batches, bench.args.batches * BATCH_ROWS
    topic = bench.fill(list(map(npy_message, batches)), count)
    rates = bench.medians(
        {
            "on": lambda: bench.ingest(topic, points),
            "often": lambda: bench.ingest(topic, points, "--checkpoint-interval", "1"),
            "off": lambda: bench.ingest(topic, points, "--no-checkpoints"),
            "bare": lambda: bench.peer("bare", topic, count) * BATCH_ROWS,
            "library": lambda: library_rate(batches, count),
        }
    )
    lower = min("bare", "library", key=rates.get)
    against = {"bare": "bare consume loop", "library": "library"}[lower]
    yield ".npy", rates["on"], f"{against} (the lower of the two)", rates[lower], 0.5
    yield ".npy", rates["on"], "no checkpoints", rates["off"], 0.85
    yield ".npy, a checkpoint each second", rates["often"], "no checkpoints", rates["off"], None


def library_rate(batches, count):
    stream = CoresetStream(k=20, objectives=OBJECTIVES)
    stream.update(batches[0])
    feed = itertools.islice(itertools.cycle(batches), count)
    return count * BATCH_ROWS / timed(lambda: [stream.update(batch) for batch in feed])


def latency_rows(bench):
    topic, samples = bench.fill(json_messages(20_000), 20_000), bench.args.samples
    producer = Producer({**bench.broker.config, "linger.ms": 0})
    with bench.serve(topic) as server:

        def publish_and_see(count):
            producer.produce(topic, json.dumps(dict.fromkeys(FIELDS, 1.0)))
            while server.get(f"/v1/streams/{topic}")["count"] < count:
                time.sleep(0.002)

        server.wait_count(topic, 20_000)
        server.get(f"/v1/streams/{topic}/clustering", fresh=True)
        for name, path in [
            ("/healthz", "/healthz"),
            ("Repeated query", f"/v1/streams/{topic}/clustering"),
        ]:
            yield f"{name}, median", median(timed(server.client.get, path) for _ in range(samples))
        publish_and_see(20_001)
        waits = []
        for count in range(20_002, 20_002 + samples):
            time.sleep(np.random.default_rng(count).uniform(0, 0.05))
            waits.append(timed(publish_and_see, count))
        yield "Publish to count, p99 (target: 250)", np.quantile(waits, 0.99)


def handover_rows(bench):
    batches = [npy_message(blobs(BATCH_ROWS, seed).astype(np.float32)) for seed in range(8)]
    for count in (bench.args.batches // 100 + 4, bench.args.batches // 4 + 4):
        topic, group, points = bench.fill(batches, count), uuid.uuid4().hex, count * BATCH_ROWS
        with bench.serve(topic, group=group) as leaving:
            leaving.wait_count(topic, points)
            with bench.serve(topic, group=group) as staying:
                staying.wait(lambda: owned(staying, topic) == 2)  # noqa: B023
                started = time.perf_counter()
                leaving.process.terminate()
                staying.wait(lambda: owned(staying, topic) == 4)  # noqa: B023
                yield (
                    f"Handover after {points:,} points (target: 5,000)",
                    time.perf_counter() - started,
                )
                staying.stop()
        address = StreamAddress(brokers=bench.broker.address, topic=topic, group=group)
        yield f"Connect, restore and merge {points:,} points", timed(export_state, address)


def owned(server, topic):
    return sum(p["owned"] for p in server.get(f"/v1/streams/{topic}")["partitions"])


def timed(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def install_quix():
    folder = ROOT / ".venv-quix"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", *QUIX], check=True)
    return folder / "bin" / "python"


def main():
    rates, times = (
        {"json": json_rows, "store": window_and_key_rows, "binary": binary_rows},
        {"latency": latency_rows, "handover": handover_rows},
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs, to check that it runs")
    parser.add_argument("--only", nargs="+", choices=[*rates, *times], default=[*rates, *times])
    parser.add_argument("--messages", type=int, default=3_000_000, help="a multiple of 100")
    parser.add_argument("--batches", type=int, default=3000, help="of half a megabyte each")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--quix-python", help="a Python that has Quix Streams and river")
    args = parser.parse_args(namespace=argparse.Namespace(samples=300, peer_seconds=4))
    if args.quick:
        vars(args).update(messages=400_000, batches=300, repeats=1, samples=30, peer_seconds=1)
    with tempfile.TemporaryDirectory() as data, Broker(data, "--heap=1g", warm_jvm=True) as broker:
        bench = Bench(broker, args)
        print(
            "| Input | Points/s | Against | Points/s | Ratio | Target |\n|---|--:|---|--:|--:|--:|"
        )
        for name in filter(rates.get, args.only):
            for case, ours, against, theirs, target in rates[name](bench):
                figures = f"{ours:,.0f} | {against} | {theirs:,.0f} | {ours / theirs:.2f}"
                print(f"| {case} | {figures} | {target or ''} |", flush=True)
        print("\n| Wait | ms |\n|---|--:|")
        for name in filter(times.get, args.only):
            for case, seconds in times[name](bench):
                print(f"| {case} | {seconds * 1000:,.1f} |", flush=True)


if __name__ == "__main__":
    main()
