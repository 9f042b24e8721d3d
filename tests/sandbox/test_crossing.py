"""Sockets that cross into a sandbox. A container gets them over the engine's streams alone."""

import io
import random
import shutil
import socket
import socketserver
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from signoff.sandbox import streams
from signoff.sandbox.bridge import URL
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.crossing import with_bridge
from signoff.sandbox.run import run
from signoff.sandbox.streams import DATA, HEAD, OPEN, Link
from support.boxes import each_sandbox, make_box

sandbox = each_sandbox()
CALLERS = """
import random, socket, sys, threading
from concurrent.futures import ThreadPoolExecutor
address = "127.0.0.1", int(sys.argv[1].rpartition(":")[2])

def call(seed):
    sent = random.Random(seed).randbytes(seed * 50_000)
    line = socket.create_connection(address)
    threading.Thread(target=lambda: (line.sendall(sent), line.shutdown(socket.SHUT_WR))).start()
    return line.makefile("rb").read() == sent

deaf = socket.create_connection(address)  # it sends without end, and reads nothing
threading.Thread(target=deaf.sendall, args=[bytes(2**26)], daemon=True).start()
print(sum(ThreadPoolExecutor(20).map(call, range(20))), flush=True)
sys.stdout.buffer.write(sys.stdin.buffer.read())
print("apart", file=sys.stderr)
sys.exit(3)
"""


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        try:
            while data := self.request.recv(2**16):
                self.request.sendall(data)
        except OSError:
            return


@pytest.fixture
def echo():
    """The path of a socket that sends back what it gets."""
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        socketserver.ThreadingUnixStreamServer(f"{folder}/echo", Echo) as server,
    ):
        server.socket.listen(64)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield Path(folder, "echo")
        server.shutdown()  # closing then waits for each connection, so none may be left open


def call_and_copy(sandbox, tmp_path, echo):
    text = random.Random(0).randbytes(400_000).hex()
    box, bridge = with_bridge(sandbox, make_box(tmp_path), echo)
    argv = [*bridge, "python", "-c", CALLERS, URL]
    done = run(sandbox, box, argv, stdin=text.encode(), timeout=60)
    assert (done.exit_code, done.stdout[:3]) == (3, "20\n"), done.output[-500:]
    assert done.stdout[3:] == text
    assert "apart" in done.output


def test_many_calls_cross_whole_beside_the_programs_own_streams(sandbox, tmp_path, echo):
    call_and_copy(sandbox, tmp_path, echo)


def test_a_container_is_shown_no_socket(tmp_path, echo, monkeypatch):
    sandbox = choose_sandbox("container")
    engine = tmp_path / "podman"
    refusal = f'case "$*" in *{echo.parent}*) echo not shared >&2; exit 125;; esac'
    engine.write_text(f'#!/bin/sh\n{refusal}\nexec {shutil.which("podman")} "$@"\n')
    engine.chmod(0o755)
    monkeypatch.setattr(sandbox, "engine", str(engine))
    call_and_copy(sandbox, tmp_path, echo)


@pytest.mark.parametrize(
    ("script", "status"),
    [("sleep 60 & echo said", 0), ("echo said; kill -9 $$", 137), ("echo said; absent", 127)],
)
def test_a_program_with_a_socket_ends_as_any_other(sandbox, tmp_path, echo, script, status):
    box = replace(make_box(tmp_path), sockets=(echo,))
    done = run(sandbox, box, ["/bin/sh", "-c", script], stdin=bytes(2**21), timeout=30)
    assert (done.exit_code, done.stdout) == (status, "said\n")


def test_a_socket_that_nobody_serves_hangs_up(sandbox, tmp_path, echo):
    with socket.socket(socket.AF_UNIX) as gone:
        gone.bind(str(echo.with_name("gone")))
    box, bridge = with_bridge(sandbox, make_box(tmp_path), echo.with_name("gone"))
    call = "import socket, sys; port = int(sys.argv[1].rpartition(':')[2])\n"
    call += "print(socket.create_connection(('127.0.0.1', port)).recv(1))"
    assert run(sandbox, box, [*bridge, "python", "-c", call, URL], timeout=30).stdout == "b''\n"


def received(frames):
    stream = b"".join(HEAD.pack(kind, number, len(data)) + data for kind, number, data in frames)
    link = Link(io.BytesIO(stream), io.BytesIO())
    link.receive(lambda *_: None)
    return link


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2), st.binary(max_size=3))))
def test_whatever_a_sandbox_sends_each_channel_ends(frames):
    for channel in received(frames).channels.values():
        channel.deliver_to(lambda _: None)
        channel.send_from(lambda _: b"endless")
        assert channel.is_refused


def test_a_sandbox_cannot_fill_the_hosts_memory():
    flooded = received([(DATA, 0, b"x")] * 1000)
    assert flooded.program.arrived.qsize() <= streams.WINDOW + 2
    crowded = received([(OPEN, number, b"0") for number in range(1, 2000)])
    assert len(crowded.channels) <= 2 * streams.MAX_CHANNELS + 1
