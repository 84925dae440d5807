"""Routes for the objectives that are not clusterings."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from coreset_service.answers import Answers, Snapshot
from coreset_service.answers.fits import Decomposition, FitQuestion, Regression
from coreset_service.answers.questions import blaming_the_question
from coreset_service.http.queries import FitQuery, ObjectiveQuery
from coreset_service.http.repeats import RepeatableRoute, respond
from coreset_service.http.replies import Reply, encode
from coreset_service.http.service import answering_stream, refusals

router = APIRouter(
    prefix="/v1/streams/{name}",
    tags=["answers"],
    route_class=RepeatableRoute,
    responses=refusals(404, 422, 429, 503),
)


class RegressionQuery(FitQuery):
    target: str | None = None
    """The field to predict from the others. Default: the last."""


@router.get("/regression", response_model=Regression)
async def regression(
    request: Request, name: str, query: Annotated[RegressionQuery, Query()]
) -> Response:
    """A linear fit of one field to the others, on the selected data."""
    answers = answering_stream(request, name)
    objective = query.chosen_objective(answers.node.settings, "regression")
    return await _ask(request, answers, query, FitQuestion(objective, query.target, query.outliers))


@router.get("/cur", response_model=Decomposition)
async def cur(request: Request, name: str, query: Annotated[ObjectiveQuery, Query()]) -> Response:
    """A low-rank approximation of the selected data by some of its own fields and points."""
    answers = answering_stream(request, name)
    objective = query.chosen_objective(answers.node.settings, "cur")
    return await _ask(request, answers, query, FitQuestion(objective))


async def _ask(
    request: Request, answers: Answers, query: ObjectiveQuery, question: FitQuestion
) -> Response:
    scope = query.scope(answers.node.settings)
    return await respond(request, lambda: answers.ask(scope, query.fresh, _reply, question))


def _reply(snapshot: Snapshot, question: FitQuestion) -> Reply:
    started = time.perf_counter()
    with blaming_the_question():
        answer = question.answer(snapshot.stream, snapshot.settings, **dict(snapshot.coverage))
    snapshot.on_solve(question.objective, time.perf_counter() - started)
    return Reply(encode(answer))
