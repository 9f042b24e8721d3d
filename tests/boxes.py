"""A real sandbox around a plain folder, for tests below the level of a job."""

from signoff.config.user import Limits
from signoff.sandbox.base import Box
from signoff.sandbox.toolchain import dependency_folders, find_toolchain


def write_files(folder, files):
    """Write text or bytes by relative path. None deletes."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def make_box(tmp_path, files=None, **limits):
    """The checkout holds `files` and appears at tmp_path/repo, whose dependencies are mounted."""
    checkout, root, scratch = (tmp_path / name for name in ("checkout", "repo", "scratch"))
    for folder in (checkout, root, scratch):
        folder.mkdir(parents=True, exist_ok=True)
    write_files(checkout, files or {})
    toolchain = find_toolchain(root, dependency_folders(root, files or {}), [])
    return Box(checkout, root, scratch, toolchain.mounts, toolchain.env, Limits(**limits))
