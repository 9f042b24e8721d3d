"""One contract for every channel, through the real outbox."""

import importlib
import pkgutil
import time
from email.utils import formatdate

import pytest

from signoff.config.home import find_home
from support import services
from support.projects import made_up_token
from support.stores import Clock, cli

KINDS = [module.name for module in pkgutil.iter_modules(services.__path__) if module.name[0] != "_"]
LOUD = "@everyone @here <!channel> <@U1> <@&1> @owner #1 **bold** _it_ `code` ```\n# Head\n<b>&amp;"


@pytest.fixture(params=KINDS)
def service(request, monkeypatch):
    with importlib.import_module(f"support.services.{request.param}").serve(
        request, monkeypatch
    ) as found:
        find_home().create()
        find_home().config.write_text(f"[channels.it]\n{found.settings}")
        found.clock = Clock(monkeypatch)
        yield found


def send(service, text, *options, exits=0):
    thread = ["--thread", service.thread] if service.thread else []
    return cli("send", "it", text, *thread, *options, exits=exits)


def flush_later(service, exits=0):
    service.clock.ahead += 61
    cli("outbox", "flush", exits=exits)


def test_a_message_arrives_once_as_plain_text_with_no_secret(service):
    first = send(service, LOUD, "--key", "a key -->`é")
    assert first["receipt"] and send(service, "Again", "--key", "a key -->`é") == first
    send(service, f"It is {made_up_token()}")
    assert (service.received(), service.effects()) == ([LOUD, "It is [secret]"], [])


def test_long_text_is_split_and_each_part_is_sent_once(service):
    text = " ".join(f"<w{n}&*\U0001f600>" for n in range(min(service.limit or 9000, 45_000) // 9))
    if service.limit and "after" in service.faults:
        service.fail_next(None, "after")
        send(service, text, exits=1)
        flush_later(service)
    else:
        send(service, text)
    assert "".join("".join(service.received()).split()) == text.replace(" ", "")
    assert len(service.received()) > 1 or not service.limit


def test_each_fault_leaves_one_copy(service):
    sent = []
    for fault in service.faults:
        service.fail_next(fault)
        sent.append(f"Through {fault}")
        message = send(service, sent[-1], exits=1)
        cli("outbox", "flush", exits=1)
        assert cli("outbox", "list")[-1]["attempts"] == 1
        assert message["state"] == ("parked" if fault == "refuse" else "pending")
        if fault == "refuse":
            cli("outbox", "retry", message["id"])
        flush_later(service)
        assert service.received() == sent


@pytest.mark.parametrize("service", ["webhook"], indirect=True)
def test_a_rate_limit_may_end_at_a_date(service):
    service.retry_after = formatdate(time.time() + 90, usegmt=True)
    service.fail_next("limit")
    send(service, "Hello", exits=1)
    flush_later(service, exits=1)
    flush_later(service)
    assert service.received() == ["Hello"]


def test_the_doctor_makes_a_round_trip(service, monkeypatch):
    from signoff.config.user import load_user_config
    from signoff.doctor.channels import look_at_channel

    [finding] = look_at_channel(find_home(), load_user_config(find_home()), "it", send=True)
    assert (finding.status, len(service.received())) == ("ok", 1), finding
    assert cli("outbox", "list")[0]["receipt"] in finding.message
