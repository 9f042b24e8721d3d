"""Looking at what a home holds."""

import subprocess
from contextlib import suppress


def holders_of(home, secret):
    """The files under `home` that have the text, in any case, with git's objects unpacked."""
    wanted = secret.lower().encode()
    found = []
    for path in home.rglob("*"):
        content = bytes(path)
        with suppress(FileNotFoundError):
            if path.is_file():
                content += path.read_bytes()
            elif path.name == "objects":
                listing = ["cat-file", "--batch-all-objects", "--batch"]
                content += subprocess.check_output(["git", f"--git-dir={path.parent}", *listing])
            if path.suffix == ".pack" and not path.with_suffix(".idx").exists():
                content += _unpacked(path, home.with_name("unpacked"))
        if wanted in content.lower():
            found.append(str(path.relative_to(home)))
    return found


def _unpacked(pack, folder):
    script = 'rm -rf "$0"; git init -q "$0" && cd "$0" && git unpack-objects -q < "$1"'
    script += " && git cat-file --batch-all-objects --batch"
    return subprocess.check_output(["sh", "-c", script, folder, pack])
