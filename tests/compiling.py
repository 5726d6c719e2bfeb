"""Has each kernel compiled by one of xdist's workers. Any other that needs it waits, and reads the cache."""

import pytest
import xxhash
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher


@pytest.fixture(scope="session", autouse=True)
def compiling_in_turns(shared_folder):
    compile_now = Dispatcher.compile

    def compile_in_turn(dispatcher, signature):
        if not dispatcher.stats.cache_path:
            return compile_now(dispatcher, signature)
        function = dispatcher.py_func
        name = xxhash.xxh3_64_hexdigest(f"{function.__module__}.{function.__qualname__}{signature}".encode())
        # Numba's lock comes first, as it does when one kernel calls another.
        with global_compiler_lock, FileLock(shared_folder / "kernels" / name):
            return compile_now(dispatcher, signature)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Dispatcher, "compile", compile_in_turn)
        yield
