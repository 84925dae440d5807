"""Restores the partitions that this node has claimed, and follows the checkpoints of the rest."""

import time

from confluent_kafka import KafkaException

from coreset_service.kafka.checkpoint import fit
from coreset_service.kafka.checkpoint.reader import Found, StateReader
from coreset_service.kafka.context import Context
from coreset_service.kafka.errors import UnusableState
from coreset_service.kafka.partition import Partition, Progress
from coreset_service.kafka.topics import Topic, Topics

TICK_SECONDS = 0.05
SURVEY_SECONDS = 0.5
PATIENCE_SECONDS = 30.0


class Loader:
    def __init__(self, context: Context, topics: Topics, source: Topic, state: Topic) -> None:
        self._context = context
        self._settings = context.settings
        self._table = context.table
        self._topics, self._source, self._state = topics, source, state
        self._reader = StateReader(context.clients, state.name, context.ending)
        self._searched: dict[int, int] = {}  # the end of each state partition when last read
        self._blocked_since: dict[int, float] = {}
        self._next_survey = 0.0
        self._table.use_state_topic(state.id)

    def check_settings(self) -> None:
        """Refuse before joining, so that a node with the wrong settings disturbs no other."""
        for found in self._reader.manifests(self._topics.stable_ends(self._state)).values():
            fit.check(found.manifest.settings, self._settings)

    def step(self) -> None:
        try:
            self._restore_claims()
            if time.monotonic() >= self._next_survey:
                self._next_survey = time.monotonic() + SURVEY_SECONDS
                self._survey()
                self._context.journal.resolve("cluster")
        except KafkaException as error:
            self._context.journal.report("cluster", self._context.clients.explain(error))
            self._context.ending.wait(SURVEY_SECONDS)
        self._context.ending.wait(TICK_SECONDS)

    def _restore_claims(self) -> None:
        claims = {
            n: claim for n, claim in self._table.unrestored().items() if n < self._source.partitions
        }
        if not claims:
            self._watch_blocked(set())
            return
        # An earlier owner that can still commit wrote its records before we got the claim. Once
        # no transaction is open below today's end, the last manifest is final.
        written = self._topics.written_ends(self._state, claims)
        stable = self._topics.stable_ends(self._state)
        ends = {number: stable[number] for number in claims if stable[number] >= written[number]}
        self._watch_blocked(claims.keys() - ends.keys())
        manifests = self._reader.manifests(ends)
        starts = self._topics.starts(self._source, ends.keys() - manifests.keys())
        restored = []
        for number in sorted(filter(self._table.is_claimed, ends)):
            found = manifests.get(number)
            partition = (
                self._resume(number, found) if found else self._begin(number, starts[number])
            )
            self._searched.pop(number, None)
            if partition and self._table.install(partition, claims[number]):
                restored.append(number)
        if restored:
            self._context.journal.write(f"took partitions {restored}")
            self._next_survey = 0.0

    def _watch_blocked(self, blocked: set[int]) -> None:
        """The broker normally ends a dead writer's transaction soon. Say so if it does not."""
        now = time.monotonic()
        self._blocked_since = {number: self._blocked_since.get(number, now) for number in blocked}
        if late := sorted(
            n for n, since in self._blocked_since.items() if now - since > PATIENCE_SECONDS
        ):
            self._context.journal.report(
                "blocked",
                f"an open transaction blocks partitions {late} of topic {self._state.name}; "
                "if it hangs, end it with `kafka-transactions.sh find-hanging` and `abort`",
            )
        else:
            self._context.journal.resolve("blocked")

    def _begin(self, number: int, start: int) -> Partition:
        store = fit.new_store(self._settings, number, self._state.partitions)
        partition = Partition(number, store, Progress(self._source.id, start))
        partition.amend()
        return partition

    def _resume(self, number: int, found: Found) -> Partition | None:
        partition = self._load(number, found, digest=False)
        if partition is None:
            return None
        if found.manifest.settings != fit.describe(self._settings):
            partition.amend()
        if partition.progress.topic_id != self._source.id:
            self._context.journal.limited(
                "recreated",
                f"topic {self._source.name} is new: keeping the summary and reading from its start",
            )
            partition.amend(topic_id=self._source.id, offset=0)
        return partition

    def _survey(self) -> None:
        self._topics.confirm(self._source)
        self._topics.confirm(self._state)
        self._table.set_ends(self._topics.stable_ends(self._source))
        if not self._table.joined:
            return
        others = [n for n in range(self._state.partitions) if not self._table.is_claimed(n)]
        # Of the workers, only the one that solves the default clustering needs the whole stream.
        if self._settings.role == "worker" and not self._table.is_claimed(0):
            self._searched.clear()
            for number in others:
                self._table.forget(number)
        elif others:
            self._follow(others)
        self._table.caught_up = True

    def _follow(self, numbers: list[int]) -> None:
        stable = self._topics.stable_ends(self._state)
        ends = {n: stable[n] for n in numbers if stable[n] != self._searched.get(n)}
        manifests = self._reader.manifests(ends)
        for number, end in ends.items():
            self._restore_claims()  # nobody reads those meanwhile, so they go first
            if self._table.is_claimed(number):
                continue
            held = self._table.get(number)
            if held and held.stored.position >= end:
                continue  # our own last checkpoint, whose commit is not visible yet
            if self._copy(number, manifests.get(number), held):
                self._searched[number] = end

    def _copy(self, number: int, found: Found | None, held: Partition | None) -> bool:
        if found is None:
            self._table.forget(number)
            return True
        previous = held if held and held.is_digest else None
        if previous and previous.stored.position == found.position:
            return True
        copy = self._load(number, found, previous, digest=True)
        return copy is not None and self._table.install(copy)

    def _load(
        self, number: int, found: Found, previous: Partition | None = None, *, digest: bool
    ) -> Partition | None:
        """Return None if a newer checkpoint came and compaction took parts of this one."""
        fit.check(found.manifest.settings, self._settings)
        try:
            partition = self._reader.load(number, found, previous, digest)
        except UnusableState:
            newest = self._reader.manifests({number: self._topics.stable_ends(self._state)[number]})
            if newest.get(number) == found:
                raise
            return None
        fit.adapt(partition.store, self._settings, self._state.partitions)
        partition.recount()
        return partition
