"""Whether a job is local or a fleet's is decided by `choose_site`, and asked nowhere else."""

import ast

from support.paths import ROOT

SOURCE = ROOT / "src/signoff"
IMPLEMENTATIONS = {"LocalSite", "FleetSite", "LocalIntake", "FleetIntake"}
ALLOWED = {
    # The decision, and the table that gives each site its half of admission.
    "jobs/sites/choose.py": {"origin", "temporal", "LocalSite", "FleetSite"},
    "admission/intake.py": {"origin", "temporal", *IMPLEMENTATIONS},
    # Code that runs only for a fleet, and needs the origin or the address itself.
    "jobs/sites/fleet.py": {"origin"},
    "jobs/clones.py": {"origin"},
    "admission/launch.py": {"temporal"},
    "admission/temporal.py": {"temporal"},
    # These concern this machine's `[fleet]` settings, and no job.
    "config/user.py": {"temporal"},
    "cli/worker.py": {"temporal"},
    "doctor/examine.py": {"temporal"},
    "delivery/post.py": {"temporal"},
}


def questions_in(file):
    """The ways in which a file could tell a fleet's job from a local one."""
    found = set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Attribute) and node.attr in ("origin", "temporal"):
            owner = ast.unparse(node.value)
            # A watch's `origin` is its git remote, whether or not there is a fleet.
            if not (owner.endswith("watch") or (owner == "self" and file.name == "watch.py")):
                found.add(node.attr)
        elif isinstance(node, ast.Name) and node.id in IMPLEMENTATIONS:
            found.add(node.id)
    return found


def test_no_other_file_asks_whether_a_job_is_local():
    found = {str(file.relative_to(SOURCE)): questions_in(file) for file in SOURCE.rglob("*.py")}
    assert {name: questions for name, questions in found.items() if questions} == ALLOWED
