"""Processes that start from a server with the libraries imported, which halves the cost of a worker."""

import multiprocessing
import os
import runpy
import sys
from subprocess import TimeoutExpired

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.kafka.libraries"])


def _run(module, words, log_path, variables):
    with open(log_path, "a") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv[1:] = words
    runpy.run_module(module, run_name="__main__")


class Forked:
    """`python -m MODULE WORDS`, with as much of `Popen` as the tests use."""

    def __init__(self, module, words, log_path, variables):
        self._process = _CONTEXT.Process(target=_run, args=(module, words, log_path, variables), daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise TimeoutExpired(self._process.name, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()
