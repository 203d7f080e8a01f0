"""Start a throwaway PostgreSQL, or a PgBouncer before it, from the programs that are installed."""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

_USER = "nobody" if os.geteuid() == 0 else None  # Both refuse to run as root.
_START_SECONDS = 60
_PORT_TRIES = 5


def installed(program):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, debian), "/usr/sbin"]))


class Server:
    """At PostgreSQL's default settings, but for those given."""

    def __init__(self, within=None, **settings):
        self.password = os.urandom(12).hex()
        self._within = within
        self._settings = {"listen_addresses": "127.0.0.1", "max_connections": 300, **settings}
        self._databases = itertools.count()

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory("", "remit-postgresql-", self._within)))
            if _USER:
                shutil.chown(self.folder, _USER)
            (self.folder / "password").write_text(self.password)
            self._run("initdb", "-U", "remit", "-A", "password", "--pwfile=password", "-E", "UTF8", "--locale=C", "-N")
            for tries_left in reversed(range(_PORT_TRIES)):
                self.port = _free_port()
                with contextlib.suppress(*[subprocess.CalledProcessError] * bool(tries_left)):
                    self.start()
                    break
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        with self._stack:
            if (self.folder / "data" / "postmaster.pid").exists():
                self.stop("immediate")

    def url(self, database="postgres"):
        return f"postgresql://remit:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Gives its URL."""
        import psycopg

        name = f"database_{next(self._databases)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        settings = {"port": self.port, "unix_socket_directories": self.folder, **self._settings}
        options = " ".join(f"-c {name}={value}" for name, value in settings.items())
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self, mode):
        """The mode is "fast", or "immediate", which is a crash."""
        self._run("pg_ctl", "stop", "-m", mode)

    def _run(self, program, *arguments):
        command = [Path(installed("initdb")).with_name(program), "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=_USER, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def temporary_server():
    """Gives its URL, or None where there is no server program."""
    if installed("initdb") is None:
        yield None
        return
    with Server(fsync="off") as server:  # The tests that crash a server start one of their own.
        # In the environment, so that the commands which runs print, with no password, work as they are.
        os.environ["PGPASSWORD"] = server.password
        yield server.url().replace(f":{server.password}", "")


@contextlib.contextmanager
def pooler(server):
    """PgBouncer in transaction mode, and otherwise at its default settings. Gives its port."""
    (server.folder / "users").write_text(f'"remit" "{server.password}"\n')
    log = server.folder / "pooler.log"
    for _ in range(_PORT_TRIES):
        port = _free_port()
        (server.folder / "pooler.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\npool_mode = transaction\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_file = users\n"
        )
        command = [installed("pgbouncer"), "pooler.ini"]
        with log.open("w") as out, subprocess.Popen(command, user=_USER, cwd=server.folder, stderr=out) as process:
            try:
                deadline = time.monotonic() + _START_SECONDS
                while process.poll() is None and time.monotonic() < deadline:
                    if "process up" in log.read_text():
                        yield port
                        return
                    time.sleep(0.01)
            finally:
                process.kill()
    raise RuntimeError(log.read_text())


def _free_port():
    """One below those that the system hands out, so that no client takes it while its server is down."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 20_000
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
