"""The proxy on the host. Names are looked up in a table, and only loopback is ever dialled."""

import base64
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.config.hosts import parse_hosts
from signoff.sandbox.egress import MAX_NOTES, Notes, open_egress
from support.model_server import serve
from support.proxies import users_proxy, without_proxies

GET = "GET /a HTTP/1.1\r\nHost: packages.example\r\n\r\n"


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The addresses of each name. Dialling one outside loopback fails at once."""
    table, look_up, connect = {}, socket.getaddrinfo, socket.create_connection

    def from_table(host, port, *more, flags=0, **options):
        found = table.get(host, [host])
        numeric = {**options, "flags": socket.AI_NUMERICHOST} if not more else options
        return [answer for each in found for answer in look_up(each, port, *more, **numeric)]

    def on_loopback(place, *more, **options):
        if not place[0].startswith("127."):
            raise OSError("the test stops here")
        return connect(place, *more, **options)

    without_proxies(monkeypatch)
    monkeypatch.setattr(socket, "getaddrinfo", from_table)
    monkeypatch.setattr(socket, "create_connection", on_loopback)
    return table


@pytest.fixture
def server():
    with serve(lambda request: request.answer(200, [b"got " + request.read() + b"!"])) as server:
        server.host = f"127.0.0.1:{server.server_port}"
        yield server


def ask(hosts, *requests):
    """The last answer, and the log."""
    log = []
    with open_egress(hosts, Notes(log.append), plain=True) as egress:
        for request in requests:
            with socket.socket(socket.AF_UNIX) as caller, caller.makefile("rb") as answers:
                caller.connect(str(egress.path))
                caller.sendall(request.encode())
                answer = b""
                while not answer.endswith((b"0\r\n\r\n", b".")) and (line := answers.readline()):
                    answer += line
    return answer.decode(), "".join(log)


def tunnel(target, inside=GET):
    return f"CONNECT {target} HTTP/1.1\r\n\r\n{inside}"


def test_a_listed_host_is_reached_in_both_ways_and_logged_once(server):
    plain = f"POST http://{server.host}/b HTTP/1.1\r\nHost: other\r\nContent-Length: 2\r\n\r\nhi"
    answer, log = ask([server.host], tunnel(server.host), plain)
    assert "got hi!" in answer
    seen = [(each.path, each.headers["host"]) for each in server.requests]
    assert seen == [("/a", "packages.example"), ("/b", server.host)]
    assert log == f"[network: reached {server.host}]\n"


@pytest.mark.parametrize("listed", ["packages.example", "127.0.0.1:1024", "127.0.0.0/8"])
def test_nothing_else_is(server, listed):
    answer, log = ask([listed], tunnel(server.host, ""), f"GET {server.url}/ HTTP/1.1\r\n\r\n")
    assert answer.startswith("HTTP/1.1 403")
    assert (log, server.requests) == (f"[network: refused {server.host}]\n", [])


def test_a_name_alone_has_the_two_usual_ports_and_no_names_below_it():
    targets = ["Packages.example.:443", "packages.example:80"]
    targets += ["packages.example:22", "a.packages.example:443"]
    _, log = ask(["packages.example"], *(tunnel(target, "") for target in targets))
    assert [line.split()[1] for line in log.splitlines()] == ["cannot"] * 2 + ["refused"] * 2


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "0.0.0.0", "::1", "::ffff:127.0.0.1", "10.9.8.7", "64:ff9b::a09:807"]
)
def test_a_listed_name_is_no_way_to_a_private_address(server, names, address):
    names["packages.example"] = [address]
    target = f"packages.example:{server.server_port}"
    answer, log = ask([target], tunnel(target, ""))
    assert answer.startswith("HTTP/1.1 403") and "private and not in `hosts`" in log
    assert server.requests == []


@pytest.mark.parametrize("also", ["127.0.0.1:{}", "127.0.0.0/8"])
def test_unless_that_is_listed_too(server, names, also):
    names["packages.example"] = ["127.0.0.1"]
    target = f"packages.example:{server.server_port}"
    assert "got !" in ask([target, also.format(server.server_port)], tunnel(target))[0]


@pytest.mark.parametrize(
    ("variable", "scheme", "request_", "asked"),
    [
        ("HTTPS_PROXY", "http", tunnel("packages.example:443"), "CONNECT packages.example:443"),
        ("ALL_PROXY", "socks5", tunnel("packages.example:443"), "SOCKS packages.example:443"),
        ("all_proxy", "socks5h", GET.replace("/a", "http://packages.example"), "SOCKS pack"),
        ("http_proxy", "http", GET.replace("/a", "http://packages.example/a"), "GET http://pack"),
    ],
)
def test_the_users_own_proxy_is_used(server, monkeypatch, variable, scheme, request_, asked):
    login = "me:p%40ss@" if scheme == "http" else ""
    with users_proxy(server.server_port) as proxy:
        monkeypatch.setenv(variable, f"{scheme}://{login}{proxy.address}")
        answer, log = ask(["packages.example"], request_)
    assert "got !" in answer and log.startswith("[network: reached packages.example:")
    assert len(proxy.asked) == 1 and proxy.asked[0].startswith(asked)
    assert (base64.b64encode(b"me:p@ss").decode() in "".join(proxy.heads)) == bool(login)


def test_the_users_proxy_is_no_way_round_the_list(server, names, monkeypatch):
    names["inner.example"] = ["127.0.0.1"]
    two = "GET http://packages.example/ HTTP/1.1\r\n\r\nGET http://other.example/ HTTP/1.1\r\n\r\n"
    received = []
    server.respond = lambda request: (
        request.answer(200, [b"one"]),
        request.connection.settimeout(0.2),
        received.append(request.rfile.read1()),
    )
    with users_proxy(server.server_port) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.address)
        _, log = ask(["packages.example", "inner.example"], tunnel("inner.example:443", ""), two)
    assert "refused inner.example:443, since" in log
    assert proxy.asked == ["GET http://packages.example/"] and not any(received)


def test_no_proxy_is_honoured_and_a_bad_proxy_is_never_passed_by(server, names, monkeypatch):
    names["packages.example"] = ["127.0.0.1"]
    target = f"packages.example:{server.server_port}"
    monkeypatch.setenv("HTTPS_PROXY", "socks4://me:sesame@127.0.0.1:1")
    _, log = ask([target, server.host], tunnel(target, ""))
    assert "HTTPS_PROXY" in log and "sesame" not in log and server.requests == []
    monkeypatch.setenv("NO_PROXY", ".example")
    assert "got !" in ask([target, server.host], tunnel(target))[0]


def test_refusals_cannot_fill_the_log_or_hide_a_host_that_was_reached(server):
    others = [tunnel(f"n{number}.example:443", "") for number in range(MAX_NOTES + 5)]
    lines = ask([server.host], *others, tunnel(server.host))[1].splitlines()
    assert (len(lines), lines[-1]) == (MAX_NOTES + 1, f"[network: reached {server.host}]")


@given(st.text("ab1.:[]/*@- \né", max_size=12))
def test_an_entry_is_refused_or_means_what_it_is_printed_as(entry):
    try:
        endpoints = parse_hosts([entry]).endpoints
    except ValueError as error:
        assert "like" in str(error)
    else:
        assert parse_hosts(map(str, endpoints)).endpoints == endpoints
