"""The named functions that a source file defines."""

from collections import Counter

from signoff.code.languages.base import Function, Source
from signoff.code.syntax import span
from signoff.code.tests import inline_tests


def functions_in(source: Source) -> dict[tuple[str, int], Function]:
    """Each function, by its title and by how many before it have the same title.

    A function inside another counts as part of that one. Inline tests are left out.
    """
    found: dict[tuple[str, int], Function] = {}
    seen: Counter[str] = Counter()
    tests = inline_tests(source)
    end_of_last = 0
    for node in source.find(*source.language.function_kinds):
        start, end = span(node)
        if start < end_of_last or any(first <= start < last for first, last in tests):
            continue
        function = source.language.as_function(node)
        if function:
            found[function.title, seen[function.title]] = function
            seen[function.title] += 1
            end_of_last = end
    return found
