"""A change between two sets of files, for tests that run nothing on it."""

from signoff.git.bare import create_bare
from signoff.git.vault import Vault
from signoff.proof.change.files import load_change


def changes_in(folder):
    """A function that gives the change from `before` to `after`, in which None removes a file."""
    vault = Vault(folder)
    create_bare(vault.git_dir, like="0" * 40)
    empty = vault.git.text("mktree", stdin=b"")

    def edit(tree, files):
        written = {path: text.encode() for path, text in files.items() if text is not None}
        entries = {path: vault.write(data) for path, data in written.items()}
        return vault.edit(tree, dict.fromkeys(files) | entries)

    def change_of(before, after):
        base = edit(empty, before)
        return load_change(vault, base, edit(base, after), [])

    return change_of
