"""What `forked` imports once. It holds nothing of stream-fs, which each process imports for itself."""

import os
from importlib import import_module

os.environ["OMP_NUM_THREADS"] = "1"

for name in ("aiokafka", "click", "faust.web.drivers.aiohttp", "faust.app", "kafka", "msgspec", "structlog"):
    import_module(name)
# Numba would do this as it loads its first kernel.
import_module("numba.core.registry").cpu_target.target_context.refresh()
