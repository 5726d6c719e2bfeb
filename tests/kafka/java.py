"""Java programs from their own jars, which Maven fetches once into the user's cache folder."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import xxhash
from filelock import FileLock
from platformdirs import user_cache_path

from tests.kafka.program import Program
from tests.kafka.waiting import wait_until

KAFKA_VERSION = "4.4.0"
_KAFKA_PARTS = ("kafka_2.13", "kafka-tools", "connect-runtime", "connect-json")
_KAFKA = [f"org.apache.kafka:{part}:{KAFKA_VERSION}" for part in _KAFKA_PARTS]
_RECIPE_POM = Path(__file__).parents[2] / "deploy" / "debezium" / "pom.xml"
# It must match the SLF4J that Kafka brings.
_LOGGER = "org.slf4j:slf4j-simple:1.7.36"
# Without the optimising compiler a program starts sooner and runs more slowly, which suits tests only.
QUICK_START = ("-XX:TieredStopAtLevel=1",)


def is_available():
    return bool(shutil.which("java") and shutil.which("mvn"))


def jars(*artifacts):
    """The folder that holds each GROUP:NAME:VERSION, and all that it needs to run."""
    cache = user_cache_path("stream-fs-tests", ensure_exists=True)
    folder = cache / xxhash.xxh3_64_hexdigest(" ".join(artifacts).encode())
    with FileLock(folder.with_suffix(".lock")), TemporaryDirectory(dir=cache) as scratch:
        if not folder.exists():
            Path(scratch, "pom.xml").write_text(_pom(artifacts))
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
            maven = ["mvn", "-q", "-B", "validate", *goal]
            fetched = subprocess.run(maven, cwd=scratch, capture_output=True, text=True)
            assert fetched.returncode == 0, fetched.stdout
            Path(scratch, "jars").rename(folder)
    return folder


def _pom(artifacts):
    """The recipe's, which requires the versions of Java and Maven, with other dependencies."""
    names = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    needs = "".join(f"<dependency>{names.format(*name.split(':'))}</dependency>" for name in artifacts)
    return re.sub("(?s)(?<=<dependencies>).*(?=</dependencies>)", needs, _RECIPE_POM.read_text())


def _class_path(*folders):
    return os.pathsep.join(map(str, [jars(*_KAFKA, _LOGGER) / "*", *folders]))


def command(main, *words, flags=QUICK_START, classes=None):
    """Runs a class of Kafka's, which can load those in the folder `classes`."""
    path = _class_path(classes) if classes else _class_path()
    return ["java", "-Xmx768m", "-XX:+UseSerialGC", *flags, "-cp", path, main, *map(str, words)]


def compile_into(folder, source):
    subprocess.run(["javac", "--release", "25", "-cp", _class_path(), "-d", folder, source], check=True)


def run(main, *words, stdin=b"", classes=None):
    """What it prints."""
    finished = subprocess.run(
        command(main, *words, classes=classes), input=stdin, capture_output=True, timeout=120
    )
    assert finished.returncode == 0, (finished.stdout + finished.stderr).decode()
    return finished.stdout


def write_properties(path, properties):
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    return path


class Server(Program):
    """A program that is ready once it has logged `ready`. Each start begins its log anew."""

    def __init__(self, command, log_path, ready):
        self._command, self._log_path, self._ready = command, log_path, ready

    def launch(self):
        with self._log_path.open("w") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        return self

    def wait_until_ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log[-5_000:]
            return self._ready in self.log

        wait_until(is_ready, what=repr(self._ready))
        return self

    def start(self):
        return self.launch().wait_until_ready()

    def stop(self):
        self.process.terminate()
        self.process.wait()
        return self

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")
