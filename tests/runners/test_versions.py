"""A check runs the version of each tool that the user's shell runs. The managers are real."""

import base64
import hashlib
import io
import os
import re
import subprocess
import zipfile

import pytest

from signoff.config.home import find_home
from signoff.doctor.install import install_service
from signoff.proof.change.roles import role_of
from signoff.sandbox.mise import files_in, versions_only
from signoff.sandbox.toolchain import image_toolchain
from support.boxes import write_files, write_programs
from support.paths import TOOLS
from support.projects import codes
from support.registries import new_user, registry
from support.speeds import slow

NODE = "echo got $(node -v)"
GO_VERSION = "go1.99.1"


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch, clean_environment):
    return new_user(tmp_path / "me", monkeypatch)


def in_shell(project, command):
    done = subprocess.run(command, shell=True, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def in_check(project, command, *args):
    job = project.check({"pager.py": "changed = 1\n"}, *args, test=command)
    assert job["verdict"] != "incomplete", job["reasons"]
    said = set(re.findall(r"(?m)^got.*", project.log(job)))
    assert len(said) == 1, project.log(job)
    return said.pop()


@pytest.fixture
def mise(project, user, monkeypatch):
    """Three versions of Node, which are scripts that say their own, behind mise's shims."""
    data = user / ".local/share/mise"
    for version in ("14.1.0", "16.1.0", "18.1.0"):
        write_programs(data, {f"installs/node/{version}/bin/node": f"echo {version} $KEY"})
    monkeypatch.setenv("PATH", str(data / "shims"), prepend=os.pathsep)
    monkeypatch.setenv("MISE_OFFLINE", "true")
    monkeypatch.setenv("MISE_TRUSTED_CONFIG_PATHS", "/")
    in_shell(project, f"{TOOLS}/mise/bin/mise reshim")
    project.commit({".gitignore": "*.local.toml\n"})
    return data


GLOBAL = {"me/.config/mise/config.toml": '[tools]\nnode = "14"\n'}
IDIOMATIC = '[settings]\nidiomatic_version_file_enable_tools = ["node"]\n'


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
@pytest.mark.parametrize(
    ("committed", "others"),
    [
        ({"mise.toml": '[tools]\nnode = "16"\n'}, GLOBAL),
        ({}, {".tool-versions": "nodejs 16.1.0 # mine\r\n"}),
        ({}, GLOBAL | {"mise.toml": '[tools]\nnode = { version = "16" }\n'}),
        ({".tool-versions": "nodejs 18"}, {"pager/mise.local.toml": '[tools]\nnode = "16"\n'}),
        ({".nvmrc": "16\n"}, {"me/.config/mise/conf.d/a.toml": IDIOMATIC} | GLOBAL),
    ],
)
def test_mise_wherever_the_pin_is(project, mise, tmp_path, committed, others, sandbox):
    project.commit(committed)
    write_files(tmp_path, others)
    assert in_check(project, NODE, "--sandbox", sandbox) == in_shell(project, NODE) == "got 16.1.0"


@pytest.mark.slow
def test_mise_by_folder_variable_and_link(project, mise, tmp_path, monkeypatch):
    write_programs(tmp_path, {"elsewhere/bin/node": "echo linked"})
    in_shell(project, f"{TOOLS}/mise/bin/mise link node@12.1.0 {tmp_path}/elsewhere")
    project.commit({".tool-versions": "node 16", "web/.tool-versions": "node 12.1.0"})
    both = "echo got $(node -v; cd web; node -v)"
    assert in_check(project, both) == in_shell(project, both) == "got 16.1.0 linked"
    monkeypatch.setenv("MISE_NODE_VERSION", "18")
    assert in_check(project, NODE) == "got 18.1.0"


@pytest.mark.slow
def test_mise_activated_in_another_folder(project, mise, monkeypatch):
    project.commit({".tool-versions": "node 16"})
    others = [folder for folder in os.get_exec_path() if folder != str(mise / "shims")]
    monkeypatch.setenv("PATH", os.pathsep.join([f"{mise}/installs/node/14.1.0/bin", *others]))
    assert in_check(project, NODE) == "got 16.1.0"


@pytest.mark.slow
def test_mises_files_outside_the_commit_give_only_their_versions(project, mise, tmp_path):
    text = (
        '[tools]\nnode = { version = "16", install_env = { A = "sesame" } }\n[env]\nKEY = "sesame"'
    )
    files = ["me/.config/mise/config.toml", "mise.toml", "pager/mise.local.toml"]
    write_files(tmp_path, dict.fromkeys(files, text))
    look = "echo got $(node -v; grep -hs ses[a]me mise* ../mise* $MISE_GLOBAL_CONFIG_FILE)"
    assert in_check(project, look) == "got 16.1.0"


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_version_that_mise_lacks_is_refused_and_never_replaced(project, mise, tmp_path, sandbox):
    write_files(tmp_path, {".tool-versions": "node 17"})
    assert in_check(project, NODE, "--sandbox", sandbox) == "got"
    project.commit({"mise.toml": '[tools]\nnode = "19"\nterraform = "1"\n'})
    job = project.check({"pager.py": ""}, "--sandbox", sandbox, test=NODE, exits=1)
    assert codes(job) == ["tool-missing"]
    assert re.search(r"asks for node@19, which.*`mise install`", job["reasons"][0]["message"])


def test_an_edit_to_a_version_managers_settings_is_one_to_the_harness():
    names = ["mise.toml", "web/.mise.local.toml", ".config/mise/config.toml", ".tool-versions"]
    assert {role_of(name, set()) for name in names} == {"harness"}


@pytest.mark.parametrize("sandbox", ["bubblewrap", *slow("none")])
def test_pins_in_no_commit_are_found_as_asdf_and_pyenv_look(project, user, tmp_path, sandbox):
    """asdf has no package to test with, so a loop does its search."""
    write_files(
        user, {".tool-versions": "ruby 1\nnodejs 1", ".asdfrc": "legacy_version_file = yes"}
    )
    write_files(tmp_path, {".tool-versions": "nodejs 2", ".python-version": "far"})
    project.commit({".gitignore": ".node-version\n"})
    project.write({".node-version": "near"})
    up = 'up() { d=$PWD; until [ -e "$d/$1" -o -z "$d" ]; do d=${d%/*}; done; cat "$d/$1"; echo; }'
    pins = "up .tool-versions; up .python-version; up .node-version; cat $ASDF_CONFIG_FILE"
    found = in_check(project, f"{up}; echo got $({pins})", "--sandbox", sandbox)
    assert found == "got ruby 1 nodejs 2 far near legacy_version_file = yes"


def test_a_service_is_told_where_the_versions_are(monkeypatch):
    monkeypatch.setenv("MISE_DATA_DIR", "/data/mise")
    monkeypatch.setenv("GOPATH", "/data/go")
    unit = install_service(find_home(), 0)[0].read_text()
    assert '"MISE_DATA_DIR=/data/mise"' in unit and '"GOPATH=/data/go"' in unit


def go_module(path, version, files):
    """A module's files as a proxy serves them, and its lines for a checksum database."""
    data = io.BytesIO()
    named = {f"{path}@{version}/{name}": text for name, text in files.items()}
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in named.items():
            archive.writestr(name, text)
    at, manifest = f"{path}/@v/{version}", f"module {path}\n"
    served = {f"{at}.zip": data.getvalue(), f"{at}.mod": manifest, f"{path}/@v/list": version}
    served[f"{at}.info"] = f'{{"Version": "{version}"}}'
    sums = [(version, named), (f"{version}/go.mod", {"go.mod": manifest})]
    return served, "".join(f"{path} {name} {go_hash(each)}\n" for name, each in sums)


def go_hash(files):
    lines = (f"{sha(files[name].encode()).hex()}  {name}\n" for name in sorted(files))
    return f"h1:{base64.b64encode(sha(''.join(lines).encode())).decode()}"


def sha(data):
    return hashlib.sha256(data).digest()


def checksum_database(folder, module, record):
    """The files of a signed database with one record, and its key. Go insists on one."""

    def openssl(*args):
        return subprocess.run(
            ["openssl", *args], cwd=folder, capture_output=True, check=True
        ).stdout

    openssl("genpkey", "-algorithm", "ed25519", "-out", "key")
    public = b"\x01" + openssl("pkey", "-in", "key", "-pubout", "-outform", "DER")[-32:]
    key_id, leaf = sha(b"sums.example\n" + public)[:4], sha(b"\0" + record.encode())
    tree = f"go.sum database tree\n1\n{base64.b64encode(leaf).decode()}\n"
    (folder / "tree").write_text(tree)
    signature = key_id + openssl("pkeyutl", "-sign", "-rawin", "-inkey", "key", "-in", "tree")
    note = f"{tree}\n\N{EM DASH} sums.example {base64.b64encode(signature).decode()}\n"
    files = {f"lookup/{module}": f"0\n{record}\n{note}", "tile/8/0/000.p/1": leaf}
    return files, f"sums.example+{key_id.hex()}+{base64.b64encode(public).decode()}"


@pytest.fixture
def modules(project, tmp_path):
    """A module proxy with a library, and a toolchain that is a script. `go env -w` names it."""
    with registry(tmp_path / "proxy") as proxy:
        platform = "-".join(in_shell(project, "go env GOOS GOARCH").split())
        version = f"v0.0.1-{GO_VERSION}.{platform}"
        programs = {"bin/go": f"#!/bin/sh\necho {GO_VERSION}\n", "bin/gofmt": "", "pkg/tool/a": ""}
        toolchain, record = go_module("golang.org/toolchain", version, programs | {"lib/a": ""})
        sums, key = checksum_database(proxy.folder, f"golang.org/toolchain@{version}", record)
        library, _ = go_module("lib.example/pad", "v1.0.0", {"pad.go": "package pad\n"})
        write_files(proxy.folder, toolchain | sums | library)
        settings = f"GOPROXY={proxy.url} GOSUMDB='{key} {proxy.url}' GONOSUMDB=lib.example"
        in_shell(project, f"go env -w {settings} GOFLAGS=-modcacherw GOPATH={tmp_path}/a:/none")
        yield proxy


@pytest.mark.slow
def test_go_finds_its_modules_in_a_gopath_of_the_users_own(project, modules):
    project.write({"go.mod": "module app\ngo 1.21\n"})
    in_shell(project, "go get lib.example/pad@v1.0.0")
    project.commit({})
    assert in_check(project, "echo got $(go list lib.example/pad)") == "got lib.example/pad"


def test_go_runs_the_toolchain_that_it_downloaded_or_none(project, modules):
    project.commit({"go.mod": f"module app\ngo 1.21\ntoolchain {GO_VERSION}\n"})
    version = "echo got $(go version)"
    job = project.check({"pager.py": ""}, test=version, exits=1)
    assert (codes(job), modules.asked) == (["tool-missing"], [])
    assert f"asks for {GO_VERSION}, which" in job["reasons"][0]["message"]
    assert in_shell(project, version) == in_check(project, version) == f"got {GO_VERSION}"


@pytest.mark.slow
def test_an_agent_adds_a_go_module_from_a_listed_host(project, modules, tmp_path):
    project.commit({"go.mod": "module app\ngo 1.21\n"})
    config = f'[repos."{project.root}"]\nhosts = ["{modules.host}"]'
    job = project.run("go get lib.example/pad@v1.0.0", test="true", config=config)
    assert job["changed_files"] == ["go.mod", "go.sum"], project.log(job)
    assert not (tmp_path / "a/pkg/mod/lib.example").exists()


@pytest.mark.slow
def test_pnpm_is_the_version_that_it_switched_to(project, user):
    """pnpm downloads only signed releases, so the folder is laid out as it would leave one."""
    stage = user / ".local/share/pnpm/.tools/pnpm/9.99.0_tmp"
    write_programs(stage, {"node_modules/pnpm/bin/pnpm": "echo 9.99.0"})
    (stage / "bin").mkdir()
    (stage / "bin/pnpm").symlink_to("../node_modules/pnpm/bin/pnpm")
    stage.with_name("9.99.0").symlink_to(stage.name)
    write_files(user, {".npmrc": "offline=true"})
    project.commit({"package.json": '{"packageManager": "pnpm@9.99.0"}'})
    version = "echo got $(pnpm -v 2>&1)"
    assert in_shell(project, version) == in_check(project, version) == "got 9.99.0"


@pytest.mark.slow
def test_a_pnpm_that_was_never_downloaded_is_refused_and_never_replaced(project):
    project.commit({"web/package.json": '{"packageManager": "pnpm@9.99.0"}'})
    job = project.check({"pager.py": ""}, test="cd web && pnpm -v", exits=1)
    assert codes(job) == ["tool-missing"]
    assert re.search(r"pnpm@9.99.0, which.*/web, run `pnpm", job["reasons"][0]["message"])
    project.commit({"package.json": '{"packageManager": "pnpm@9.99.0"}', "v.sh": "pnpm -v"})
    unnamed = "sh v.sh >/dev/null 2>&1 && echo got another || echo got none"
    assert in_check(project, unnamed, "--sandbox", "bubblewrap") == "got none"


@pytest.mark.slow
@pytest.mark.parametrize("why", ["me/.npmrc", "pager/.npmrc", "pnpm 9"])
def test_a_pnpm_that_would_not_switch_runs_as_it_is(project, tmp_path, monkeypatch, why):
    if why == "pnpm 9":
        write_programs(tmp_path, {"old/bin/pnpm": "echo 9.1.0"})
        monkeypatch.setenv("PATH", str(tmp_path / "old/bin"), prepend=os.pathsep)
    else:
        write_files(tmp_path, {why: "offline=true\nmanage-package-manager-versions = false\n"})
    project.commit({"package.json": '{"packageManager": "pnpm@9.99.0"}'})
    version = "echo got $(pnpm -v)"
    assert in_check(project, version) == in_shell(project, version) != "got"


@pytest.mark.slow
def test_a_missing_version_that_no_check_uses_is_no_fault(project, mise):
    write_programs(mise, {"installs/terraform/1.0.0/bin/terraform": "echo 1.0.0"})
    in_shell(project, f"{TOOLS}/mise/bin/mise reshim")
    pins = '[tools]\nnode = "16"\nterraform = "2"\n'
    project.commit({"mise.toml": pins, "go.mod": f"module app\ngo 1.21\ntoolchain {GO_VERSION}\n"})
    assert in_check(project, NODE) == "got 16.1.0"


def test_mises_local_file_for_an_environment_outranks_the_others(tmp_path, monkeypatch):
    monkeypatch.setenv("MISE_ENV", "ci")
    pins = {"mise.ci.toml": '[tools]\nnode = "14"', "mise.ci.local.toml": '[tools]\nnode = "16"'}
    write_files(tmp_path, pins)
    assert versions_only(list(files_in(tmp_path))) == '[tools]\nnode = "16"\n'


def test_an_images_go_is_used_whatever_toolchain_is_asked_for(tmp_path):
    write_files(tmp_path, {"go.mod": f"module app\ngo 1.21\ntoolchain {GO_VERSION}\n"})
    env = image_toolchain({"PATH": os.environ["PATH"], "HOME": str(tmp_path)}).env
    done = subprocess.run(["go", "version"], cwd=tmp_path, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
