"""The live page and its API, as aiohttp routes."""

import asyncio
from functools import cache, partial
from typing import Any

import msgspec
from aiohttp import web

from stream_fs.errors import BrokerError
from stream_fs.limits import MAX_NAME_LENGTH
from stream_fs.page.answers import Problem
from stream_fs.page.api import PATHS, Api, UnknownDataset, types_of
from stream_fs.page.document import render_live
from stream_fs.page.openapi import openapi_text

#: For `web.Application`. A character of a name takes up to 12 in an address, and the default is too few.
APPLICATION_OPTIONS: dict[str, Any] = {"handler_args": {"max_line_size": 32 * MAX_NAME_LENGTH}}

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
# Braces and newlines too. A slash needs encoding only where the name ends like a path.
_ANY_NAME = r"{name:[\s\S]+}"


def page_routes(api: Api) -> list[web.RouteDef]:
    document = cache(lambda: render_live().encode())

    async def page(_: web.Request) -> web.Response:
        return web.Response(body=await asyncio.to_thread(document), content_type="text/html", charset="utf-8")

    async def description(_: web.Request) -> web.Response:
        return web.json_response(text=openapi_text(), headers=_HEADERS)

    return [
        web.get("/", page),
        web.get("/api/openapi.json", description),
        # The longer paths first, or a name would take in their ends.
        *(
            web.get(path.replace("{name}", _ANY_NAME), partial(_answer, api, path))
            for path in sorted(PATHS, key=len, reverse=True)
        ),
    ]


async def _answer(api: Api, path: str, request: web.Request) -> web.Response:
    operation = PATHS[path]
    try:
        query = msgspec.convert({**request.match_info, **request.query}, types_of(operation)[0], strict=False)
    except msgspec.ValidationError as error:
        return _json(Problem(error=f"not a valid query: {error}"), 400)
    try:
        return _json(await operation(api, query))
    except UnknownDataset as error:
        return _json(error.answer, 404)
    except BrokerError as error:
        return _json(Problem(error=str(error)), 503, {"Retry-After": "2"})


def _json(answer: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(answer)
    return web.json_response(body=body, status=status, headers=_HEADERS | (headers or {}))
