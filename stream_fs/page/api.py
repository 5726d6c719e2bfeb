"""Answers questions from a history, once that has caught up with its topics."""

import asyncio
from bisect import bisect_right
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, get_type_hints

from msgspec import Meta, Struct

from stream_fs.errors import BrokerError, StreamFSError
from stream_fs.page.answers import Alerts, Datasets, Detail, Rejections, Unknown, Updates
from stream_fs.page.history import History, Part
from stream_fs.page.logs import Span
from stream_fs.text import listed, quoted

MAX_LIMIT = 1_000

#: Returns once the history holds all that was published before the call, or raises BrokerError.
CatchUp = Callable[[Part], Awaitable[None]]
Limit = Annotated[int, Meta(ge=1, le=MAX_LIMIT, description="The most to give.")]


class Query(Struct, kw_only=True, forbid_unknown_fields=True):
    """What follows the ? of an address."""


class Listing(Query):
    limit: Limit = MAX_LIMIT
    after: Annotated[str, Meta(description="Only names that sort after this one.")] = ""
    containing: Annotated[str, Meta(description="Only names that hold this text, in any case.")] = ""


class Named(Query):
    name: Annotated[
        str, Meta(description="Stands for the name in the path, since clients cannot put . or .. there.")
    ]


class Paging(Named):
    limit: Limit = MAX_LIMIT
    after: Annotated[int | None, Meta(description="An answer's `last`, for the ones that follow.")] = None
    before: Annotated[int | None, Meta(description="An answer's `first`, for the ones before.")] = None


class Whose(Query):
    dataset: Annotated[str | None, Meta(description="Only those that name this dataset.")] = None


class UnknownDataset(StreamFSError):
    def __init__(self, name: str, names: list[str]) -> None:
        others = f"the datasets are {listed(names)}" if names else "there are none yet"
        super().__init__(f"there is no dataset {quoted(name)}; {others}")
        self.answer = Unknown(
            error=str(self), datasets=names[:MAX_LIMIT], more=max(0, len(names) - MAX_LIMIT)
        )


class Api:
    def __init__(self, history: History, catch_up: CatchUp) -> None:
        self._history, self._catch_up = history, catch_up

    async def datasets(self, query: Listing) -> Datasets:
        """The datasets, and how each stands now."""
        notes = await self._catch_up_on_datasets()
        names = [name for name in self._history.names() if query.containing.lower() in name.lower()]
        names = names[bisect_right(names, query.after) :]
        summaries = [self._history.summary(name) for name in names[: query.limit]]
        for summary in summaries if notes else ():
            summary.raised = None
        return Datasets(datasets=summaries, more=len(names) - len(summaries), notes=notes)

    async def dataset(self, query: Named) -> Detail:
        """A dataset's reduct, current rows and raised alerts."""
        notes = await self._catch_up_on_datasets()
        detail = self._history.detail(self._known(query.name))
        if notes:
            detail.raised, detail.notes = None, notes
        return detail

    async def updates(self, query: Paging) -> Updates:
        """A dataset's newest updates, or those before or after a place."""
        await self._catch_up_on("updates", "standings")
        return self._history.updates(self._known(query.name), Span(query.limit, query.after, query.before))

    async def alerts(self, query: Paging) -> Alerts:
        """A dataset's newest alerts, or those before or after a place."""
        if notes := await self._catch_up_on_datasets():
            self._known(query.name)
            raise BrokerError(notes[0])
        return self._history.alerts(self._known(query.name), Span(query.limit, query.after, query.before))

    async def rejections(self, query: Whose) -> Rejections:
        """How many events were rejected, and the newest of them."""
        await self._catch_up("rejections")
        return self._history.rejected.answer(query.dataset)

    async def _catch_up_on(self, *parts: Part) -> None:
        await asyncio.gather(*map(self._catch_up, parts))

    async def _catch_up_on_datasets(self) -> list[str]:
        """Gives the cause if alerts cannot be read, as the rest is of use without them."""

        async def alerts() -> list[str]:
            try:
                await self._catch_up("alerts")
            except BrokerError as error:
                return [f"alerts cannot be read: {error}"]
            return []

        return (await asyncio.gather(self._catch_up_on("updates", "standings"), alerts()))[1]

    def _known(self, name: str) -> str:
        if name not in self._history:
            existing = (other for other in self._history.names() if not self._history.summary(other).dropped)
            raise UnknownDataset(name, list(existing))
        return name


PATHS: dict[str, Callable[..., Awaitable[Struct]]] = {
    "/api/datasets": Api.datasets,
    "/api/datasets/{name}": Api.dataset,
    "/api/datasets/{name}/updates": Api.updates,
    "/api/datasets/{name}/alerts": Api.alerts,
    "/api/rejections": Api.rejections,
}


def types_of(operation: Callable[..., Any]) -> tuple[type[Query], type[Struct]]:
    """Those of its query and its answer."""
    hints = get_type_hints(operation)
    return hints["query"], hints["return"]
