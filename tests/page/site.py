"""The page and its API on loopback, over a history that a test writes."""

import asyncio
import json
from pathlib import Path
from threading import Thread
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import ProxyHandler, build_opener

import jsonschema
from aiohttp import web

from stream_fs.errors import BrokerError
from stream_fs.page import History
from stream_fs.page.api import Api
from stream_fs.page.routes import APPLICATION_OPTIONS, page_routes

OPENAPI = Path(__file__).parents[2] / "schemas" / "openapi.json"
_DOCUMENT = json.loads(OPENAPI.read_text())
_OPENER = build_opener(ProxyHandler({}))


def ask(port, path, name="", /, status=200, **query):
    """The answer at one of OpenAPI's paths. It must have this status, and meet its schema."""
    address = f"http://127.0.0.1:{port}{path.format(name=quote(name, safe=''))}?{urlencode(query)}"
    try:
        response = _OPENER.open(address, timeout=60)
    except HTTPError as error:
        response = error
    with response:
        answer = json.load(response)
    assert response.status == status, answer
    content = _DOCUMENT["paths"][path]["get"]["responses"][str(status)]["content"]
    schema = content[response.headers.get_content_type()]["schema"]
    jsonschema.Draft202012Validator(schema | {"components": _DOCUMENT["components"]}).validate(answer)
    return answer


class Site:
    def __init__(self):
        self.history, self.port = History(), 0
        #: For each part of the history that cannot be read, why not.
        self.obstacles = {}
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever)
        self._thread.start()
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    def ask(self, *details, **query):
        return ask(self.port, *details, **query)

    def start(self):
        app = web.Application(**APPLICATION_OPTIONS)
        app.add_routes(page_routes(Api(self.history, self._catch_up)))
        self._runner = web.AppRunner(app)
        self._run(self._runner.setup())
        self._run(web.TCPSite(self._runner, "127.0.0.1", self.port).start())
        self.port = self._runner.addresses[0][1]

    def stop(self):
        self._run(self._runner.cleanup())

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _catch_up(self, part):
        if part in self.obstacles:
            raise BrokerError(self.obstacles[part])

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
