"""Services for a check: a real PostgreSQL in the sandbox, and servers of our own outside it."""

import socket
import threading

import psutil
import pytest

from signoff.config.project import Check, Service, load_project_config
from signoff.config.toml import Source
from signoff.errors import SignoffError
from signoff.proof.execution.testrun import run_check
from support.boxes import each_sandbox, make_box
from support.projects import HONEST, PYTEST, WITNESS, codes, writes

sandbox = each_sandbox()
POSTGRES = "initdb -A trust -U postgres --no-sync -D ~/db && exec postgres -F -k /tmp -D ~/db"
PG_ENV = {"PGHOST": "127.0.0.1", "PGUSER": "postgres"}


def check_in(sandbox, tmp_path, commands, files=None, **check):
    log = []
    run = run_check(sandbox, make_box(tmp_path, files), Check(commands, **check), None, log.append)
    return run, "".join(log)


@pytest.fixture
def greeter():
    """Makes servers on the host's loopback, and gives the port of each."""
    servers = []

    def greet(server):
        try:
            while True:
                with server.accept()[0] as caller:
                    caller.sendall(caller.recv(100).upper())
        except OSError:
            return

    def start():
        servers.append(server := socket.create_server(("127.0.0.1", 0)))
        threading.Thread(target=greet, args=[server], daemon=True).start()
        return server.getsockname()[1]

    yield start
    for server in servers:
        server.shutdown(socket.SHUT_RDWR)
        server.close()


def test_postgresql_lasts_through_the_commands_and_ends_with_them(sandbox, tmp_path):
    commands = ("psql -qc 'create table t as select 42'", "psql -Atc 'table t'")
    services = {"db": Service(f"{POSTGRES} -c cluster_name={tmp_path}", "pg_isready -q")}
    run, log = check_in(sandbox, tmp_path, commands, env=PG_ENV, services=services)
    assert (run.exit_code, run.output, log) == (0, "42\n", "42\n")
    lines = (" ".join(each.info["cmdline"] or []) for each in psutil.process_iter(["cmdline"]))
    assert [line for line in lines if f"cluster_name={tmp_path}" in line] == []


def test_each_command_still_answers_for_itself(sandbox, tmp_path):
    files = {"test_a.py": "def test_a(): assert 0"}
    services = {"daemon": Service("(sleep 0.2; touch /tmp/up) &", "[ -e /tmp/up ]")}
    commands = ("printf lint; exit 7", PYTEST)
    run, _ = check_in(sandbox, tmp_path, commands, files, services=services)
    assert (run.exit_code, run.output, run.unexplained) == (7, "lint", True)
    assert list(run.broken) == ["test_a.py::test_a"]


def test_the_time_out_holds_beside_a_service(sandbox, tmp_path):
    services = {"idle": Service("sleep 60", "true")}
    run, _ = check_in(sandbox, tmp_path, ("sleep 60",), timeout=0.5, services=services)
    assert (run.exit_code, run.breach.limit) == (None, "time")


@pytest.mark.parametrize(
    ("command", "said"),
    [("echo no room; exit 3", "no room It exited with 3."), ("sleep 60", "It was given 1s.")],
)
def test_a_service_that_never_gets_ready_is_not_blamed_on_a_test(project, command, said):
    table = f'[checks.default.services.db]\ncommand = "{command}"\nready = "false"\ntimeout = 1'
    project.commit({"signoff.toml": f'[checks.default]\ncommands = ["{PYTEST}"]\n{table}'})
    job = project.run("echo the agent ran", test=None, exits=1)
    assert (job["verdict"], codes(job)) == ("incomplete", ["service-not-ready"])
    assert f"`db` did not get ready, so no test ran. {said}" in job["reasons"][0]["message"]
    assert "the agent ran" not in project.signoff("logs", job["id"]).stdout


def test_the_agent_is_told_and_a_service_that_a_variant_breaks_stops_nothing(project):
    """This one runs the project's code, so it fails once `page_count` is knocked out."""
    command = "python -c 'import pager; assert pager.page_count(20, 10)' && touch /tmp/up"
    table = f'[checks.default.services.app]\ncommand = "{command}"\nready = "test -e /tmp/up"'
    project.commit({"signoff.toml": f'[checks.default]\ncommands = ["{PYTEST}"]\n{table}'})
    job = project.run(f"cat >&2; echo uid $(id -u)\n{writes(HONEST)}", test=None)
    assert job["witnesses"] == [WITNESS]
    assert "knockout-unclear" in [note["code"] for note in job["notes"]]
    log = project.signoff("logs", job["id"]).stdout
    assert f"Start it in the background with `{command}`" in log
    assert "uid 0" not in log


def test_only_a_named_address_is_reachable(sandbox, tmp_path, greeter):
    named, other = greeter(), greeter()
    call = f"""python -c "if 1:
        import socket
        (line := socket.create_connection(('127.0.0.1', 5000))).sendall(b'hello')
        reached = [not socket.socket().connect_ex(('127.0.0.1', p)) for p in {named, other}]
        print(line.recv(100), reached)" """
    services = {"shared": Service(address=f"127.0.0.1:{named}", port=5000)}
    run, _ = check_in(sandbox, tmp_path, (call,), services=services)
    assert run.output == "b'HELLO' [False, False]\n"


def test_an_address_needs_consent_and_a_server(project):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*deaf.getsockname())
        table = f'[checks.default]\ncommands = ["true"]\nservices.db.address = "{address}"'
        project.commit({"signoff.toml": table})
        refusal = project.check(HONEST, test=None, exits=2)["error"]
        assert (refusal["code"], project.json("jobs")) == ("no-consent", [])
        project.configure(refusal["message"].partition("config.toml:\n")[2])
        job = project.check(HONEST, test=None, exits=1)
    assert codes(job) == ["service-not-ready"]
    assert f"{address} cannot be reached" in job["reasons"][0]["message"]


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        ('command = "redis-server"', "either `command` and `ready`"),
        ('address = "postgres://db/app"', 'like "db.example:5432"'),
        ('address = "db:70000"', 'like "db.example:5432"'),
        ('address = "db:443"', "a `port` from 1024"),
        ('comand = "x"', "Did you mean `command`"),
    ],
)
def test_a_wrong_service_is_refused_with_its_line(lines, advice):
    text = f'[checks.a]\ncommands = ["true"]\n[checks.a.services.db]\n{lines}'
    with pytest.raises(SignoffError, match=rf"signoff.toml:[34]: .*{advice}"):
        load_project_config([Source("signoff.toml", text.encode())])
