"""Files and standard input to batches of points, or to messages."""

from coreset_service.files.options import FileOptions
from coreset_service.files.reader import PointFile, read_batches, read_messages
from coreset_service.files.skipped import Skipped

__all__ = ["FileOptions", "PointFile", "Skipped", "read_batches", "read_messages"]
