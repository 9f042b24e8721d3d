"""Recognising that AppArmor stops bubblewrap, as it does on Ubuntu 24.04, and saying what to do."""

import re

# There, a process may make a user namespace, but has no rights in it. These are the first things
# that bubblewrap then fails to do.
SIGNS = re.compile(
    r"Failed RTM_NEW(ADDR|LINK): Operation not permitted|setting up uid map: Permission denied"
)
# They load Ubuntu's own profile for bubblewrap, and leave the restriction on for other programs.
COMMANDS = (
    "sudo apt-get install -y bubblewrap apparmor-profiles",
    "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/",
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict",
)


def advice(fault: str | None) -> str | None:
    """What to do about bubblewrap's fault, if AppArmor is the cause. It ends with a command."""
    if not SIGNS.search(fault or ""):
        return None
    commands = "".join(f"\n  {command}" for command in COMMANDS)
    return (
        "AppArmor stops bubblewrap, as it does on Ubuntu 24.04. Have /usr/bin/bwrap first on PATH, "
        f"and allow it with these commands:{commands}"
    )
