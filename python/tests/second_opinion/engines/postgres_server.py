"""A private PostgreSQL cluster in a temporary folder, reached only through a socket there."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

# The unsigned and one-byte integers that PostgreSQL lacks.
INTEGER_DOMAINS = {
    "tinyint": "smallint CHECK (VALUE BETWEEN -128 AND 127)",
    "utinyint": "smallint CHECK (VALUE BETWEEN 0 AND 255)",
    "usmallint": "integer CHECK (VALUE BETWEEN 0 AND 65535)",
    "uinteger": "bigint CHECK (VALUE BETWEEN 0 AND 4294967295)",
    "ubigint": "numeric(20) CHECK (VALUE BETWEEN 0 AND 18446744073709551615)",
}
_SETTINGS = ("listen_addresses=", "fsync=off", "jit=off", "autovacuum=off", "TimeZone=UTC")


def find_programs() -> Path | None:
    """The folder of `initdb` and `postgres`."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return installed[-1].parent if installed else None


def connect(socket_folder: str) -> psycopg.Connection:
    return psycopg.connect(
        host=socket_folder,
        port=5432,
        user="postgres",
        dbname="postgres",
        autocommit=True,
        prepare_threshold=None,
    )


@contextmanager
def running_server(programs: Path) -> Iterator[str]:
    """Yields the folder of the socket."""
    with tempfile.TemporaryDirectory(prefix="second-opinion-") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        # Text is ordered by its bytes, but letters outside ASCII have a case.
        locale = ["--encoding=UTF8", "--locale=C", "--lc-ctype=C.UTF-8"]
        initdb = [programs / "initdb", "--no-sync", "--auth=trust", "--username=postgres"]
        subprocess.run([*initdb, *locale, "data"], check=True, **options)
        command = [programs / "postgres", "-D", "data", "-k", folder, "-p", "5432"]
        command += [f"--{setting}" for setting in _SETTINGS]
        server = subprocess.Popen(command, stderr=subprocess.DEVNULL, **options)
        try:
            with _connect_when_ready(server, folder) as connection:
                for name, definition in INTEGER_DOMAINS.items():
                    connection.execute(f"CREATE DOMAIN {name} AS {definition}")
                connection.execute("CREATE TYPE place AS (x integer, label text)")
            yield folder
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()


def _connect_when_ready(server, folder):
    deadline = time.monotonic() + 60
    while True:
        try:
            return connect(folder)
        except psycopg.OperationalError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
