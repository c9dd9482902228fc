"""A private PostgreSQL server on loopback, gone with its data when closed."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import psycopg

from streams.broker.server import HOST, free_port
from streams.tether import Tethered
from tests.rig.waiting import wait_until


def postgres_programs():
    """The folder that holds the server's programs, or None. Debian keeps them off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(program).resolve().parent for program in found if program), None)


class Postgres:
    """Restarts on the same port and data. Benchmarks want `durable=True`; tests skip the fsyncs."""

    def __init__(self, *, durable=False):
        self.port = free_port()
        self.password = secrets.token_hex(8)
        self._durable = durable
        self._programs = postgres_programs()
        self._user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="adtide-postgres-"))
        self._server = None

    def __enter__(self):
        try:
            self._initialise()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

    def url(self, database="postgres"):
        return f"postgresql://adtide:{self.password}@{HOST}:{self.port}/{database}"

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"test_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def start(self):
        """Returns once the server answers. Does nothing if it is running."""
        if self._server:
            return
        command = [self._programs / "postgres", "-D", "data", "-h", HOST, "-p", str(self.port)]
        command += ["-c", "unix_socket_directories=", "-c", f"fsync={self._durable}"]
        log = self._folder / "postgres.log"
        self._server = Tethered(command, log, cwd=self._folder, user=self._user)
        wait_until(self._answers, what="PostgreSQL to start")

    def stop(self, request=signal.SIGINT):
        """A fast shutdown: clients are thrown out, and their transactions rolled back."""
        if self._server:
            self._server.stop(30, request)
            self._server = None

    def kill(self):
        """An immediate shutdown: the next start has to recover, as after a crash."""
        self.stop(signal.SIGQUIT)

    @contextmanager
    def frozen(self):
        """Connections stay open, and nothing answers them."""
        server = psutil.Process(self._server.process.pid)
        server.suspend()
        processes = [*server.children(), server]
        for process in processes:
            process.suspend()
        try:
            yield
        finally:
            for process in processes:
                process.resume()

    def _initialise(self):
        (self._folder / "password").write_text(self.password)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        command = [self._programs / "initdb", "--pgdata=data", "--no-sync", "--encoding=UTF8"]
        command += ["--username=adtide", "--pwfile=password", "--auth=scram-sha-256"]
        # As on most real servers, text does not sort by code point.
        command += ["--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)

    def _answers(self):
        if not self._server.alive:
            raise RuntimeError(f"PostgreSQL did not start:\n{self._server.output()}")
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True
