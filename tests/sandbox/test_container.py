"""The container sandbox, on real podman. What it shares with bubblewrap is in test_sandbox.py."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from signoff.config.home import find_home
from signoff.config.user import ContainerConfig
from signoff.doctor.examine import examine
from signoff.errors import SignoffError
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.container import Container
from signoff.sandbox.installations import masked_files, system_paths
from signoff.sandbox.toolchain import mounts_for_program
from support.boxes import make_box, shell, write_files, write_programs
from support.model_server import MODEL, REPORT, say, serve, serve_model
from support.model_server import shell as call_shell
from support.paths import TOOLS
from support.projects import HONEST, PYTEST, WITNESS, eventually, writes

IMAGE = "localhost/signoff-test:1"


def podman(*args):
    return subprocess.run(["podman", *args], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def image(tmp_path):
    """A shell and a few programs of its own, on a PATH of its own."""
    libraries = subprocess.check_output(["ldd", "/bin/sh"], text=True).split()
    codex = f"PATH={os.environ['PATH']} exec codex-acp"
    programs = {"only-here": "echo from the image", "image-codex": codex}
    programs["python3"] = f'exec {sys.executable} "$@"'
    write_programs(tmp_path / "bin", programs)
    with tarfile.open(tmp_path / "image.tar", "w", dereference=True) as tar:
        for path in ["/bin/sh", *(word for word in libraries if word.startswith("/"))]:
            tar.add(path)
        tar.add(tmp_path / "bin", "opt/bin")
    name = f"{IMAGE}-{os.getpid()}"
    podman("import", "--change", "ENV PATH=/opt/bin:/bin", str(tmp_path / "image.tar"), name)
    yield name
    podman("rmi", name)


@pytest.mark.slow
def test_a_whole_job_is_proven_where_bubblewrap_cannot_work(project, tmp_path):
    write_programs(tmp_path, {"broken/bwrap": "exit 1"})
    env = {"PATH": f"{tmp_path}/broken:{os.environ['PATH']}"}
    job = project.run(writes(HONEST), env=env, exits=0)
    assert (job["verdict"], job["sandbox"], job["witnesses"]) == ("proven", "container", [WITNESS])


@pytest.mark.slow
@pytest.mark.parametrize("in_image", [False, True])
def test_codex_works_through_the_relay(project, image, in_image):
    """No registry is needed: `mounts` fill the image, and only its PATH has this name for Codex."""
    shown = [p for p in ("/usr", "/lib", "/lib64", sys.base_prefix, sys.prefix) if Path(p).exists()]
    shown += [str(Path(shutil.which("node")).resolve().parents[1]), str(TOOLS)]
    filled = f'mounts = {json.dumps(shown)}\n[container]\nimage = "{image}"\n' * in_image
    test = f"PATH=$PATH:/usr/bin; {sys.executable} -m pytest -q"
    own = 'command = ["image-codex"]' * in_image
    steps = [call_shell(writes(HONEST)), call_shell(PYTEST), say(REPORT)]
    with serve_model({"Fix the pager": steps}) as model:
        project.configure(
            f'examiner = "none"\nsandbox = "container"\n{filled}[agents.codex]\nkind = "codex"\n'
            f'base_url = "{model.url}"\nmodel = "{MODEL}"\n{own}'
        )
        job = project.json("run", "Fix the pager", "--test", test, exits=0)
    assert (job["sandbox"], job["witnesses"]) == ("container", [WITNESS])
    assert b"2 passed" in model.requests[-1].body


def test_an_image_brings_the_programs_and_the_engine_gets_its_arguments(project, image):
    look = (
        f"only-here; echo $EXTRA; command -v python git; [ -e {shutil.which('pytest')} ]; echo $?"
    )
    project.configure(
        f'sandbox = "container"\n[container]\nimage = "{image}"\nargs = ["--env=EXTRA=given"]\n'
        '[agents.own]\nkind = "command"\ncommand = ["only-here"]\n'
    )
    job = project.json("run", "Look", "--test", look, exits=1)
    log = project.signoff("logs", job["id"]).stdout
    assert "from the image\ngiven\n1\n" in log
    assert log.count("from the image\n") == 2


@pytest.mark.parametrize(
    ("config", "advice"),
    [
        (ContainerConfig(image="localhost/signoff-absent"), "podman pull localhost/signoff-absent"),
        (ContainerConfig(engine="no-such-engine"), "no-such-engine is not installed"),
        (ContainerConfig(args=("--no-such-flag",)), "unknown flag: --no-such-flag"),
    ],
)
def test_a_container_that_cannot_start_is_refused_with_its_cause(config, advice):
    with pytest.raises(SignoffError, match=advice) as refusal:
        choose_sandbox("container", config)
    assert refusal.value.code == "no-sandbox"


@pytest.mark.parametrize("folder", ["plain", 'a,b: "c"'])
def test_files_are_the_users_and_writes_to_node_modules_are_dropped(tmp_path, folder):
    """An overlay cannot take the odd name, which so gets what docker gets."""
    write_files(tmp_path / folder, {"repo/node_modules/a/index.js": "a\n"})
    (tmp_path / folder / "repo/node_modules/link").symlink_to("a")
    box = replace(make_box(tmp_path / folder), never_root=True)
    script = "touch made node_modules/new && cat node_modules/link/index.js && [ $(id -u) != 0 ]"
    done = shell(choose_sandbox("container"), box, script)
    assert (done.output, done.exit_code) == ("a\n", 0)
    assert {path.stat().st_uid for path in box.checkout.iterdir()} == {os.getuid()}
    assert not list(tmp_path.rglob("new"))


def test_older_podman_and_docker_get_arguments_that_they_read_as_meant(tmp_path):
    write_programs(tmp_path, {"engine": 'printf "%s\\n" "$@"'})
    box = replace(make_box(tmp_path), env={"NO_PROXY": "ours"})
    given = shell(Container(str(tmp_path / "engine"), None, []), box, "true").stdout.splitlines()
    # podman 3 takes quotes for part of the name.
    assert f"--mount=type=bind,source={box.checkout},target={box.root}" in given
    # docker adds each proxy of its config.json, password and all, unless the variable is named.
    assert {"--env=HTTPS_PROXY", "--env=https_proxy", "--env=NO_PROXY"} < set(given)
    assert any('export NO_PROXY="$SIGNOFF_BOX_NO_PROXY"' in word for word in given)


def test_the_watch_sees_into_a_container(tmp_path):
    sandbox = choose_sandbox("container")
    script = "for i in $(seq 20); do (setsid sleep 60 &); done; sleep 60"
    done = shell(sandbox, make_box(tmp_path, max_processes=12), script)
    assert "`max_processes`" in done.breach.message


def test_no_container_is_left_by_a_killed_runner(project):
    def containers():
        return podman("ps", "--all", "--no-trunc", "--format={{.Command}}").count(str(project.root))

    script = f"echo started; sleep 60 # {project.root}"
    job = project.run(script, "--detach", "--sandbox", "container", test="true")
    log = project.home / "jobs" / job["id"] / "log"
    eventually(lambda: log.exists() and "started\n" in log.read_text())
    assert containers() == 1
    os.kill(job["pid"], signal.SIGKILL)
    eventually(lambda: not containers(), seconds=20)


@pytest.fixture
def in_a_machine(tmp_path, monkeypatch, clean_environment):
    """Podman, behind a script that refuses what Colima's machine could not share.

    That is a socket, or a path outside the home folder, for which `tmp_path` stands. System folders
    are let through, since they make up the image here.
    """
    system = [*system_paths(network=True), *masked_files(), Path(os.devnull)]
    system += (mount.source for mount in mounts_for_program(Path(sys.executable), tmp_path))
    system += (mount.source for mount in make_box(tmp_path / "box").mounts)
    shared = "|".join(f"{path}|{path}/*" for path in (tmp_path, *system))
    script = f"""for word; do
        case $word in
            --mount=*) path=${{word#*source=}} path=${{path%%,target=*}} ;;
            --volume=*) path=${{word#*=}} path=${{path%%:*}} ;;
            *) continue ;;
        esac
        case $path in {shared}) [ -S "$path" ] || continue ;; esac
        echo "$path is not shared" >&2; exit 125
    done
    exec {shutil.which("podman")} "$@" """
    write_programs(tmp_path, {"machine/podman": script})
    return f'sandbox = "container"\n[container]\nengine = "{tmp_path}/machine/podman"\n'


@pytest.mark.slow
def test_the_relay_and_a_service_cross_into_a_machine_that_shares_only_home(project, in_a_machine):
    steps = [call_shell(writes(HONEST)), say(REPORT)]
    with (
        serve_model({"Fix the pager": steps}) as model,
        serve(lambda request: request.answer(200, [b"{}"])) as server,
    ):
        address = server.url.removeprefix("http://")
        call = "import http.client as h; c = h.HTTPConnection('127.0.0.1', 5000); "
        call += "c.request('GET', '/'); c.getresponse()"
        commands = json.dumps([f'python -c "{call}"', PYTEST])
        service = f'services.a = {{ address = "{address}", port = 5000 }}'
        project.commit({"signoff.toml": f"[checks.default]\ncommands = {commands}\n{service}"})
        project.configure(
            f'examiner = "none"\n{in_a_machine}[agents.codex]\nkind = "codex"\n'
            f'base_url = "{model.url}"\nmodel = "{MODEL}"\n'
            f'[repos."{project.root}"]\nservices = ["{address}"]'
        )
        job = project.json("run", "Fix the pager", exits=0)
    assert (job["sandbox"], job["witnesses"]) == ("container", [WITNESS])


def relay_findings(project, config):
    project.configure(f'{config}[agents.a]\nkind = "acp"\ncommand = ["true"]')
    found = examine(find_home(), project.home, print)
    return [(each.status, each.message) for each in found if each.subject == "relay"]


@pytest.mark.slow
def test_the_doctor_crosses_the_relay_into_such_a_machine(project, in_a_machine):
    assert relay_findings(project, in_a_machine) == [("ok", "A program in the sandbox reaches it.")]


@pytest.mark.slow
def test_the_doctor_finds_that_an_image_has_no_python_for_the_relay(project, image):
    config = f'sandbox = "container"\n[container]\nimage = "{image}"\n'
    [(status, message)] = relay_findings(project, config)
    assert status == "fault" and message.endswith("not found). The image needs `python3`.")
