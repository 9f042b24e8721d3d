"""A package registry on loopback, for pip, uv and npm. It has `padder` and `doubler`."""

import io
import json
import os
import ssl
import subprocess
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from support.boxes import write_files
from support.proxies import without_proxies

PYTHON = {"padder": "def pad(text): return text\n", "doubler": "def twice(text): return text * 2\n"}
NODE = {"padder": "exports.pad = (t) => t;\n", "doubler": "exports.twice = (t) => t + t;\n"}
SETTINGS = ("PIP_", "UV_", "NPM_CONFIG_", "YARN_", "GO", "CARGO_HOME", "XDG_", "COREPACK_")


def new_user(folder, monkeypatch):
    """A home folder, and none of this machine's own registries or proxies."""
    without_proxies(monkeypatch)
    for name in list(os.environ):
        if name.upper().startswith(SETTINGS):
            monkeypatch.delenv(name)
    write_files(folder, {".config/uv/uv.toml": "", ".npmrc": ""})
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("UV_CONFIG_FILE", str(folder / ".config/uv/uv.toml"))
    monkeypatch.setenv("NPM_CONFIG_GLOBALCONFIG", os.devnull)
    return folder


def wheel(name, source):
    data, info = io.BytesIO(), f"{name}-1.dist-info"
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(f"{name}.py", source)
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        archive.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr(f"{info}/RECORD", "")
    return data.getvalue()


def npm_package(url, manifest, files):
    """The registry's files for one release."""
    data, name, version = io.BytesIO(), manifest["name"], manifest["version"]
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, text in {"package.json": json.dumps(manifest), **files}.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    release = manifest | {"dist": {"tarball": f"{url}/npm/{name}.tgz"}}
    listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: release}}
    return {f"npm/{name}": json.dumps(listing), f"npm/{name}.tgz": data.getvalue()}


class Files(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.asked.append(self.path)
        self.server.logins.append(self.headers.get("authorization"))

    def log_message(self, *_):
        pass


@contextmanager
def registry(folder, address="127.0.0.1", tls=False):
    """It has `host`, `url` and its `folder`, and keeps the paths that were `asked` for."""
    with ThreadingHTTPServer((address, 0), partial(Files, directory=folder)) as server:
        server.host = f"{address}:{server.server_port}"
        server.url = f"{'https' if tls else 'http'}://{server.host}"
        server.folder, server.asked, server.logins = folder, [], []
        for name, source in PYTHON.items():
            write_files(folder, {f"simple/{name}/{name}-1-py3-none-any.whl": wheel(name, source)})
        for name, source in NODE.items():
            manifest = {"name": name, "version": "1.0.0"}
            write_files(folder, npm_package(server.url, manifest, {"index.js": source}))
        if tls:
            _with_tls(server, address)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _with_tls(server, address):
    server.certificate, key = server.folder / "certificate.pem", server.folder / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=registry"
    # Through a proxy, npm takes a host that has no name for localhost.
    names = ["-addext", f"subjectAltName=IP:{address},DNS:localhost"]
    files = ["-out", server.certificate, "-keyout", key]
    subprocess.run([*make.split(), *names, *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server.certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
