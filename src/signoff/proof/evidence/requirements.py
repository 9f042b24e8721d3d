"""Are the requirements that a change declares the ones that its tests ran with?"""

import posixpath
import re
from collections.abc import Iterable, Iterator

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

from signoff.proof.change.data import is_program
from signoff.proof.change.files import ChangedFile
from signoff.proof.change.kinds import kinds_in
from signoff.proof.change.manifests import dependent_language
from signoff.proof.change.requirements import (
    Requirement,
    added_requirements,
    dropped_requirements,
    requirements_in,
)
from signoff.proof.change.roles import is_not_for_tests
from signoff.proof.evidence.installed import Installed, Package, node_packages, python_packages
from signoff.proof.execution.variants import Variants
from signoff.proof.verdict import Reason
from signoff.text import decode
from signoff.words import cut, few

ADD_SETUP = (
    "Install the new requirements and check again, or add `[setup]` to signoff.toml so that "
    "Signoff installs them."
)
MEND_SETUP = "Have the commands under `[setup]` in signoff.toml install what this file asks for."


def untested_requirements(variants: Variants, *, are_the_task: bool) -> Iterator[Reason]:
    """One objection for each file whose changed requirements differ from what is installed.

    If they `are_the_task`, nothing else speaks for the change. Then the developers' tools must be
    installed too, and a file in which nothing could be compared is an objection.
    """
    has_setup = variants.executor.box.mounts_for is not None
    for file in variants.change.with_role("code", "harness"):
        if "deps" not in kinds_in(file) or _is_enforced(variants, file):
            continue
        if is_not_for_tests(file.path) and not are_the_task:
            continue
        comparison = _Comparison(variants, file, has_setup, are_the_task)
        problems = comparison.problems()
        if problems:
            said = " ".join(few([f"{problem}." for problem in problems], 3)).removesuffix(".")
            message = f"{said}. {MEND_SETUP if has_setup else ADD_SETUP}"
            yield Reason("untested-requirement", message, file.path)


def _is_enforced(variants: Variants, file: ChangedFile) -> bool:
    """Whether the checks in this file's folder would fail without what it asks for."""
    language = dependent_language(file.path)
    folder = posixpath.normpath(posixpath.dirname(file.path))
    checks = (e.check for e in variants.all_runs if posixpath.normpath(e.check.cwd) == folder)
    commands = (command for check in checks for command in check.commands)
    return language is not None and language.enforces_dependencies(commands)


class _Comparison:
    """One file's changed requirements, beside what is installed."""

    def __init__(
        self, variants: Variants, file: ChangedFile, has_setup: bool, are_the_task: bool
    ) -> None:
        self.change = variants.change
        self.file = file
        self.has_setup = has_setup
        self.are_the_task = are_the_task
        self.added = added_requirements(file)
        # A setup starts from nothing, so what it still installs is wanted by another package.
        self.dropped = [] if has_setup else dropped_requirements(file)
        self.installed = _look(variants, file, [*self.added, *self.dropped])

    def problems(self) -> list[str]:
        """Each is a sentence, without its full stop."""
        here = [each for each in self.added if self._applies(each)]
        found = [*map(self._unmet, here), *map(self._still_there, self.dropped)]
        problems = [problem for problem in found if problem]
        if self.are_the_task and not problems and not self._shows_anything(here):
            return ["Nothing that changed in this file could be compared with what is installed"]
        return problems

    def _shows_anything(self, here: list[Requirement]) -> bool:
        if any(self._package(each) or not each.name for each in here):
            return True
        if self.added:  # all are for another platform, or in a part of a lock that is not installed
            return self.has_setup and all(each.locked for each in self.added)
        listed = (self.file.old_bytes, self.file.new_bytes)
        before, after = (requirements_in(self.file.path, data) for data in listed)
        return self.has_setup or len(after) < len(before)

    def _package(self, requirement: Requirement) -> Package | None:
        return self.installed.packages.get(requirement.name) if self.installed else None

    def _applies(self, requirement: Requirement) -> bool:
        if not (requirement.marker and self.installed):
            return True
        try:
            return Marker(requirement.marker).evaluate(self.installed.environment)
        except (ValueError, LookupError):
            return True

    def _unmet(self, requirement: Requirement) -> str | None:
        named = f"`{cut(requirement.text, 100)}`"
        package = self._package(requirement)
        if requirement.name and not package:
            is_wanted = requirement.is_needed or (self.are_the_task and not requirement.locked)
            if not is_wanted:
                return None
            if self.installed is None:
                return f"{named} is required, and no test showed what is installed"
            return f"{named} is required, and the tests ran without it"
        is_met = self._is_met(requirement, package) if package else None
        if is_met is None:
            return None if self.has_setup else f"{named} cannot be compared with what is installed"
        if is_met or not package:
            return None
        return f"{named} is required, and the tests ran with {package.versions[0]}"

    def _is_met(self, requirement: Requirement, package: Package) -> bool | None:
        """None if a version cannot tell, as for a branch in git or a tag such as `latest`."""
        if requirement.locked:
            return bool(_public(requirement.locked) & _public(package.versions))
        if requirement.url:
            parts = re.split(r"@|#.*", requirement.url.removeprefix("git+"))
            return all(part in "".join(package.origins) for part in parts) or None
        if requirement.ecosystem == "node" and self.installed:
            return self.installed.in_range.get(f"{requirement.name}@{requirement.allowed}")
        try:
            return SpecifierSet(requirement.allowed).contains(package.versions[0], prereleases=True)
        except ValueError:
            return None

    def _still_there(self, requirement: Requirement) -> str | None:
        package = self._package(requirement)
        if not package:
            return None
        start = f"`{requirement.name}` is no longer required, and the tests still ran with it"
        importer = self._importer(package.modules or [requirement.name])
        if importer:
            return f"{start}, as {importer} imports it"
        return start if self.are_the_task else None

    def _importer(self, modules: list[str]) -> str | None:
        """A production file of the same project that imports one of these as it loads."""
        names = "|".join(map(re.escape, modules))
        imports = re.compile(
            rf"(?m)^(?:import|from) (?:{names})[\s.,]"
            rf"""|^(?!import type)[^\s/].*(?:from |import |require\()["'](?:{names})["'/]"""
        )
        change, folder = self.change, posixpath.dirname(self.file.path)
        paths = filter(is_program, change.mentioning(change.snapshot, modules))
        own = [path for path in paths if path.startswith(folder.removesuffix("requirements"))]
        texts = change.read(change.snapshot, own)
        return next((path for path, data in texts.items() if imports.search(decode(data))), None)


def _public(versions: Iterable[str]) -> set[str]:
    """Without labels such as `+cpu`, which only name a build."""
    return {version.partition("+")[0] for version in versions}


def _look(variants: Variants, file: ChangedFile, asked: list[Requirement]) -> Installed | None:
    named = [each for each in asked if each.name]
    folder = posixpath.dirname(file.path)
    if not named:
        return None
    if named[0].ecosystem == "node":
        return node_packages(variants, folder, named)
    return python_packages(variants, folder, {each.name for each in named})
