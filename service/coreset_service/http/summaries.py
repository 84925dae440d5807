"""Routes that answer from a snapshot: the coreset, a clustering, cost against k."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from coreset_service.answers import BadQuestion
from coreset_service.answers.elbow import default_ks
from coreset_service.http import downloads, models, replies
from coreset_service.http.queries import ClusteringQuery, CoresetQuery, CurveQuery
from coreset_service.http.repeats import RepeatableRoute, respond
from coreset_service.http.service import answering_stream, refusals

router = APIRouter(
    prefix="/v1/streams/{name}",
    tags=["answers"],
    route_class=RepeatableRoute,
    responses=refusals(404, 422, 429, 503),
)


@router.get(
    "/clustering",
    response_model=models.Clustering,
    responses={200: {"content": {"application/geo+json": {}}}},
)
async def clustering(
    request: Request, name: str, query: Annotated[ClusteringQuery, Query()]
) -> Response:
    """The clusters of the selected data."""
    answers = answering_stream(request, name)
    settings = answers.node.settings
    scope, problem = query.scope(settings), query.problem_at(query.k, settings)
    if query.format == "geojson" and settings.geometry != "geo":
        raise BadQuestion("format: geojson needs a stream with --geometry geo")
    details = problem, query.examples, query.points, query.format
    return await respond(
        request, lambda: answers.ask(scope, query.fresh, replies.clustering, *details)
    )


@router.get(
    "/coreset",
    response_model=models.Coreset,
    responses={200: {"content": {"text/csv": {}, downloads.BINARY: {}}}},
)
async def coreset(request: Request, name: str, query: Annotated[CoresetQuery, Query()]) -> Response:
    """Real input points, with weights, that stand for all the selected data."""
    answers = answering_stream(request, name)
    if query.format == "bytes" and query.size:
        raise BadQuestion("size: format=bytes always holds the whole summary")
    scope = query.scope(answers.node.settings)
    return await respond(
        request,
        lambda: answers.ask(scope, query.fresh, downloads.coreset, query.size, query.format),
    )


@router.get("/cost-curve", response_model=models.CostCurve)
async def cost_curve(
    request: Request, name: str, query: Annotated[CurveQuery, Query()]
) -> Response:
    """The cost at several values of k, and a suggested k."""
    answers = answering_stream(request, name)
    settings = answers.node.settings
    ks = sorted(set(query.ks)) or default_ks(settings.k)
    scope, problems = query.scope(settings), tuple(query.problem_at(k, settings) for k in ks)
    return await respond(
        request, lambda: answers.ask(scope, query.fresh, replies.cost_curve, problems)
    )
