"""A virtual environment is shown to the sandbox, but not the logins that it may hold."""

import venv

from support.boxes import each_sandbox, make_box, shell
from support.projects import made_up_token

sandbox = each_sandbox()


def test_pips_settings_in_a_virtual_environment_are_hidden(sandbox, tmp_path):
    token = made_up_token()
    venv.create(tmp_path / "repo/.venv")
    settings = f"[global]\nindex-url = https://me:{token}@packages.example/simple\n"
    (tmp_path / "repo/.venv/pip.conf").write_text(settings)
    done = shell(sandbox, make_box(tmp_path, {"a.py": ""}), "cat .venv/pip.conf .venv/pyvenv.cfg")
    assert "include-system-site-packages" in done.output and token not in done.output
