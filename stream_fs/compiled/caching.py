"""Numba's cache of a kernel, but one that outlives a damaged file."""

import pickle
from typing import Any

from numba.core.caching import FunctionCache


class MendingCache(FunctionCache):
    """Numba does not sync what it writes, so a power cut can leave a file empty or cut short."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except EOFError, pickle.UnpicklingError:
            try:
                self.flush()
            except OSError:
                self.disable()
            return None
