"""Turns a settings model into flags, and flags, variables and a TOML file into the model.

@click.command()
@options(FitSettings)
def fit(**given: Any) -> None:
    settings = load(FitSettings, given)
"""

import os
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click
from pydantic import BaseModel, ByteSize, ValidationError
from pydantic.fields import FieldInfo

from coreset_service.settings import ServerSettings, StreamSettings

Model = TypeVar("Model", bound=BaseModel)
Command = TypeVar("Command", bound=Callable[..., Any])
Values = dict[str, Any]

KAFKA_VARIABLE_PREFIX = "CORESET_X_"


def options(*models: type[BaseModel]) -> Callable[[Command], Command]:
    """Give a command a flag and a variable per field of the models, and --config and --stream."""
    fields = {name: field for model in models for name, field in model.model_fields.items()}
    decorators = [
        *(_field_option(name, field) for name, field in fields.items()),
        _option("config", "--config", metavar="FILE", help="TOML file with these options."),
        _option("stream", "--stream", metavar="NAME", help="Take only this stream of the file."),
    ]

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def load(model: type[Model], given: Values, defaults: Values | None = None) -> Model:
    """Build one model. A flag beats a variable, which beats the file."""
    streams = _layered(model, given)
    if any(values != streams[0] for values in streams):
        raise ValueError(f"{given['config']} declares several streams: choose one with --stream")
    return _validate(model, (defaults or {}) | streams[0])


def load_streams(given: Values) -> list[StreamSettings]:
    """Build every stream that the options declare."""
    streams = [_validate(StreamSettings, values) for values in _layered(StreamSettings, given)]
    for attribute in ("name", "group"):
        if len({getattr(stream, attribute) for stream in streams}) < len(streams):
            raise ValueError(f"two streams have the same {attribute}")
    return streams


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _option(name: str, *flags: str, **attributes: Any) -> Callable[[Command], Command]:
    return click.option(name, *flags, envvar=f"CORESET_{name.upper()}", default=None, **attributes)


def _field_option(name: str, field: FieldInfo) -> Callable[[Command], Command]:
    flag, text = _flag(name), field.description or ""
    if name == "kafka":
        return _option(name, "-X", multiple=True, metavar="OPTION=VALUE", help=text)
    if field.annotation is bool:
        flags = f"{flag}/--no-{flag[2:]}" if field.default else flag
        return _option(name, flags, is_flag=True, help=text)
    if field.default and not field.is_required():
        shown = field.default
        text += f" Default: {shown.human_readable() if isinstance(shown, ByteSize) else shown}."
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    return _option(name, flag, metavar="|".join(choices) or "VALUE", help=text)


def _layered(model: type[BaseModel], given: Values) -> list[Values]:
    """The model's raw values for each stream, the layers laid over one another."""
    flags = {name: value for name, value in given.items() if value is not None}
    flags["kafka"] = _kafka_options(given.get("kafka", ()))
    shared, tables = _read_file(given.get("config"), model)
    if chosen := given.get("stream"):
        tables = [table for table in tables if table.get("name", table.get("topic")) == chosen]
        if not tables:
            raise ValueError(f"--config declares no stream named {chosen!r}")
    return [_overlay(model, shared, table, flags) for table in tables or [{}]]


def _overlay(model: type[BaseModel], *layers: Values) -> Values:
    values = {name: value for layer in layers for name, value in layer.items()}
    values["kafka"] = dict(
        item for layer in layers for item in _dotted_items(layer.get("kafka", {}))
    )
    return {name: value for name, value in values.items() if name in model.model_fields}


def _kafka_options(pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise ValueError("-X takes OPTION=VALUE")
    variables = {
        name.removeprefix(KAFKA_VARIABLE_PREFIX).lower().replace("_", "."): value
        for name, value in os.environ.items()
        if name.startswith(KAFKA_VARIABLE_PREFIX)
    }
    return variables | dict(pair.split("=", 1) for pair in pairs)


def _read_file(path: str | None, model: type[BaseModel]) -> tuple[Values, list[Values]]:
    """The file's top-level keys, and those of each `[streams.NAME]` or `[[streams]]` table."""
    if path is None:
        return {}, []
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    tables = document.pop("streams", [])
    if isinstance(tables, dict) and all(isinstance(table, dict) for table in tables.values()):
        tables = [{"name": name, "topic": name, **table} for name, table in tables.items()]
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"{path}: declare each stream as a [streams.NAME] table")
    per_stream = {*StreamSettings.model_fields, *model.model_fields}
    server = set(ServerSettings.model_fields)
    shared = _checked_keys(document, per_stream | server, path)
    return shared, [_checked_keys(table, per_stream - server, path) for table in tables]


def _checked_keys(table: Values, known: set[str], path: str) -> Values:
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if unknown := sorted(values.keys() - known):
        raise ValueError(f"{path}: unknown or misplaced key {unknown[0]!r}")
    if not isinstance(values.get("kafka", {}), dict):
        raise ValueError(f"{path}: kafka must be a table of librdkafka options")
    return values


def _dotted_items(table: Values, prefix: str = "") -> Iterator[tuple[str, object]]:
    """TOML reads an unquoted `sasl.username` as nested tables, and `true` or `10` not as text."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _dotted_items(value, f"{prefix}{name}.")
        else:
            yield prefix + name, str(value).lower() if isinstance(value, int | float) else value


def _validate(model: type[Model], values: Values) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]  # Its "input" may be a secret, so only the message is shown.
        cause = first["msg"].removeprefix("Value error, ")
        if first["loc"]:
            flag = _flag(str(first["loc"][0]))
            cause = f"{flag} is required" if first["type"] == "missing" else f"{flag}: {cause}"
        raise ValueError(f"{values['name']}: {cause}" if "name" in values else cause) from None
