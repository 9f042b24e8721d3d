"""A fleet set up as docs/fleet.md says for a real network."""

import asyncio
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import psycopg
import pytest

from support.fleets import Fleet, agent, joined
from support.projects import HONEST, PYTEST, WITNESS, writes
from support.stores import Postgres, cli, error_of


def certificate(folder, name):
    """It signs itself, so it is its own authority."""
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*command, "-out", cert, "-keyout", key], check=True, capture_output=True)
    return cert, key


@contextmanager
def behind_tls(address, server, client):
    """Temporal's development server has no TLS of its own."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client[0])
    context.load_cert_chain(*server)
    context.set_alpn_protocols(["h2"])
    context.verify_mode = ssl.CERT_REQUIRED

    async def pour(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)
        writer.close()

    async def forward(reader, writer):
        answers, requests = await asyncio.open_connection(*address.split(":"))
        await asyncio.gather(pour(reader, requests), pour(answers, writer))

    loop = asyncio.new_event_loop()
    front = loop.run_until_complete(asyncio.start_server(forward, "127.0.0.1", 0, ssl=context))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"127.0.0.1:{front.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(front.close)


@contextmanager
def guarded_postgres(folder, server, password):
    postgres = Postgres(folder)
    postgres.command += ["-l", f"--ssl_cert_file={server[0]}", f"--ssl_key_file={server[1]}"]
    rules = "host all postgres all trust\nhostssl all team all scram-sha-256\n"
    (folder / "data/pg_hba.conf").write_text(rules)
    with postgres:
        with psycopg.connect(f"{postgres.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE USER team PASSWORD '{password}'")
            connection.execute("CREATE DATABASE team OWNER team")
        place = f"team@127.0.0.1:{postgres.port}/team"
        yield f"postgresql://{place}?sslmode=verify-full&sslrootcert={server[0]}"


@pytest.mark.slow
def test_a_fleet_works_over_tls_with_a_password_and_a_certificate(
    project, temporal_address, tmp_path, monkeypatch
):
    server, client, stranger = (certificate(tmp_path, name) for name in ("server", "us", "other"))
    password = tmp_path.name[::-1]
    monkeypatch.setenv("HOME", str(tmp_path))
    with (
        behind_tls(temporal_address, server, client) as address,
        guarded_postgres(tmp_path, server, password) as url,
        Fleet(tmp_path, url, address) as fleet,
    ):
        tls = 'tls_ca = "{}"\ntls_cert = "{}"\ntls_key = "{}"\n'.format
        joined(project, fleet, monkeypatch)
        assert "password" in error_of("jobs", exits=4)["message"]
        (tmp_path / ".pgpass").write_text(f"*:*:*:team:{password}\n")
        (tmp_path / ".pgpass").chmod(0o600)

        for wrong in ("", tls(stranger[0], *client), tls(server[0], *stranger)):
            project.configure(fleet.client + wrong)
            assert error_of("run", "Mend", "--test", PYTEST, exits=4)["code"] == "fleet-unavailable"
        project.configure(fleet.client + tls(tmp_path / "absent.crt", *client))
        assert "`[fleet] tls_ca`" in error_of("run", "Mend", "--test", PYTEST)["message"]
        assert cli("jobs") == []

        project.configure(fleet.client + tls(server[0], *client))
        fleet.shared += tls(server[0], *client)
        fleet.start_worker("one", agent(writes(HONEST)))
        assert cli("run", "Mend", "--test", PYTEST)["witnesses"] == [WITNESS]
