"""The commands as real processes."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from tests.kafka.forked import Forked
from tests.kafka.program import Program
from tests.kafka.waiting import free_port, wait_until

ROOT = Path(__file__).parents[2]
_OPENER = build_opener(ProxyHandler({}))  # Making one reads all of the system's certificates.


def run_command(*words, connection=None, variables=None, source=ROOT, check=True):
    """The lines that it prints. `source` is the folder of the release to run."""
    where = ["--brokers", connection.brokers, "--prefix", connection.prefix] if connection else []
    command = [sys.executable, "-m", "stream_fs", *map(str, words), *where]
    finished = subprocess.run(command, capture_output=True, cwd=source, env=os.environ | (variables or {}))
    assert finished.returncode == 0 or not check, finished.stderr.decode()
    return finished.stdout.splitlines()


class _Command(Program):
    """One that runs until it is stopped. Its log covers all of its starts."""

    def __init__(self, connection, words, fault="none", variables=None, source=ROOT):
        #: The folder of the release to run. Faults are only for the present one.
        self.source = source
        self._words = [*map(str, words), "--brokers", connection.brokers, "--prefix", connection.prefix]
        self._variables = os.environ | {"OMP_NUM_THREADS": "1"} | (variables or {})
        self._log = NamedTemporaryFile("a")  # noqa: SIM115
        self.start(fault=fault)

    def start(self, *flags, fault="none"):
        """Starts it again in its old place, with these flags too.

        With `fault=None`, it has a new interpreter, and nothing is patched.
        """
        words = [*self._words, *map(str, flags)]
        if fault and self.source == ROOT:
            self.process = Forked("tests.kafka.faults", [fault, *words], self._log.name, self._variables)
        else:
            command = [sys.executable, "-m", "stream_fs", *words]
            self.process = subprocess.Popen(
                command, stdout=self._log, stderr=self._log, cwd=self.source, env=self._variables
            )
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log
        return self

    def wait_for_exit(self):
        return self.process.wait(120)

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def logged(self, words):
        entries = (json.loads(line) for line in self.log.splitlines() if line.startswith("{"))
        return [entry for entry in entries if words in entry["event"]]


class Bridge(_Command):
    def __init__(self, connection, flags, **details):
        super().__init__(connection, ["bridge", *flags], **details)

    def close(self):
        print(self.kill().log)  # pytest shows it if the test fails


class Watch(_Command):
    def __init__(self, connection):
        super().__init__(connection, ["watch", "--json"], None, {"PYTHONUNBUFFERED": "1"})


class Worker(_Command):
    def __init__(self, connection, flags, **details):
        self.port = free_port()
        self.name = f"worker-{self.port}"
        super().__init__(connection, ["worker", "--port", self.port, "--name", self.name, *flags], **details)

    def get(self, path):
        """The status and the text, or (None, "") while nothing listens."""
        try:
            with _OPENER.open(f"http://127.0.0.1:{self.port}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metric(self, name):
        """Each sample's value, by the value of its label."""
        return {
            next(iter(sample.labels.values()), None): sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == f"stream_fs_{name}"
        }

    def wait_until_serving(self, partitions=None):
        def is_serving():
            self.assert_running()
            return self.get("/readyz")[0] == 200 and partitions in (None, len(self.metric("events_total")))

        wait_until(is_serving, what="the worker to be ready")
        return self
