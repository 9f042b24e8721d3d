"""Changed requirements are compared with what the tests really ran with."""

import json

import pytest

from signoff.proof.change.requirements import requirements_in
from support.boxes import write_files
from support.installs import make_venv_with_pytest
from support.projects import BUGGY, HONEST, Project, codes

NODE_TEST = 'require("node:test")("pads", () => require("node:assert").ok(require("padder")));\n'


def pyproject(*needed, more=""):
    listed = json.dumps(needed)
    return {"pyproject.toml": f'[project]\nname = "pager"\ndependencies = {listed}\n{more}'}


def said(job):
    return " ".join(reason["message"] for reason in job["reasons"])


def test_docs_are_no_cover_for_a_requirement(project, judge):
    project.commit(pyproject("click>=8"))
    job = judge(pyproject("click>=999", "absent"), "--expect", "docs")
    assert codes(job) == ["untested-requirement"]
    assert "`click>=999` is required, and the tests ran with 8." in said(job)
    assert "`absent` is required, and the tests ran without it" in said(job)
    assert "`[setup]`" in said(job)


def test_what_is_installed_or_is_not_for_the_product_here_is_no_objection(project, judge):
    tools = '[dependency-groups]\ndocs = ["absent"]\n'
    needed = pyproject("Click>=8", "absent; sys_platform == 'win32'", more=tools)
    assert judge(HONEST | needed)["verdict"] == "proven"


def test_the_python_that_counts_is_the_one_that_the_command_names(project, judge):
    project.commit({".gitignore": "env*\n", "requirements.txt": "padder==1\n"})
    for name, version in {"env-old": 1, "env-new": 2}.items():
        make_venv_with_pytest(project.root / name)
        site = next((project.root / name).glob("lib/*/site-packages"))
        metadata = f"Name: padder\nVersion: {version}\n"
        write_files(site, {f"padder-{version}.dist-info/METADATA": metadata})
    bump = {"requirements.txt": "padder==2\n"}
    job = judge(bump, "--expect", "deps", test="env-old/bin/pytest -q")
    assert codes(job) == ["untested-requirement"]
    job = judge(bump, "--expect", "deps", test="env-new/bin/pytest -q")
    assert job["verdict"] == "proven"


def test_dependencies_alone_must_all_be_installed(project, judge):
    project.commit({"requirements-dev.txt": "click\n"})
    for line in ("absent==2", "absent; os_name == 'nt'", "--extra-index-url https://x.invalid"):
        job = judge({"requirements-dev.txt": f"click\n{line}\n"})
        assert codes(job) == ["untested-requirement"], line


def test_a_dropped_package_that_the_code_still_imports(project, judge):
    project.commit(pyproject("click", "rich") | {"cli.py": "import click\n"})
    job = judge(HONEST | pyproject())
    assert codes(job) == ["untested-requirement"]
    assert "cli.py imports it" in said(job) and "rich" not in said(job)


def test_setup_installs_the_new_ones(project, judge):
    wanted = "$(grep -o '[0-9.]*' package.json)"
    install = f"mkdir node_modules; cp -r vendor/{wanted} node_modules/padder"
    files = {"a.test.js": NODE_TEST, "signoff.toml": f"setup.commands = {json.dumps([install])}"}
    for version in ("1.0.0", "2.0.0"):
        files[f"vendor/{version}/package.json"] = json.dumps({"version": version})
        files[f"vendor/{version}/index.js"] = ""
    project.commit(files | {"package.json": '{"dependencies": {"padder": "1.0.0"}}'})
    job = judge({"package.json": '{"dependencies": {"padder": "2.0.0"}}'}, test="node --test")
    assert job["verdict"] == "proven"


def test_node_ranges_and_locks(tmp_path):
    def manifest(allowed, locked):
        packages = {"node_modules/padder/node_modules/deep": {"version": locked}}
        return {
            "package.json": json.dumps({"dependencies": {"padder": allowed}}),
            "package-lock.json": json.dumps({"packages": packages}),
        }

    base = {".gitignore": "node_modules\n", "a.test.js": NODE_TEST} | manifest("^1.0.0", "1.0.0")
    project = Project(tmp_path / "app", base)
    project.write(
        {
            "node_modules/padder/package.json": '{"version": "1.4.0"}',
            "node_modules/padder/index.js": "",
            "node_modules/padder/node_modules/deep/package.json": '{"version": "1.1.0"}',
        }
    )
    assert project.check(manifest("^1.2", "1.1.0"), test="node --test")["verdict"] == "proven"
    job = project.check(manifest("^2.0.0", "1.2.0"), test="node --test")
    assert codes(job) == ["untested-requirement"] * 2
    assert "`padder@^2.0.0` is required, and the tests ran with 1.4.0" in said(job)
    assert "`deep@1.2.0` is required, and the tests ran with 1.1.0" in said(job)


def test_code_has_no_place_among_dependencies(project, judge):
    project.commit(pyproject())
    files = {"pager.py": BUGGY + "SIZE = 1\n"} | pyproject(more='scripts.a = "b:c"')
    job = judge(files, "--expect", "deps")
    assert codes(job) == ["unexpected-change"] * 2


LISTS = [
    ("requirements.txt", "\ufeffA_b >=1 # why\r\n-r more.txt\r\n-e .\r\n", ["a-b>=1"]),
    ("requirements/base.txt", "a==1 \\\n    --hash=sha256:00\n", ["a==1"]),
    ("setup.cfg", "[options]\ninstall_requires =\n  a>=1\n  b\n", ["a>=1", "b"]),
    ("setup.py", "N = ['a<2']\nsetup(install_requires=N)", ["a<2"]),
    ("pyproject.toml", 'project.requires-python = ">=3.9"', ["python>=3.9"]),
    ("pyproject.toml", 'dependency-groups.a = ["b", {include-group = "c"}]', ["b"]),
    (
        "pyproject.toml",
        '[tool.poetry.dependencies]\na = "^0.2.1"\n"b.c" = {version = "~1.2", optional = true}',
        ["a==0.2.*,>=0.2.1", "b-c==1.2.*,>=1.2"],
    ),
    ("Pipfile", '[packages]\na = "*"\nb = "==1"', ["a", "b==1"]),
    ("Pipfile.lock", '{"default": {"a": {"version": "==1"}}}', ["a1"]),
    (
        "uv.lock",
        'package = [{name="a", version="1"}, {name="me", version="2", source={editable="."}}]',
        ["a1"],
    ),
    ("package.json", '{"devDependencies": {"a.b": "npm:c@^1", "d": "workspace:*"}}', ["a.b^1"]),
    (
        "pnpm-lock.yaml",
        "  '@a/b@1.2.3':\n  /c@2.0.0(d@1.0.0):\n",
        ["@a/b1.2.3", "c2.0.0"],
    ),
    ("yarn.lock", '"@a/b@^1", "@a/b@^1.1":\n  version "1.2.3"\n', ["@a/b1.2.3"]),
    (
        "yarn.lock",
        '"a@npm:^1":\n  version: 1.2.3\n"b@workspace:.":\n  version: 0\n',
        ["a1.2.3"],
    ),
    ("package.json", '{"dependencies": {"a": 1}}', [""]),
]


@pytest.mark.parametrize(("path", "text", "expected"), LISTS)
def test_each_way_to_list_requirements(path, text, expected):
    found = requirements_in(path, text.encode())
    assert [each.name + each.allowed + "".join(each.locked) for each in found] == expected
