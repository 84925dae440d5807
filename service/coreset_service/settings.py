"""What a stream is: where its messages come from, how to read them and what to keep."""

from typing import Literal

from pydantic import BaseModel, SecretStr


class Layout(BaseModel, frozen=True, extra="forbid"):
    """Where a message or a file's row keeps each part of a point."""

    fields: tuple[str, ...] = ()
    dim: int | None = None
    vector_field: str | None = None
    weight_field: str | None = None
    time_field: str | None = None
    key_field: str | None = None
    id_field: str | None = None
    geometry: Literal["euclidean", "geo", "cosine"] = "euclidean"
    scales: tuple[float, ...] | None = None

    @property
    def dimension(self) -> int:
        return self.dim or len(self.fields)


class StreamSettings(Layout, frozen=True):
    """One topic and its summary. Durations are in seconds."""

    brokers: str
    topic: str
    name: str
    group: str
    kafka: dict[str, SecretStr] = {}
    registry_url: SecretStr | None = None
    k: int = 20
    size: int | None = None
    objectives: tuple[str, ...] = ()
    seed: int = 0
    window: float | None = None
    clock: Literal["wall", "event"] = "wall"
    max_keys: int = 1000
    key_expiry: float | None = None
    memory: int = 512 << 20
    role: Literal["worker", "api", "all"] = "all"
    checkpoints: bool = True
    checkpoint_interval: float = 5.0
    output_topic: str | None = None
    allow_publish: bool = False
