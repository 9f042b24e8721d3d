"""Dependencies for sample projects, taken from our own with no download."""

import os
import shutil
import sysconfig
import venv
from pathlib import Path

PYTEST_AND_ITS_NEEDS = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments")


def copy_quickly(source, target):
    """The files may be hard links to the originals, so they are only to be read."""
    shutil.copytree(source, target, symlinks=True, copy_function=_link)


def _link(source, target):
    try:
        os.link(source, target)
    except OSError:  # another file system
        shutil.copy2(source, target)


def make_venv_with_pytest(folder):
    """A virtual environment that holds pytest alone. Gives its folder of programs."""
    venv.create(folder, symlinks=True)
    ours, theirs = Path(sysconfig.get_path("purelib")), next(folder.glob("lib/*/site-packages"))
    for name in PYTEST_AND_ITS_NEEDS:
        for source in [ours / name, *ours.glob(f"{name}-*.dist-info")]:
            shutil.copytree(source, theirs / source.name)
    shutil.copy(ours / "py.py", theirs)
    script = folder / "bin/pytest"
    script.write_text(f"#!{folder}/bin/python\nimport pytest\nraise SystemExit(pytest.main())\n")
    script.chmod(0o755)
    return folder / "bin"
