"""How kernels are compiled, cached, called and spread over cores, and two instructions on bits."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

import numba
import platformdirs
import xxhash
from numba import extending
from numba.core import event, serialize, types
from numba.experimental import structref

from stream_fs.compiled.caching import MendingCache

#: For annotations: an item of a structured array, whose fields a kernel reads as attributes.
Record = Any
#: Comparing so many cells takes a kernel under a second. Python sees Ctrl-C only between kernels.
CELLS_AT_A_TIME = 2**30
# Numba's own annotations lack the options used here, and describe an intrinsic's definition, not its calls.
_njit: Any = numba.njit
_config: Any = numba.config
intrinsic: Any = extending.intrinsic
# Numba's folder is a global setting, and threads may import kernels at the same time.
_CACHE_SETTING = Lock()
# Numba calls this while it hands back a kernel's result, and does not check for an error. So a Ctrl-C that
# came during the kernel would be lost there, or crash. Python sees no signal in a call that is cached.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


@cache
def _cache_folder() -> str:
    # Numba notices an edit only in a kernel's own file, not in those that it draws on, so the folder
    # is named after all of them.
    package = Path(__file__).parents[1]
    sources = sorted(
        path
        for folder in ("compiled", "table", "counting", "methods", "alerts", "enumeration")
        for path in (package / folder).rglob("*.py")
    )
    digest = xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sources))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("stream-fs")
    return str(Path(root, digest))


def kernel(function: Callable[..., Any]) -> Any:
    """Compiles on first use, once per machine. The kernel runs without the GIL.

    It must return no named tuple: a Ctrl-C during its first call would crash Numba.
    """
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # Numba fixes the folder now, so other libraries' kernels are not affected.
    with _CACHE_SETTING:
        previous, _config.CACHE_DIR = _config.CACHE_DIR, _cache_folder()
        with suppress(RuntimeError):  # With no folder to write to, each process compiles for itself.
            compiled._cache = MendingCache(function)
        _config.CACHE_DIR = previous
    return compiled


# Steps of kernels allocate nothing, so they can skip counting references to arrays.
_STEP: Any = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}


def inner(function: Callable[..., Any]) -> Any:
    """A step of a kernel, which is inlined. It may neither allocate nor return an array."""
    return _njit(forceinline=True, **_STEP)(function)


def dispatched(name: str) -> Any:
    """A step that is whichever method of this name its first argument, a named tuple, has."""

    def call(owner: Any, *args: Any) -> Any:
        return getattr(owner, name)(*args)

    extending.overload(call, strict=False, jit_options={"forceinline": True, **_STEP})(
        lambda owner, *args: getattr(owner.instance_class, name)
    )
    return call


@structref.register
class _HandleType(types.StructRef):
    pass


class _Handle(structref.StructRefProxy):
    pass


structref.define_proxy(_Handle, _HandleType, ["contents"])


@kernel
def _hold(contents: Any) -> Any:
    return _Handle(contents)


_BOUND: dict[tuple[Any, int], tuple[Callable[..., Any], Any]] = {}


def bind(target: Any, contents: tuple[Any, ...], integers: int) -> Callable[..., Any]:
    """Fixes a kernel's first argument, which it reads as `handle.contents`. The others are integers.

    Passing arrays one by one costs microseconds a call, more than most events do.
    """
    handle = _hold(contents)
    handle_type = handle._numba_type_
    # Types are interned, and hashing one walks all its fields. Holding the type keeps its id its own.
    key = target, id(handle_type)
    if key not in _BOUND:
        _BOUND[key] = target.compile((handle_type, *[types.int64] * integers)), handle_type
    return partial(_BOUND[key][0], handle)


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def in_threads(work: Callable[[Any], Any], parts: Sequence[Any], threads: int) -> list[Any]:
    """The result for each part. Kernels give up the GIL, so they gain from threads."""
    if min(threads, len(parts)) <= 1:
        return [work(part) for part in parts]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))


def on_first_compile(announce: Callable[[], None]) -> None:
    """Calls `announce` once, if a kernel turns out not to be in the cache."""

    class Listener(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                self.announced = True
                announce()

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Listener())


@intrinsic
def count_bits(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(context: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, True))

    return types.int64(types.uint64), generate
