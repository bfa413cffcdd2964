"""The units' HTTPS endpoint. A unit is known before a byte of its body is read."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypeVar

from fastapi import Depends, FastAPI, Path, Query, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from edge.core.errors import SoftpedalError, SyncError
from edge.protocol.messages import MAX_MESSAGE_BYTES, PIECE_BYTES, Distress, Hello, decode, encode
from edge.protocol.packing import MAX_UPLOAD_BYTES
from trainer.archive.catalogue import Catalogue
from trainer.archive.keys import signed_lists
from trainer.archive.software import wheel_piece
from trainer.archive.units import Unit
from trainer.hub import unit_requests
from trainer.hub.enrolment import identify
from trainer.hub.rate_limit import RateLimit
from trainer.hub.unit_reports import take_distress
from trainer.releases.publishing import released_file

log = logging.getLogger(__name__)

_ENROL_AGAIN = "Enrol it again, with a new file or by writing its card again. It keeps its trips."
T = TypeVar("T")

BODY_S = 120
Digest = Annotated[str, Path(pattern=r"^[0-9a-f]{64}$")]
Offset = Annotated[int, Query(ge=0, le=2**31)]


def endpoint(catalogue: Catalogue, clock: Callable[[], float] = time.monotonic) -> FastAPI:
    app, rate_limit = FastAPI(openapi_url=None), RateLimit(clock)
    # SQLite has one writer, and a queue is fairer than many threads that wait on its lock.
    one_thread = ThreadPoolExecutor(1)

    async def ask(job: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(one_thread, job, catalogue, *arguments)

    def spend(request: Request, token: str) -> None:
        if wait_s := rate_limit.spend(token, request.client.host if request.client else ""):
            raise HTTPException(429, f"Too many requests. Try again in {wait_s} s.", {"Retry-After": str(wait_s)})

    async def caller(request: Request) -> Unit:
        spend(request, token := request.headers.get("authorization", "").removeprefix("Bearer "))
        unit = await ask(_known, token)
        if unit is None or unit.revoked:
            raise HTTPException(401, f"This unit is {'revoked' if unit else 'not known'}. {_ENROL_AGAIN}")
        rate_limit.know(token)
        return unit

    known = Depends(caller)

    @app.get("/v1/keys")
    async def key_lists(request: Request) -> Response:
        """Open to all, for a unit that does not trust this certificate yet. It holds only public keys."""
        spend(request, "")
        return Response(encode(signed_lists(catalogue.home)))

    @app.get("/v1/ping")
    async def ping(unit: Unit = known) -> Response:
        return Response()

    @app.post("/v1/hello")
    async def hello(request: Request, unit: Unit = known) -> Response:
        return Response(
            encode(await ask(unit_requests.greet, unit, decode(await _body(request, MAX_MESSAGE_BYTES), Hello)))
        )

    @app.post("/v1/distress")
    async def distress(request: Request, unit: Unit = known) -> Response:
        await ask(take_distress, unit, decode(await _body(request, MAX_MESSAGE_BYTES), Distress))
        return Response()

    @app.put("/v1/uploads/{digest}")
    async def upload(request: Request, digest: Digest, size: int, offset: Offset, unit: Unit = known) -> Response:
        if not 0 < size <= MAX_UPLOAD_BYTES:
            raise HTTPException(413, f"A trip may take {MAX_UPLOAD_BYTES:,} bytes at most.")
        return Response(
            encode(await ask(unit_requests.take_piece, unit, digest, size, offset, await _body(request, PIECE_BYTES)))
        )

    @app.get("/v1/files/{digest}")
    async def file(digest: Digest, offset: Offset, unit: Unit = known) -> Response:
        if (piece := await asyncio.to_thread(wheel_piece, catalogue.home, digest, offset)) is not None:
            return Response(piece)
        if (content := await ask(_file, unit, digest)) is None:
            raise HTTPException(404, "That file is not in this vehicle's newest release. Sync again.")
        return Response(content[offset : offset + 2 * PIECE_BYTES])

    for kind in (HTTPException, SoftpedalError, OSError):
        app.add_exception_handler(kind, _in_words)
    return app


def _known(catalogue: Catalogue, token: str) -> Unit | None:
    with catalogue.transaction(write=False):
        return identify(catalogue, token)


def _file(catalogue: Catalogue, unit: Unit, digest: str) -> bytes | None:
    with catalogue.transaction(write=False):
        return released_file(catalogue, catalogue.vehicle_by_key(unit.vehicle), digest)


async def _body(request: Request, limit: int) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_S):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise HTTPException(413, f"This request may take {limit:,} bytes at most.")
    except (ClientDisconnect, TimeoutError) as error:
        raise HTTPException(400, "The request was cut short.") from error
    return bytes(body)


def _in_words(request: Request, error: Exception) -> Response:
    # Hanging up spares reading the rest of a body that is not wanted.
    close = {"Connection": "close"}
    if isinstance(error, HTTPException):
        # A unit that is told to wait stays on the line, or a reset could overtake that answer.
        return PlainTextResponse(error.detail, error.status_code, error.headers if error.status_code == 429 else close)
    if isinstance(error, SyncError):
        return PlainTextResponse(str(error), 422, close)
    log.error("%s", error)
    return PlainTextResponse("It cannot store anything just now. Check its disk and its log.", 503, close)
