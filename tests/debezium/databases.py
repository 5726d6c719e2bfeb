"""PostgreSQL and MySQL on loopback, each in a folder of its own."""

import os
import shutil
import signal
import subprocess
from contextlib import closing
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pymysql

from tests.kafka import java
from tests.kafka.brokers import require
from tests.kafka.waiting import free_port

# Neither server runs as root.
_AS_USER = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *folders]))
    require(found, name)
    return Path(found).resolve()


class Database(java.Server):
    """Holds one empty database, `bank`."""

    def __init__(self):
        self.port = free_port()
        self.address = {"database.hostname": "127.0.0.1", "database.port": self.port}
        self._folder = TemporaryDirectory()
        self.folder = Path(self._folder.name)
        if _AS_USER:
            shutil.chown(self.folder, _AS_USER["user"])

    def launch(self):
        made = subprocess.run(self._initialise, capture_output=True, cwd=self.folder, **_AS_USER)
        assert made.returncode == 0, made.stderr.decode()
        with self._log_path.open("w") as log:
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, cwd=self.folder, **_AS_USER
            )
        return self

    def start(self):
        super().start()
        with closing(self._connect(None)) as connection:
            connection.cursor().execute("CREATE DATABASE bank")
        self.connection = self._connect("bank")
        return self

    def run(self, statement, *parameters):
        """The rows that it selects, as maps."""
        with self.connection.cursor() as cursor:
            cursor.execute(statement, parameters or None)
            names = [column[0] for column in cursor.description or ()]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()] if names else []

    def remove(self):
        if self.process:
            self.process.send_signal(self._end_at_once)
            self.process.wait()
        self._folder.cleanup()


class PostgreSQL(Database):
    schema = "public"
    # Unlike a kill, this ends the server's other processes too.
    _end_at_once = signal.SIGQUIT

    def __init__(self):
        programs = _program("initdb", *sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True)).parent
        super().__init__()
        data = self.folder / "data"
        self._initialise = [programs / "initdb", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N"]
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "wal_level": "logical",
            "max_replication_slots": 50,
            "fsync": "off",
            "timezone": "UTC",
            "lc_messages": "C",
        }
        command = [
            programs / "postgres",
            "-D",
            data,
            *(f"--{name}={value}" for name, value in settings.items()),
        ]
        java.Server.__init__(self, command, self.folder / "log", "ready to accept connections")

    def connector(self, name, _):
        return self.address | {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.user": "postgres",
            "database.dbname": "bank",
            "plugin.name": "pgoutput",
            "slot.name": name,
        }

    def _connect(self, name):
        return psycopg.connect(
            host="127.0.0.1", port=self.port, user="postgres", dbname=name, autocommit=True
        )


class MySQL(Database):
    schema = "bank"
    _end_at_once = signal.SIGKILL

    def __init__(self):
        program = _program("mysqld", "/usr/sbin")
        super().__init__()
        shared = [program, "--no-defaults", f"--datadir={self.folder / 'data'}"]
        self._initialise = [*shared, "--initialize-insecure"]
        command = [*shared, "--bind-address=127.0.0.1", f"--port={self.port}", "--mysqlx=OFF"]
        command += [f"--socket={self.folder / 'socket'}", "--default-time-zone=+00:00"]
        command += ["--sync-binlog=0", "--innodb-flush-log-at-trx-commit=0"]
        java.Server.__init__(self, command, self.folder / "log", "ready for connections")

    def connector(self, name, brokers):
        return self.address | {
            "connector.class": "io.debezium.connector.mysql.MySqlConnector",
            "database.user": "root",
            "database.server.id": 2,
            "database.include.list": "bank",
            "schema.history.internal.kafka.bootstrap.servers": brokers,
            "schema.history.internal.kafka.topic": f"{name}.history",
        }

    def _connect(self, name):
        return pymysql.connect(host="127.0.0.1", port=self.port, user="root", database=name, autocommit=True)
