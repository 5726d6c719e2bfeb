import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import pytest

from stream_fs.compiled import kernel

KEPT = []


def doubled(number):
    return 2 * number


def lasting_kernel():
    """Numba keeps a weak proxy of each that it has compiled, and River's checks trip over a dead one."""
    KEPT.append(kernel(doubled))
    return KEPT[-1]


def test_kernels_defined_in_several_threads_share_one_cache_folder(tmp_path, monkeypatch):
    """A worker's partitions import their methods side by side."""
    monkeypatch.chdir(tmp_path)
    setting, expected = numba.config.CACHE_DIR, kernel(doubled).stats.cache_path
    with ThreadPoolExecutor(8) as pool:
        paths = {compiled.stats.cache_path for compiled in pool.map(kernel, [doubled] * 400)}
    assert paths == {expected}
    assert Path(expected).is_absolute()
    assert setting == numba.config.CACHE_DIR


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_file_in_the_cache_is_compiled_again(tmp_path, monkeypatch, suffix, kept):
    monkeypatch.setattr("stream_fs.compiled._cache_folder", lambda: str(tmp_path))
    lasting_kernel()(1)
    [path] = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    assert lasting_kernel()(2) == 4
    mended = lasting_kernel()
    assert (mended(3), len(mended.stats.cache_hits)) == (6, 1)


INTERRUPTED_KERNEL = """
import signal, numba, numpy as np, stream_fs.compiled

@numba.njit
def arrays(steps):
    sums = np.zeros(3)
    for step in range(steps):
        sums[step % 3] += np.sin(step)
    return sums, sums.copy()

arrays(1)
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    while True:
        arrays(10**6)
except KeyboardInterrupt:
    print("stopped")
"""


def test_ctrl_c_during_a_kernel_is_not_turned_into_another_error():
    result = subprocess.run(
        [sys.executable, "-c", INTERRUPTED_KERNEL], capture_output=True, text=True, check=False
    )
    assert result.stdout == "stopped\n", result.stderr
