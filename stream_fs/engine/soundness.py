"""Keeps a dataset from being used once a change to it has been cut short."""

from types import TracebackType

from stream_fs.errors import StreamFSError, UnsoundError


class Soundness:
    """A context for each change. Our own errors come before anything changes, but others come anywhere."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._cause: str | None = None

    def check(self) -> None:
        if self._cause:
            raise UnsoundError(
                f"dataset {self._name!r} cannot be used, as a change to it was cut short by {self._cause}; "
                "load a snapshot, or start a new dataset"
            )

    __enter__ = check

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        if error is not None and not isinstance(error, StreamFSError):
            self._cause = self._cause or type(error).__name__
            # Numba wraps what is raised while it converts a kernel's arguments or result.
            while isinstance(error, SystemError):
                error = error.__cause__
            if isinstance(error, KeyboardInterrupt):
                self._cause = type(error).__name__
                raise error from None
