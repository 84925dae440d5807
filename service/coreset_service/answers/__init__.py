"""From a stream's summaries to answers: snapshots, shared solves and stable cluster ids."""

from coreset_service.answers.answers import Answers
from coreset_service.answers.describe import describe
from coreset_service.answers.questions import BadQuestion, Busy, NoAnswer, Problem, Scope
from coreset_service.answers.snapshot import Snapshot, Solved

__all__ = [
    "Answers",
    "BadQuestion",
    "Busy",
    "NoAnswer",
    "Problem",
    "Scope",
    "Snapshot",
    "Solved",
    "describe",
]
