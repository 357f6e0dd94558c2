"""Real servers on loopback that a test may stop, flush and start again."""

import os
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import redis
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from psycopg.conninfo import conninfo_to_dict

from tests.helpers import program, until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def database(server_url, template_url=None):
    """Yield the URL of a new database, empty or a copy, or None for SQLite."""
    if not server_url:
        yield None
        return
    name = f"test_site_{uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        template = urlsplit(template_url).path[1:] if template_url else "template1"
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Postgres:
    def __enter__(self):
        self.control, self.port = program("pg_ctl"), free_port()
        self.url = f"postgres://embedsite@127.0.0.1:{self.port}/postgres"
        self.folder = Path(tempfile.mkdtemp(prefix="embedsite-postgres-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("init", "-o", "-U embedsite -A trust -E UTF8 --no-locale --no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k ''")

    def crash(self):
        self._run("stop", "-m", "immediate")

    def _run(self, *arguments):
        command = [self.control, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)


class Redis:
    def __init__(self, folder, certificate=None, password=None):
        self.folder, self.port = folder, free_port()
        self.url = f"{'rediss' if certificate else 'redis'}://127.0.0.1:{self.port}/0"
        self.arguments = ["--port", str(self.port)]
        options = {"password": password}
        if certificate:
            self.arguments = ["--port", "0", "--tls-port", str(self.port)]
            self.arguments += ["--tls-cert-file", certificate, "--tls-key-file", certificate]
            self.arguments += ["--tls-auth-clients", "no"]
            options["ssl_cert_reqs"] = "none"
        if password:
            self.arguments += ["--requirepass", password]
        self.client = redis.Redis.from_url(self.url, **options)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", *self.arguments]
        self.process = subprocess.Popen(
            [*command, "--save", ""], cwd=self.folder, stdout=subprocess.DEVNULL
        )

        def answers():
            with suppress(redis.ConnectionError):
                return self.client.ping()

        until(answers)

    def crash(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def pgbouncer(server_url):
    """Yield the URL of the same database through a PgBouncer with its default pooling settings."""
    server, port = conninfo_to_dict(server_url), free_port()
    target = " ".join(f"{key}={server[key]}" for key in ["host", "port"] if key in server)
    command = [program("pgbouncer"), "--quiet", "pgbouncer.ini"]
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="embedsite-pgbouncer-") as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "users").write_text(f'"{server["user"]}" "{server.get("password", "")}"\n')
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = {target}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = users\n"
        )
        with subprocess.Popen(command, cwd=folder, user=user) as process:

            def listens():
                assert process.poll() is None
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    return True

            try:
                until(listens)
                yield f"postgres://{server['user']}@127.0.0.1:{port}/{server['dbname']}"
            finally:
                process.kill()


class CertificateAuthority:
    """A private CA, whose own certificate is in `file`."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "ca.pem"
        self._create("ca", "-addext", "keyUsage=critical,keyCertSign")

    def issue(self, name):
        """Return a file with the key and certificate for a name such as IP:127.0.0.1."""
        stem = uuid4().hex
        extensions = ["-addext", f"subjectAltName={name}", "-addext", "basicConstraints=CA:FALSE"]
        self._create(stem, "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)
        file = self.folder / f"{stem}.pem"
        file.write_text(file.read_text() + file.with_suffix(".key").read_text())
        return file

    def _create(self, stem, *arguments):
        command = [program("openssl"), "req", "-x509", "-nodes", "-subj", f"/CN={stem}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-keyout", f"{stem}.key", "-out", f"{stem}.pem", *arguments]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)


def tls_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return context


class MailServer:
    """An SMTP server that requires TLS and a login, and keeps what it is sent in `messages`."""

    def __init__(self, certificate, user, password, *, starttls):
        self.port, self.messages = free_port(), []
        self.login = (user.encode(), password.encode())
        context = tls_context(certificate)
        if starttls:
            options = {"tls_context": context, "require_starttls": True}
        else:
            # aiosmtpd counts only STARTTLS as TLS.
            options = {"ssl_context": context, "auth_require_tls": False}
        self.controller = Controller(
            self, "127.0.0.1", self.port, authenticator=self._authenticate, **options
        )

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *_):
        self.controller.stop()

    def _authenticate(self, server, session, envelope, mechanism, login):
        return AuthResult(success=tuple(login) == self.login, handled=False)

    async def handle_DATA(self, server, session, envelope):
        if not session.authenticated:
            return "530 Authentication required"
        self.messages.append(envelope.content.decode())
        return "250 OK"
