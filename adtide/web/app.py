"""The HTTP server: its routes, who may use them, and what becomes of a failure."""

import logging
import socket
import time
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from adtide.web import api, dashboard
from adtide.web.access import Access, names_loopback
from adtide.web.lists import Lists
from adtide.web.metrics import Metrics
from adtide.web.rankings import NotReadyError, Rankings
from adtide.web.replies import BAD_VALUE, problem, reply
from adtide.web.vitals import Vitals
from models import limits
from models.errors import UserError
from models.refusals import Cause
from storage.database import DatabaseAwayError
from streams.decode import RefusedError

log = logging.getLogger(__name__)

_URL_BYTES = 32 << 10
_PROBES = ("/healthz", "/readyz")
_CAUSES = {404: "not-found", 405: "wrong-method", 413: Cause.TOO_LARGE}


async def serve(
    listener: socket.socket,
    access: Access,
    rankings: Rankings,
    lists: Lists,
    vitals: Vitals,
    is_ticking: Callable[[], bool],
) -> web.AppRunner:
    async def healthz(_: web.Request) -> web.Response:
        return reply({"status": "ok"}) if is_ticking() else problem(503, "frozen", "The worker does not respond.")

    async def readyz(_: web.Request) -> web.Response:
        rankings.ready()
        return reply({"status": "ok"})

    metrics = Metrics(vitals)
    app = web.Application(middlewares=[_guard(access, metrics)], client_max_size=limits.LINE_BYTES)
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", metrics.scrape)])
    app.add_routes([*api.routes(rankings, lists), *dashboard.routes(lists, vitals)])
    logging.getLogger("aiohttp.server").disabled = True  # it quotes malformed requests, with their queries and tokens
    runner = web.AppRunner(app, access_log=None, max_line_size=_URL_BYTES, handler_cancellation=True)
    await runner.setup()
    await web.SockSite(runner, listener, backlog=socket.SOMAXCONN).start()
    return runner


def _guard(access: Access, metrics: Metrics) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        began = time.perf_counter()
        refusal = _refusal(request, access)
        response = await _handle(request, handler) if refusal is None else refusal
        response.headers["X-Content-Type-Options"] = "nosniff"
        resource = request.match_info.route.resource
        metrics.observe(resource.canonical if resource is not None else "other", response.status, began)
        return response

    return guard


def _refusal(request: web.Request, access: Access) -> web.Response | None:
    if not access.token:
        local = names_loopback(request.headers.get("Host", ""))
        return None if local else problem(403, "wrong-host", "Without a token, the Host header must name loopback.")
    if request.path in _PROBES or access.knows(request.headers.get("Authorization", "")):
        return None
    refusal = problem(401, "unauthorized", "Send the token as `Authorization: Bearer TOKEN`.")
    refusal.headers.extend([("WWW-Authenticate", f'{scheme} realm="adtide"') for scheme in ("Bearer", "Basic")])
    return refusal


async def _handle(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RefusedError as refused:
        return problem(400, refused.cause, refused.detail)
    except web.HTTPException as error:
        response = problem(error.status, _CAUSES.get(error.status, "bad-request"), error.text or error.reason)
        response.headers.extend((name, value) for name, value in error.headers.items() if name == "Allow")
        return response
    except (web.RequestPayloadError, ConnectionError):
        return problem(400, "bad-request", "The request's body cannot be read.")
    except NotReadyError as error:
        return problem(503, "not-ready", str(error))
    except DatabaseAwayError:
        return problem(503, "database-away", "The database is away, and the answer is not held in memory.")
    except UserError as error:
        return problem(400, BAD_VALUE, str(error))
    except Exception:
        log.exception("A request failed.")
        return problem(500, "internal", "The request failed; the worker's log says why.")
