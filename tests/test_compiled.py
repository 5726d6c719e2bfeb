from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba

from stream_fs.compiled import kernel


def doubled(number):
    return 2 * number


def test_kernels_defined_in_several_threads_share_one_cache_folder(tmp_path, monkeypatch):
    """A worker's partitions import their methods side by side."""
    monkeypatch.chdir(tmp_path)
    setting, expected = numba.config.CACHE_DIR, kernel(doubled).stats.cache_path
    with ThreadPoolExecutor(8) as pool:
        paths = {compiled.stats.cache_path for compiled in pool.map(kernel, [doubled] * 400)}
    assert paths == {expected}
    assert Path(expected).is_absolute()
    assert setting == numba.config.CACHE_DIR
