"""What a user may have to say about a text file."""

import codecs
from typing import Annotated, Literal

from pydantic import Field, field_validator

from coreset_service.settings import Settings


class FileOptions(Settings, frozen=True):
    encoding: str = "utf-8-sig"
    """Encoding of a text file, such as cp1252 or utf-16."""
    delimiter: Annotated[str, Field(pattern=r"^[\t -!#-~]$")] | None = None
    """What separates a CSV file's cells, if the file does not make it plain."""
    decimal: Literal["point", "comma"] | None = None
    """A CSV file's decimal mark, if its numbers do not make it plain."""

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding") from None
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
