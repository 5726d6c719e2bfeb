"""The Faust app: the group's member as its service, and the probes, metrics, page and API on its web server.

Faust's agents and tables are left out, because they commit past records that they fail on.
"""

import asyncio
import gc
import signal
from collections.abc import Callable, Iterable
from typing import Any, cast

import faust
import structlog
from aiohttp import web
from faust.app.base import BootStrategy
from faust.web.base import BlueprintManager
from faust.web.drivers.aiohttp import Web
from prometheus_client.aiohttp import make_aiohttp_handler

from stream_fs.compiled import on_first_compile
from stream_fs.kafka.topics import ALERTS
from stream_fs.kafka.worker.group import Member
from stream_fs.kafka.worker.memory import MemoryGuard
from stream_fs.kafka.worker.metrics import registry_of
from stream_fs.kafka.worker.options import WorkerOptions
from stream_fs.kafka.worker.status import WorkerStatus
from stream_fs.kafka.worker.tail import Tails
from stream_fs.page.api import Api
from stream_fs.page.routes import APPLICATION_OPTIONS, page_routes

log = structlog.get_logger()


class _WebServerOnly(BootStrategy):
    def server(self) -> Iterable[Any]:
        return self.web_server()


class _App(faust.App):
    BootStrategy = _WebServerOnly

    async def on_first_start(self) -> None:
        """Makes no folders: a worker needs no disk."""

    async def on_start(self) -> None:
        # Faust would make a producer of its own here.
        self.finalize()

    async def on_started(self) -> None:
        """There are no tables to wait for."""
        await self.on_started_init_extra_services()


class _Membership(faust.Service):
    def __init__(self, member: Member) -> None:
        super().__init__()
        self._member = member

    async def on_start(self) -> None:
        self._member.start()

    async def on_stop(self) -> None:
        await self._member.stop()


def _probe(why_not: Callable[[], str | None]) -> Callable[[web.Request], Any]:
    async def answer(_: web.Request) -> web.Response:
        cause = why_not()
        return web.Response(text=f"{cause or 'ok'}\n", status=503 if cause else 200)

    return answer


def _add_routes(site: web.Application, options: WorkerOptions, status: WorkerStatus) -> None:
    tails = Tails(options.connection, lambda: bool(status.topics) and ALERTS not in status.topics)
    site.on_shutdown.append(lambda _: tails.close())
    site.add_routes(
        [
            web.get("/healthz", _probe(lambda: status.why_unhealthy(options.stall_timeout))),
            web.get("/readyz", _probe(status.why_unready)),
            web.get("/metrics", make_aiohttp_handler(registry_of(status))),
            *page_routes(Api(tails.history, tails.catch_up)),
        ]
    )


async def serve(options: WorkerOptions) -> None:
    """Runs until SIGTERM or SIGINT, or raises what stopped it."""
    on_first_compile(lambda: log.info("compiling kernels, which happens once on a machine"))

    status = WorkerStatus(MemoryGuard(options.max_memory))
    member, loop = Member(options, status), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, member.end)
    app = _App(
        options.group,
        web_bind=options.host,
        web_port=options.port,
        web_in_thread=False,
        web_application_options=APPLICATION_OPTIONS,
        loop=loop,
    )
    app.web.blueprints = BlueprintManager()  # Faust's own pages tell of agents and tables.
    _add_routes(cast(Web, app.web).web_app, options, status)
    app.service(_Membership(member))  # type: ignore[arg-type]

    # A fetch makes tens of thousands of short-lived objects, and none of them in a cycle.
    gc.freeze()
    gc.set_threshold(200_000, 10, 10)

    await app.start()
    log.info("started", host=options.host, port=options.port, group=options.group)
    try:
        await member.ending
    finally:
        await app.stop()
    log.info("stopped")
