"""Whatever the user's proxy variables hold, they work or give a plain error."""

import socket
import threading

import pytest

from signoff.channels.base import NotSent, Refused
from signoff.channels.web import Web
from signoff.config.home import find_home
from signoff.doctor.examine import examine
from support.model_server import serve
from support.proxies import users_proxy, without_proxies


@pytest.fixture(autouse=True)
def no_other_proxy(monkeypatch):
    without_proxies(monkeypatch)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_a_channel_is_reached_through_socks(monkeypatch, scheme):
    with serve(lambda r: r.answer(200, [b"hi"])) as hook, users_proxy(hook.server_port) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}")
        assert Web("http://hook.example", {}).request("GET").text == "hi"
    assert proxy.asked == ["SOCKS hook.example:80"]


def test_a_socks_proxy_that_hangs_up_has_sent_nothing(monkeypatch):
    def hang_up():
        with listener.accept()[0] as caller:
            caller.recv(100)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(NotSent):
            Web("http://hook.example", {}).request("GET")


@pytest.mark.parametrize("value", ["socks4://127.0.0.1:1", "http://me:sesame@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch, value):
    monkeypatch.setenv("ALL_PROXY", value)
    with pytest.raises(Refused, match="ALL_PROXY") as refusal:
        Web("http://hook.example", {})
    assert "sesame" not in str(refusal.value)


@pytest.mark.parametrize(("scheme", "status"), [("socks5", "ok"), ("socks4", "fault")])
def test_the_doctor_reports_no_bug(tmp_path, monkeypatch, scheme, status):
    home = find_home()
    home.create()
    home.config.write_text('[channels.hook]\nkind = "webhook"\nurl = "http://hook.example"\n')
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:1")
    found = {each.subject: each.status for each in examine(home, tmp_path, print)}
    assert found["channel hook"] == status
