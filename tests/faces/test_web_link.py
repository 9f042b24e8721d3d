"""The dashboard's link: it outlives its server, and can be renewed."""

import signal
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from signoff.config.home import find_home
from signoff.web.server import start
from support.browsing import Site, expect_notice, look, on_both_screens, press
from support.mishaps import SIGNOFF
from support.stores import cli, error_of


@contextmanager
def running(command):
    """The command as a process, and the first line that it prints."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*SIGNOFF, command], **output) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGTERM)


def test_the_command_serves_and_a_second_one_prints_the_same_link():
    with running("web") as (server, link), (site := Site(link)).http:
        assert "Nothing needs you" in site.get().text
        assert cli("web") == cli("web", "--port", str(urlsplit(link).port)) == {"link": link}
    assert server.returncode == 0


def test_the_token_is_private_and_a_new_one_ends_the_old_link(site):
    file = find_home().state / "dashboard/token"
    assert file.stat().st_mode & 0o777 == 0o600 and file.read_text().strip() in site.link
    link = cli("web", "--new-token")["link"]
    refused = site.get()
    assert refused.status_code == 403 and "signoff web" in refused.text
    assert link.startswith(site.origin) and site.http.get(link).is_success
    file.write_text("")  # an empty token must not let everyone in
    assert site.http.get(f"{site.origin}/").status_code == 403


def test_each_of_two_servers_gets_its_own_port_back(site):
    second, stop = start(find_home())
    stop()
    again, stop = start(find_home())
    stop()
    assert second == again != site.link


@pytest.mark.parametrize("is_named", [False, True])
def test_a_port_that_another_program_took_ends_the_token(site, is_named):
    site.stop()
    port, token = urlsplit(site.link).port, site.link.partition("=")[2]
    with socket.create_server(("127.0.0.1", port)):
        if is_named:
            assert "--port" in error_of("web", "--port", str(port))["message"]
        link, site.stop = start(find_home())
    assert token not in link and site.http.get(link).is_success


@pytest.mark.slow
@on_both_screens
def test_a_tab_and_its_note_outlive_a_restart_of_serve(project, monkeypatch, site, page):
    monkeypatch.chdir(project.root)
    cli("goal", "new", "g")
    cli("gate", "open", "g", "May the old format go?")
    site.stop()
    with running("serve") as (server, said):
        assert said.endswith(site.link) and cli("web") == {"link": site.link}
        page.goto(site.link)
        page.get_by_role("textbox").fill("Yes, from March")
        server.kill()
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    press(page, "Approve")
    expect_notice(page, "did not answer")
    look(page, "offline")
    with running("serve"):
        expect(page.get_by_role("alert")).to_have_count(0)
        press(page, "Approve")
        expect_notice(page, "g1 is approved.")
        cli("web", "--new-token")
        expect(page.get_by_role("alert")).to_contain_text("This link no longer works")
    assert cli("goal", "show", "g")["gates"][0]["answer"] == "Yes, from March"
