"""Temporary PostgreSQL and MariaDB servers that listen on a Unix socket only."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pymysql
import pytest

TIMEOUT_SECONDS = 120


def find_program(name, package):
    """Return the path of a server program, or skip the test. Debian keeps them off PATH."""
    directories = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
    search_path = os.pathsep.join(map(str, [*os.get_exec_path(), *directories]))
    return shutil.which(name, path=search_path) or pytest.skip(
        f"{name} is not installed; install the Debian package {package}"
    )


@contextmanager
def create_server_directory():
    """Yield a private directory, and the subprocess options to run a server in it.

    pytest's own directories can exceed the length limit of a socket path. The servers refuse to
    run as root.
    """
    with tempfile.TemporaryDirectory(prefix="purecart-") as directory:
        options = {"cwd": directory}
        if os.geteuid() == 0:
            account = pwd.getpwnam("nobody")
            os.chown(directory, account.pw_uid, account.pw_gid)
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        yield directory, options


@contextmanager
def run_server(setup_command, server_command, options, connect, connection_error, stop_signal):
    """Initialise and start a server, yield a connection to it, and stop it."""
    setup = subprocess.run(
        setup_command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **options
    )
    assert setup.returncode == 0, setup.stdout + setup.stderr
    log_path = Path(options["cwd"], "server.log")
    with (
        log_path.open("w") as log,
        subprocess.Popen(server_command, stdout=log, stderr=log, **options) as process,
    ):
        try:
            with wait_for_connection(connect, connection_error, process, log_path) as connection:
                yield connection
        finally:
            process.send_signal(stop_signal)


def wait_for_connection(connect, connection_error, process, log_path):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return connect()
        except connection_error:
            time.sleep(0.05)
    pytest.fail(f"{process.args[0]} did not accept a connection:\n{log_path.read_text()}")


@contextmanager
def run_postgres():
    initdb, postgres = (find_program(name, "postgresql") for name in ("initdb", "postgres"))
    import psycopg  # It loads libpq, which is installed with the server.

    with create_server_directory() as (directory, options):
        data = f"--pgdata={directory}/data"
        setup = [initdb, data, "--username=test", "--encoding=UTF8", "--no-locale", "--no-sync"]
        server = [postgres, "-D", f"{directory}/data", "-k", directory, "--port=5432"]
        server += ["--listen_addresses=", "--fsync=off", "--jit=off", "--TimeZone=Asia/Tokyo"]
        connect = partial(
            psycopg.connect,
            host=directory,
            port=5432,
            user="test",
            dbname="postgres",
            autocommit=True,
            prepare_threshold=None,
        )
        with run_server(
            setup, server, options, connect, psycopg.OperationalError, signal.SIGINT
        ) as connection:
            yield connection


@contextmanager
def run_mariadb():
    install, mariadbd = (
        find_program(name, "mariadb-server") for name in ("mariadb-install-db", "mariadbd")
    )
    with create_server_directory() as (directory, options):
        socket_path = f"{directory}/socket"
        shared = ["--no-defaults", f"--datadir={directory}/data", f"--tmpdir={directory}"]
        shared += ["--innodb-log-file-size=4M", "--innodb-flush-method=nosync"]
        setup = [install, *shared, "--auth-root-authentication-method=normal"]
        setup += ["--skip-name-resolve", "--skip-test-db"]
        server = [mariadbd, *shared, f"--socket={socket_path}", "--skip-networking"]
        server += ["--character-set-server=utf8mb4", "--default-time-zone=+09:00"]
        connect = partial(pymysql.connect, unix_socket=socket_path, user="root", autocommit=True)
        with run_server(
            setup, server, options, connect, pymysql.OperationalError, signal.SIGTERM
        ) as connection:
            connection.query("CREATE DATABASE test")
            connection.select_db("test")
            yield connection
