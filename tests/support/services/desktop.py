"""The real notify-send on a private D-Bus. A few lines stand in for the desktop that listens."""

import html
import json
import re
import subprocess
from contextlib import ExitStack, contextmanager

from support.services import Service

BUS = """<busconfig><listen>unix:dir={folder}</listen><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""
LISTENER = """
import json, pathlib
from jeepney import HeaderFields, message_bus, new_error, new_method_return
from jeepney.io.blocking import open_dbus_connection

bus, fault = open_dbus_connection(), pathlib.Path("fault")
bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
print("ready", flush=True)
while call := bus.receive():
    member = call.header.fields.get(HeaderFields.member)
    if member == "GetServerInformation":
        bus.send(new_method_return(call, "ssss", ("test", "test", "1", "1.2")))
    elif member == "Notify" and not fault.exists():
        with open("notices", "a") as notices:
            print(json.dumps(call.body[4]), file=notices)
        bus.send(new_method_return(call, "u", (1,)))
    elif member != "NameAcquired":
        if member == "Notify":
            fault.unlink()
        bus.send(new_error(call, "org.freedesktop.DBus.Error.Failed", "s", ("Not now",)))
"""


class Screen(Service):
    settings, limit, faults = 'kind = "desktop"\n', 4000, ("before",)

    def __init__(self, folder):
        self.folder = folder
        (folder / "notices").touch()

    def bodies(self):
        return map(json.loads, (self.folder / "notices").read_text().splitlines())

    def received(self):
        return [html.unescape(body) for body in self.bodies()]

    def effects(self):
        return [tag for body in self.bodies() for tag in re.findall("<|&(?!amp;|lt;|gt;)", body)]

    def fail_next(self, fault):
        (self.folder / "fault").touch()


@contextmanager
def serve(request, monkeypatch):
    folder = request.getfixturevalue("tmp_path_factory").mktemp("bus")
    (folder / "bus.conf").write_text(BUS.format(folder=folder))
    with ExitStack() as stack:

        def first_line(*command):
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            line = process.stdout.readline().strip()
            assert line, f"{command[0]} did not start. Run `make tools`."
            return line

        address = first_line("dbus-daemon", "--config-file=bus.conf", "--nofork", "--print-address")
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        monkeypatch.setenv("LC_ALL", "C")  # as under cron
        first_line("/usr/bin/python3", "-I", "-c", LISTENER)
        yield Screen(folder)
