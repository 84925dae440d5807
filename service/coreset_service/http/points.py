"""Routes that take points from the caller: to assign, to price as centres, or to publish."""

from asyncio import to_thread
from typing import Annotated

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import ValidationError

from coreset_service.answers import BadQuestion, Problem, Snapshot, Solved
from coreset_service.answers.questions import blaming_the_question
from coreset_service.http import bodies, models
from coreset_service.http.queries import ObjectiveQuery, ProblemQuery
from coreset_service.http.replies import Reply, encode
from coreset_service.http.service import (
    answering_stream,
    find_stream,
    outcome,
    refusals,
    service_of,
)
from coreset_service.kafka import Publisher, PublishError
from coreset_service.settings import Layout

POINTS_BODY = bodies.documented(bodies.POINTS_CONTENT)
CENTERS_BODY = bodies.documented(
    {"application/json": {"schema": models.Centers.model_json_schema()}}
)

router = APIRouter(
    prefix="/v1/streams/{name}", tags=["points"], responses=refusals(403, 404, 413, 422, 429, 503)
)


@router.post(
    "/assign", response_model=models.Assignments, responses=refusals(409), openapi_extra=POINTS_BODY
)
async def assign(request: Request, name: str, query: Annotated[ProblemQuery, Query()]) -> Response:
    """Each point's cluster, distance and outlier score. The points are not added."""
    answers = answering_stream(request, name)
    settings = answers.node.settings
    scope, problem = query.scope(settings), query.problem_at(query.k, settings)
    async with bodies.body_of(request) as body:
        points = await to_thread(_coordinates, body, settings)
        solved, coverage = await outcome(answers.ask(scope, query.fresh, _solved, problem))
        return (await to_thread(_assignments, points, solved, coverage, problem)).response()


@router.post("/cost", responses=refusals(409), openapi_extra=CENTERS_BODY)
async def cost(
    request: Request, name: str, query: Annotated[ObjectiveQuery, Query()]
) -> models.Cost:
    """What the caller's own centres would cost on the selected data."""
    answers = answering_stream(request, name)
    settings = answers.node.settings
    scope, objective = query.scope(settings), query.chosen_objective(settings)
    async with bodies.body_of(request) as body:
        return await outcome(answers.ask_once(scope, query.fresh, _cost, objective, body))


@router.post("/points", openapi_extra=POINTS_BODY)
async def points(request: Request, name: str) -> models.Published:
    """Publish to the stream's topic, if that is enabled. Answers once the broker has the points."""
    settings = find_stream(request, name).node.settings
    if reason := bodies.why_not_publishable(settings):
        raise HTTPException(403, reason)
    async with bodies.body_of(request) as body:
        return await to_thread(_publish, body, settings, service_of(request).publishers[name])


def _coordinates(body: bytes, layout: Layout) -> np.ndarray:
    """A point to assign needs no weight, time, key or id."""
    place = layout.model_dump(include={"fields", "dim", "vector_field", "geometry", "scales"})
    return bodies.decode_all(bodies.split_points(body, layout), Layout(**place)).points


def _solved(snapshot: Snapshot, problem: Problem) -> tuple[Solved, models.Coverage]:
    _require_data(snapshot)
    return snapshot.solve(problem), snapshot.coverage


def _require_data(snapshot: Snapshot) -> None:
    if not snapshot.stream.weight:
        raise HTTPException(409, "no data: the stream has no points for this query yet")


def _assignments(
    points: np.ndarray, solved: Solved, coverage: models.Coverage, problem: Problem
) -> Reply:
    labels, distances = solved.solution.assign(points)
    ids, scores = np.array(solved.names.ids)[labels], solved.solution.outlier_scores(points)
    rows = zip(ids.tolist(), distances.tolist(), scores.tolist(), strict=True)
    answer = models.Assignments(
        **dict(coverage),
        objective=problem.objective,
        k=problem.k,
        assignments=[{"cluster": c, "distance": d, "outlier_score": s} for c, d, s in rows],
    )
    return Reply(encode(answer))


def _cost(snapshot: Snapshot, objective: str, body: bytes) -> models.Cost:
    try:
        given = models.Centers.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadQuestion(f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}") from None
    _require_data(snapshot)
    with blaming_the_question():
        total = snapshot.stream.cost(objective, given.centers, given.directions)
    return models.Cost(**dict(snapshot.coverage), objective=objective, cost=total)


def _publish(body: bytes, layout: Layout, publisher: Publisher) -> models.Published:
    messages = bodies.split_points(body, layout)
    if max(map(len, messages), default=0) > bodies.MAX_MESSAGE_BYTES:
        raise HTTPException(413, f"one message may take at most {bodies.MAX_MESSAGE_BYTES} bytes")
    batch = bodies.decode_all(messages, layout)
    try:
        publisher.send(messages)
    except PublishError as error:
        raise HTTPException(503, f"{error}; some of the points may have arrived") from None
    return models.Published(published=len(batch.points))
