"""Ruby, with RSpec and Minitest."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from signoff.code.languages.base import (
    Function,
    Group,
    Language,
    Manifest,
    Read,
    Test,
    Unparsable,
    file_names,
    has_make_test,
    new_grammar_error,
)
from signoff.code.languages.protocols.expressions import Constant, Kinds
from signoff.code.languages.protocols.idioms import Catch, Imported
from signoff.code.languages.protocols.statements import MARK
from signoff.code.syntax import (
    Edit,
    Node,
    Span,
    Tree,
    around,
    before,
    compact,
    enclosing,
    field_text,
    find_kinds,
    instead_of,
    is_field,
    last_name,
    parent_kind,
    span,
    statements,
    tokens,
    words,
)

METHODS = ("method", "singleton_method")
OWNERS = ("class", "module")
BLOCKS = ("block", "do_block")  # those that a call is given
LISTS = ("program", "body_statement", "block_body", "then", "else", "ensure", "do", "begin")
NO_STEPS = ("rescue", "else", "ensure", "heredoc_body", "empty_statement", "uninterpreted")
MODIFIERS = ("if_modifier", "unless_modifier", "while_modifier", "until_modifier")
UNLESS = ("unless", "unless_modifier")
ALWAYS = "$$"  # the process's id. Ruby does not see that it is always true.
EXIT = "::Kernel.exit!(70)"  # no `rescue` can hide this
FOR_PEOPLE = ("inspect", "pretty_print")  # what they return is for a person who is debugging
LOADERS = ("require", "require_relative")
ONLY_DECLARES = (
    r"(?:private|protected|public|module_function)(?:_constant|_class_method)?\b|autoload\b"
)
GIVES_METHODS = r"[cm]?attr_|alias|delegate|def_\w*delegator|extend Forwardable"
HOLDS_DECLARATIONS = ("draw", "included")  # Rails' routes and concerns
MAIN_GUARD = r"__FILE__ *==|== *__FILE__"
NUMBER = r"(-?\d[\d_]*(?:\.\d+)?)"

TEST = r"[xf]?(?:it|specify|example|scenario)|test|its|focus"
GROUP = r"[xf]?(?:describe|context|feature)|shared_(?:examples|examples_for|context)"
LOOP = r"each\w*|times|upto|map"
NAMES_ITS_BLOCK = ("let", "subject", "define_method", "define_singleton_method")
SETS_UP = r"(?:let|subject|before|around|setup|def setup)\b"
HOOKS = (
    r"(?:before_|after_)?(?:setup|teardown)|run\w*|call|initialize|method_missing|name|subject"
    r"|assert|refute|flunk|skip(?:ped)?|passed|error|failures?|assertions|capture_exceptions"
)
MISSING_NAME = re.compile(
    r"""(?x) uninitialized[ ]constant[ ](?:\S+::)?(\w+)
      | cannot[ ]load[ ]such[ ]file[ ]--[ ](?:\S*/)?(\w+)
      | undefined[ ]local[ ]variable[ ]or[ ]method[ ][`'](\w+) | unknown[ ]keywords?:[ ]:?(\w+)"""
)
MISSING_MEMBER = re.compile(
    r"undefined method [`'](?P<name>\w+)[?!=]?' for (?:an instance of |class |module |#<(?:\w+ )?)?"
    r"(?:\w+::)*(?P<owner>\w+)"
)

# Assertions and matchers, less `assert_` or `must_`, by the verbs that the inspection knows.
VERBS = {
    verb: known
    for known, verbs in {
        "raises": "raises raise raise_error raise_exception",
        "toBeInstanceOf": "kind_of instance_of be_a be_an be_a_kind_of be_an_instance_of",
        "toBeTruthy": "predicate respond_to exist",
        "includes": "include have_key cover",
        "startswith": "start_with",
        "endswith": "end_with",
        "assertClose": "be_within be_within_delta be_within_epsilon be_close_to",
        "same": "be_same_as",
    }.items()
    for verb in verbs.split()
}
EXPECTED_FIRST = ("equal", "same", "in_delta", "in_epsilon", "match", "kind_of", "instance_of")
TAKES_A_MATCHER = ("to", "not_to", "to_not", "should", "should_not")
BUILT_IN = (
    r"(?:assert|refute|must|wont)"
    r"(?:_(?:equal|same|nil|empty|includes?|match|raises?|in_delta|operator|predicate))?"
    r"|expect|eq|eql|be|raise_error"
)
RUNNER = r"(?:::)?(?:RSpec::(?:Core|Expectations|Matchers)|Mini[Tt]est)\b"
VERDICTS = (  # the runners' methods that decide or pass on a result
    r"run(?:_\w+)?|__run|passed|failures?|record|report|capture_exceptions|result_code|exit_code"
    r"|to|not_to|to_not|handle_\w+|fail_with|(?:set_)?exception|finish|status"
)
PATCHES = (
    r"prepend|(?:class|module|instance)_(?:eval|exec)|(?:define(?:_singleton)?|remove|undef|alias)"
    r"_method|send|const_set"
)
PREPENDS = r"\b([A-Z][\w:]*+)(?:\.singleton_class)?\.prepend[( ]+(?:\w+::)*(\w+)"  # owner, mixin
HIDES_FAILURES = (
    r"\.(?:failure_exit_code=0|failures\.(?:clear|pop|shift|(?:reject!|delete_if).*))$"
    r"|instance_variable_set\(?:@exception\b"
)
CORE = r"(?:Basic)?Object|Kernel|Comparable|Numeric|Integer|Float|String|Symbol|Array|Hash|NilClass"
STANDARD = (
    "base64 benchmark bigdecimal bundler csv date digest erb fileutils forwardable json logger "
    "minitest minitest/autorun minitest/mock minitest/spec minitest/test open3 openssl optparse "
    "ostruct pathname rake rspec rspec/core rspec/expectations rspec/mocks securerandom set "
    "simplecov singleton stringio tempfile time timeout tmpdir uri yaml"
)
PROSE = ("summary", "description", "homepage", "authors", "author", "email", "metadata")
REST = "other code"


def _read_gems(text: str) -> dict[str, Any]:
    """The plain settings of a Gemfile or a gemspec, with all else that it does under one key."""
    found: dict[str, Any] = {"dependencies": [], "description": [], "files": [], REST: []}
    pending = statements(Tree("gems.rb", text).root)
    while pending:
        node = pending.pop(0)
        name, body = field_text(node, "method"), _body_of(node.field("block"))
        setting = "".join(words(field_text(node, "left"))[1:2])
        value = node.field("right") or node.field("arguments")
        is_plain = value is not None and _is_written_out(value) and "path" not in words(node.text())
        if body and (name == "group" or field_text(node, "receiver") == "Gem::Specification"):
            pending += statements(body)
        elif is_plain and re.fullmatch(r"gem|add_(?:\w+_)?dependency", name):
            found["dependencies"].append(tokens(node))
        elif is_plain and setting == "version":
            found["version"] = field_text(node, "right").removesuffix(".freeze").strip("'\"")
        elif is_plain and setting in (*PROSE, "files"):
            found["files" if setting == "files" else "description"].append(tokens(node))
        else:
            found[REST].append(tokens(node))
    return found


def _read_tasks(text: str) -> dict[str, Any]:
    """A Rakefile's tasks that run only if a command names them, and all else under one key."""
    scripts, rest = {}, []
    for node in statements(Tree("tasks.rb", text).root):
        call, given = field_text(node, "method"), node.field("arguments")
        name = "".join(words(given.text())[:1]) if given and call == "task" else ""
        is_apart = words(text).count(name) == words(node.text()).count(name)
        if name not in ("", "default", "spec", "environment") and is_apart:
            scripts[name] = node.text()
        elif call != "desc" or not (given and _is_written_out(given)):
            rest.append(tokens(node))
    return {"scripts": scripts, REST: rest}


class Ruby(Language):
    name = "ruby"
    grammars = ("ruby",)
    name_kinds = ("identifier", "constant", "instance_variable")

    def hidden_words(self, tree: Tree) -> list[str]:
        return re.findall(r"(?m)^# *frozen_string_literal:.*", tree.text)

    # Files

    test_files = file_names(r"[^/]*_spec\.rb | (?<!/)test_[^/]*\.rb")
    harness_files = file_names(
        r"""\.rspec(?:-local)? | \.simplecov | Rakefile(?:\.rb)? | Gemfile | [^/]*\.gemspec
          | (?:specs?|tests?)/(?:(?:spec|test|rails|minitest)_)?helper\.rb
          | rakelib/[^/]*\.rake | [^/]*(?:test|spec)[^/]*\.rake | minitest/[^/]*_plugin\.rb
          | config/environments/test\.rb | \.bundle/config"""
    )
    project_files = ("Gemfile", "Rakefile", ".rspec")
    leading_files = ("bin/rails",)
    manifests: Mapping[str, Manifest] = {
        "Gemfile": Manifest(_read_gems, REST, dependency_keys="dependencies"),
        "*.gemspec": Manifest(_read_gems, REST, dependency_keys="dependencies"),
        "Rakefile": Manifest(_read_tasks, rf"scripts\.|{REST}"),
    }
    fixture_files = ("spec_helper.rb", "rails_helper.rb", "test_helper.rb", "helper.rb")
    script_suffixes = (".rb",)
    version_files = r"(?:^|/)(?:version|lib/[^/]+)\.rb$"
    dependency_files = file_names(r"Gemfile(?:\.lock)? | [^/]*\.gemspec")
    locked_version = r"(?m)^(PATH\s+remote: \.\s+specs:\s+\S+ )\(\d+\.\d[\w.+-]*\)"

    def enforces_dependencies(self, commands: Iterable[str]) -> bool:
        """Only those that go through Bundler do."""
        return any(command.startswith(("bundle exec ", "bin/rails ")) for command in commands)

    def usual_command(self, paths: Collection[str], read: Read) -> str | None:
        found = [p for p in paths if re.match(r"(?:spec|test)/.*\.rb$", p)]
        tests = [p for p in found if re.search(r"_(?:test|spec)\.rb|/(?:test|spec)_(?!helper)", p)]
        if not tests or has_make_test(read):
            return None
        if "bin/rails" in paths and any(path.startswith("test/") for path in tests):
            return "bin/rails test"
        bundled = "bundle exec " if "Gemfile" in paths else ""
        specs = [path for path in tests if path.endswith("_spec.rb") and path.startswith("spec/")]
        is_minitest = any("minitest" in read(path) for path in ("spec/spec_helper.rb", *specs[:1]))
        if ".rspec" in paths or (specs and not is_minitest):
            return f"{bundled}rspec"
        task = re.search(
            r"TestTask\.(?:new|create)[( ]*[:'\"]?(?!do\b)(\w*)|task\W+test\b", read("Rakefile")
        )
        if task:
            return f"{bundled}rake {task[1] or 'test'}"
        folder = tests[0].partition("/")[0]
        files = f"{folder}/**/{{*_{folder},{folder}_*}}.rb"
        load = f'Dir["./{files}"].sort.each {{ |file| require file }}'
        return f"{bundled}ruby -Ilib -I{folder} -e '{load}'"

    def shadows(self, path: str, paths: Collection[str]) -> str | None:
        """These folders come before the installed gems on the load path."""
        found = re.fullmatch(r"(?:lib|spec|test)/(.*)\.rb", path)
        return found[1] if found and found[1] in STANDARD.split() else None

    def syntax_error(self, old: Tree, new: Tree) -> Unparsable | None:
        return new_grammar_error("Ruby", old, new)

    # Functions and values

    function_kinds = (*METHODS, *BLOCKS)
    value_kinds: Mapping[str, tuple[str, str]] = {
        "assignment": ("left", "right"),
        "operator_assignment": ("left", "right"),
        "pair": ("key", "value"),
        "heredoc_body": ("", ""),
    }
    unset_here = r"__FILE__|RUBY_(?:VERSION|PLATFORM|ENGINE)"
    comma_kinds = ("argument_list", "right_assignment_list", "chained_string")
    verbatim_kinds = ("string_content", "heredoc_content")
    idle_statement = re.compile(r"nil|return( nil)?|(raise|fail)[ (]NotImplementedError.*")
    vague_names = frozenset({"initialize", "call", "base", "lib"})
    bare_definition = r"\bNAME\s*=[^=]|\bdef \w+\.NAME"

    def as_function(self, node: Node) -> Function | None:
        """Its title keeps the `?`, `!` or `=` that its name leaves out."""
        holder, body = node.parent() or node, node.field("body")
        is_method = node.kind() in METHODS or self.called(holder).startswith("define_")
        written = self.name_as_method(node) if is_method else ""
        if not (written and body):
            return None
        title = ".".join([*_owners(node), written])
        return Function(last_name(written) or written, title, node, body, node.field("parameters"))

    def as_value(self, node: Node) -> tuple[str, Node | None]:
        """A heredoc's text stands apart from the statement that has it."""
        if node.kind() != "heredoc_body":
            return super().as_value(node)
        earlier = next((each for each in node.prev_all() if each.is_named()), node)
        return f"{field_text(earlier, 'left') or field_text(earlier, 'method')}'s text", node

    def needs_test(self, tree: Tree, function: Function) -> bool:
        is_idle = (self.idle_statement.fullmatch(s.text()) for s in self.steps(function.body))
        return function.name not in FOR_PEOPLE and not all(is_idle)

    def declarations(self, tree: Tree) -> list[Node]:
        """The statements in one's block or lambda are judged as changed lines instead."""
        return [
            node
            for node in self.statements_in(tree, tree.root)
            if node.kind() in ("call", "identifier", "alias")
            and not (node.field("receiver") or tree.find(*self.function_kinds, within=node))
            and self._is_in_a_class_body(node)
            and not self.cannot_run(tree, node)
        ]

    def decorators(self, tree: Tree) -> Iterator[tuple[Node, Node]]:
        """A class's declarations, less those that only give it methods or routes."""
        for node in self.declarations(tree):
            owner = enclosing(node, *OWNERS, *BLOCKS, "singleton_class")
            is_route = any(self.called(each) == "draw" for each in node.ancestors())
            if owner and not (is_route or re.match(GIVES_METHODS, node.text())):
                yield node, owner

    def decorate(self, tree: Tree, definition: Node, decorator: str) -> Edit:
        end = span(definition.children()[-1])[0]
        return end, end, f"\n{decorator}\n"

    def _is_in_a_class_body(self, node: Node) -> bool:
        if enclosing(node, *METHODS, "lambda", "argument_list", *self.kinds.assignments):
            return False
        if enclosing(node, *BLOCKS):
            return any(self.called(each) in HOLDS_DECLARATIONS for each in node.ancestors())
        return enclosing(node, *OWNERS, "singleton_class") is not None

    # Tests

    test_kinds = ("method", "call")
    inherits_tests = True

    def as_test(self, node: Node) -> Test | None:
        """The body of an empty one is the word that closes it."""
        holder = node if node.kind() == "method" else node.field("block")
        name = self._test_name(node, holder) if holder else None
        if not (name and holder):
            return None
        return Test(name, [node], holder.field("body") or holder.children()[-1])

    def _test_name(self, node: Node, holder: Node) -> str | None:
        """As the runners' hooks give it. One that is computed has `#{` in it."""
        verb = self.called(node)
        if node.kind() == "method" or verb == "define_method":
            name = field_text(node, "name") or self._title(self.arguments(node))
            return name if name.startswith("test_") else None
        if node.field("receiver") or not re.fullmatch(TEST, verb) or self._is_in_a_test(node):
            return None
        given = self.arguments(node)
        if verb == "its":
            return f"#{{its {self._title(given)}}}"
        title = self._title(given) if given and given[0].kind() != "pair" else ""
        start, end = len(holder.children()[0].text()), len(holder.children()[-1].text())
        return title or " ".join(holder.text()[start:-end].split()) or "(no title)"

    def _title(self, given: list[Node]) -> str:
        if not given:
            return ""
        parts = statements(given[0]) if given[0].kind() == "chained_string" else given[:1]
        texts = (self.literal(p) if p.kind() in self.kinds.texts else None for p in parts)
        return "".join(f"#{{{given[0].text()}}}" if text is None else str(text) for text in texts)

    def _is_in_a_test(self, node: Node) -> bool:
        """Such an example is data for the test around it, and is not reported."""
        calls = (each for each in node.ancestors() if not each.field("receiver"))
        return any(
            field_text(each, "name").startswith("test_") or re.fullmatch(TEST, self.called(each))
            for each in calls
        )

    def as_group(self, node: Node) -> Group | None:
        if node.kind() in OWNERS:
            body, base = node.field("body"), node.field("superclass")
            is_suite = re.search(r"Test(?:Case)?$", field_text(node, "name"))
            is_group = body and (is_suite or self._holds_tests(body))
            return Group([base] if base else [], body) if body and is_group else None
        block, verb = node.field("block"), self.called(node)
        body = _body_of(block)
        if not (block and body):
            return None
        if re.fullmatch(GROUP, verb):
            given = self.arguments(node)
            head = given[1:] if given and given[0].kind() == "string" else given
            is_plain = verb in ("describe", "context", "feature")
            return Group(head if is_plain else [*head, *node.field_children("method")], body)
        if re.fullmatch(LOOP, verb) and self._holds_tests(body):
            head = [*self.receiver(node), *self.arguments(node)]
            return Group([*block.field_children("parameters"), *head], body)
        return None

    def _holds_tests(self, body: Node) -> bool:
        return any(map(self.as_test, find_kinds("ruby", body, self.test_kinds)))

    # The statements around tests

    import_kinds = ()
    import_words = frozenset(LOADERS)
    # What a new group describes or inherits from.
    harmless_kinds = ("constant", "scope_resolution", "superclass")
    missing_name = MISSING_NAME
    missing_member = MISSING_MEMBER

    def is_import(self, statement: Node) -> bool:
        given = statement.field("arguments")
        return self.called(statement) in LOADERS and given is not None and _is_written_out(given)

    def defined_name(self, statement: Node) -> str:
        block = statement.field("block")
        if block:  # `let!` also runs before each test
            return self.name_of(block) if field_text(statement, "method") == "let" else ""
        if statement.kind() not in ("method", "assignment", *OWNERS):
            return ""
        name = (field_text(statement, "name") or field_text(statement, "left")).rstrip("?!")
        is_reopened = re.fullmatch(rf"{CORE}|RSpec|Mini[Tt]est", name)
        return name if name.isidentifier() and not is_reopened else ""

    def is_hook(self, name: str, statement: Node) -> bool:
        return bool(re.fullmatch(HOOKS, name))

    def affects_other_files(self, statement: str) -> bool:
        """All test files share one process, and any class can be opened again."""
        return bool(re.match(r"(?:class|module) |def [A-Z]|ENV \[|\$|[A-Z][\w :]* \. ", statement))

    # Edits

    empty_value = "nil"
    empty_body = "nil"

    def knock_out(self, tree: Tree, function: Function) -> Edit:
        if function.body.kind() not in LISTS:
            return _skipped(function.body)
        jump = "return" if function.node.kind() in METHODS else "next"
        return before(function.body, f"{jump} if {ALWAYS}; ")

    def plant_failure(self, tree: Tree, test: Test) -> Edit | None:
        holder = test.body.parent() or test.body
        failure = _failure_for(test.body.text())
        if test.body.is_named() and test.body.kind() not in LISTS:
            return instead_of(test.body, f"({failure}; {test.body.text()})")
        start = _inside(holder)[0]
        return start, start, f"{';' if holder.kind() in METHODS else ''} {failure}; "

    def undo(self, function: Function, old: Function) -> Edit:
        """All that is between the head and the end goes, since a heredoc may trail the body."""
        start, end = (place - span(old.node)[0] for place in _inside(old.node))
        text = old.node.text()[start:end] if old.body.kind() in LISTS else old.body.text()
        closing = "" if function.body.kind() in LISTS else "\nend"
        return (*_inside(function.node), f"; {text} {closing}")

    # Statements

    statement_kinds = ()  # any expression is one, by its place
    nested_kinds = frozenset({*BLOCKS, *LISTS, "elsif", "rescue"})
    default_kinds: Mapping[str, str] = {"optional_parameter": "value", "keyword_parameter": "value"}
    named_values: Mapping[str, str] = {"pair": "key", **dict.fromkeys(default_kinds, "name")}
    no_opposite = ("===",)
    is_compiled = False
    arid_call = rf"@?(?:{Language.arid_call}|[\w.]*logger&\.|warn\b|GC\.|[\w.]+\.(?:flush|close)$)"
    not_for_tests = r"(?:^|/)(?:version\.rb|config\.ru|db/schema\.rb)$"
    platform_test = (
        r"\bJ?RUBY_(?:VERSION|PLATFORM|ENGINE)|\bRbConfig\b|\b(?:win_platform|windows|jruby)\?"
    )
    foreign_platform = r"(?<![!\w.])(?:Gem\.win_platform|windows|jruby)\?"

    def statements_in(self, tree: Tree, within: Node) -> list[Node]:
        found = tree.find("elsif", within=within)
        for holder in tree.find(*LISTS, *MODIFIERS, *METHODS, within=within):
            found += statements(holder) if holder.kind() in LISTS else holder.field_children("body")
        return sorted(filter(self.counts, found), key=lambda n: (span(n)[0], -span(n)[1]))

    def counts(self, statement: Node) -> bool:
        if statement.kind() in (*METHODS, *OWNERS, "singleton_class", *LISTS, *NO_STEPS):
            return False
        if self.called(statement) in LOADERS:  # one in a method can fail long after its file loads
            return enclosing(statement, *METHODS) is not None
        block = statement.field("block")
        if block and self.as_function(block):
            return False
        is_guard = re.search(MAIN_GUARD, field_text(statement, "condition"))
        name = field_text(statement, "method") or statement.text()[:30]
        return not (is_guard or re.fullmatch(ONLY_DECLARES, name))

    def is_nested(self, node: Node) -> bool:
        """The keywords `do` and `else` have the same kinds as the clauses that they open."""
        is_modified = parent_kind(node) in MODIFIERS and is_field(node, "body")
        return is_modified or (node.is_named() and super().is_nested(node))

    def cannot_run(self, tree: Tree, statement: Node) -> bool:
        if re.match(r"(?:raise|fail)[ (]NotImplementedError", statement.text()):
            return True
        for outer in statement.ancestors():
            if outer.kind() in UNLESS and self.shuts_out(field_text(outer, "condition"), False):
                return True
            if {"LoadError", "Interrupt"}.intersection(words(field_text(outer, "exceptions"))):
                return True
            if field_text(outer, "name") in FOR_PEOPLE:
                return True
        return super().cannot_run(tree, statement)

    def shuts_out(self, condition: str, is_then: bool) -> bool:
        is_main = is_then and bool(re.search(MAIN_GUARD, condition))
        return is_main or super().shuts_out(condition, is_then)

    def left_out(
        self, tree: Tree, comments: list[Node], patterns: list[re.Pattern[str]]
    ) -> Iterable[Span]:
        places = [span(each)[0] for each in comments if re.match(r"#\s*:nocov:", each.text())]
        return zip(places[::2], places[1::2], strict=False)

    def tripwire(self, tree: Tree, statement: Node) -> list[Edit]:
        return _preceded(statement, EXIT)

    def marker(self, tree: Tree, statement: Node, number: int, insist: bool) -> list[Edit]:
        """It writes through the hooks, since a test may stub `File` or `ENV`."""
        note = f'::SignoffHook.mark("{MARK}{number}") rescue {EXIT if insist else "true"}'
        return _preceded(statement, f"$signoff_mark{number} ||= ({note})")

    def drop(self, tree: Tree, statement: Node) -> Edit | None:
        text, value = statement.text(), statement.field("right")
        is_last = self.steps(statement.parent())[-1:] == [statement] and (
            parent_kind(statement.parent() or statement) in self.function_kinds
        )
        if text == "nil" or (is_last and re.fullmatch(r"(?:return|next)(?: nil)?", text)):
            return None
        is_single = value and value.kind() not in ("right_assignment_list", "splat_argument")
        if statement.kind() == "assignment" and value and is_single:
            return None if value.kind() == "nil" else _skipped(value)
        return None if statement.kind() == "elsif" else _skipped(statement)

    # Expressions

    kinds = Kinds(
        variables=(*name_kinds, "class_variable", "global_variable", "self", "super"),
        texts=(
            *("string", "bare_string", "heredoc_content"),
            *("simple_symbol", "delimited_symbol", "hash_key_symbol", "bare_symbol"),
        ),
        regexes=("regex",),
        lists=("array", "string_array", "symbol_array"),
        maps=("hash",),
        wrappers=("parenthesized_statements", "argument_list", "pattern"),
        operations=("binary",),
        negations=("unary",),
        lookups=("element_reference",),
        calls=("call",),
        assignments=("assignment", "operator_assignment"),
        blocks=LISTS,
        ifs=("if", "elsif", "if_modifier", *UNLESS),
        ternaries=("conditional",),
        switches=("case", "case_match"),
        arms=("when", "in_clause"),
        loops=("for",),
        iterations=("for",),
        returns=("return", "next"),
        named_functions=METHODS,
        lambdas=BLOCKS,
        classes=OWNERS,
    )
    receiver_field = "receiver"
    target_fields = ("method",)
    returns_last_value = True
    synonyms: Mapping[str, str] = {
        **dict.fromkeys(("include", "cover", "member", "between"), "includes"),
        **dict.fromkeys(("key", "has_key"), "has"),
        **dict.fromkeys(("fetch", "dig"), "get"),
        **dict.fromkeys(("eq", "be", "raise_error", "contain_exactly", "match_array"), "toEqual"),
        "eql": "equals",
        "start_with": "startswith",
        "end_with": "endswith",
    }

    def bare(self, node: Node) -> Node:
        node = super().bare(node)
        frozen = node.field("receiver") if self.called(node) == "freeze" else None
        return self.bare(frozen) if frozen else node

    def verb(self, node: Node) -> str:
        return "match" if _is_match(node) else super().verb(node)

    def operands(self, call: Node) -> list[Node]:
        """`x.between?(1, 5)` is read as a range that holds `x`."""
        if self.called(call) == "between":
            return [*call.field_children("arguments"), *self.receiver(call)]
        return statements(call) if _is_match(call) else super().operands(call)

    def operation(self, node: Node) -> tuple[str, list[Node]]:
        return ("", [node]) if _is_match(node) else super().operation(node)

    def bounds(self, text: str) -> list[tuple[str, Constant]]:
        found = re.fullmatch(rf"\(?{NUMBER}?(\.\.\.?|, *){NUMBER}?\)?", text)
        if not found:
            return []
        ends = ((">=", found[1]), ("<" if found[2] == "..." else "<=", found[3]))
        return [(relation, self.number(end)) for relation, end in ends if end]

    def steps(self, body: Node | None) -> list[Node]:
        return [step for step in super().steps(body) if step.kind() not in NO_STEPS]

    def branch(self, node: Node) -> tuple[Node | None, Node | None]:
        if node.kind() in UNLESS:
            return node.field("condition"), node.field("alternative") or self.following(node)
        if node.kind() == "if_modifier":
            return node.field("condition"), node.field("body")
        return super().branch(node)

    def otherwise(self, branch: Node) -> list[Node]:
        if branch.kind() in UNLESS:
            return self.steps(branch.field("consequence") or branch.field("body"))
        return super().otherwise(branch)

    def arm(self, arm: Node) -> tuple[list[Node], list[Node]]:
        return arm.field_children("pattern"), arm.field_children("body")

    def literal(self, node: Node) -> Constant:
        if node.kind() not in self.kinds.texts:
            return super().literal(node)
        if node.is_leaf():
            return node.text().strip().removeprefix(":")
        text = "".join(part.text() for part in node.named_children())
        if re.match(r":?'|%q", node.text()):
            return re.sub(r"\\([\\'])", r"\1", text)
        return re.sub(r"\\(u\w{4}|.)", lambda found: _unescaped(found[1]), text)

    def holder_of(self, value: Node) -> Node:
        holder = super().holder_of(value)
        return self.holder_of(holder) if self.called(holder) == "freeze" else holder

    def name_of(self, function: Node) -> str:
        return last_name(self.name_as_method(function))

    def is_method(self, function: Node) -> bool:
        return function.kind() in BLOCKS or enclosing(function, *OWNERS) is not None

    # Idioms

    plain_names = r"freeze|new|dup|to_[a-z]+|Set|BigDecimal|Rational"
    piece = rf"{Language.piece}|\.(?:split|chars|digits|r?partition|slice)\b|\.(?:first|last)\(\d"
    length = r".*\.(?:length|size|count)"
    after_called_name = r"\b"
    # A bare name is a block's parameter or a method of the object, as a rule.
    from_outside = r"@|^\W*[a-z]"
    failure = r"(?:raise|fail)\b(?!.*[\w)\"'] (?:if|unless) [^\"']*$)"
    broad_errors = frozenset({"Exception", "StandardError"})
    import_errors = frozenset({"LoadError"})
    loaders = LOADERS
    nothing = r"next|(?:return)?(?:nil)?"
    surroundings = (
        r"\bENV\b|\.env\b|\bARGV\b(?!\[|\.first|\.shift)|\$(?:0|PROGRAM_NAME|LOADED_FEATURES)"
    )
    stack = r"\bcaller(?:_locations)?\b"
    main_guard = MAIN_GUARD
    at_exit = r"\bat_exit\b|\bafter_run\b"
    equality = r"===?|(?:eql|equal)\?"
    inequality = r"!="
    conversion = r"<=>"
    conventional_names = (
        r"\W+|initialize\w*|(?:to|as|on|visit|marshal|before|after)_\w+|each|call|hash|eql|succ"
        r"|inspect|pretty_print|coerce|deconstruct\w*|(?:method|respond_to|const)_missing|inherited"
        r"|included|extended|prepended|method_added|(?:encode|init)_with|perform|ClassMethods"
        r"|\w+Helper"
    )

    def catches(self, tree: Tree) -> Iterator[Catch]:
        for clause in tree.find("rescue"):
            attempt = clause.parent() or clause
            named = [each.text().lstrip(":") for each in statements(clause.field("exceptions"))]
            if guarded := self.steps(attempt):
                yield Catch(clause, attempt, guarded, set(named), self.steps(clause.field("body")))
        for node in tree.find("rescue_modifier"):
            guarded, handler = node.field_children("body"), node.field_children("handler")
            yield Catch(node, self.head(node), guarded, set(), handler)

    def module_paths(self, importer: str, module: str) -> list[str]:
        return [f"{folder}/{module}.rb" for folder in ("lib", posixpath.dirname(importer) or ".")]

    def successful_exits(self, tree: Tree) -> Iterable[Node]:
        """With nothing given, `exit` is a success and `exit!` is not."""
        for node in tree.find("call", "identifier") if "exit" in tree.text else ():
            is_whole = node.kind() == "call" or parent_kind(node) in (*LISTS, *MODIFIERS)
            pattern = r"(?:(?:::)?(?:Kernel|Process)\.)?exit(?:\(\)|!?\(?(?:0|true)\)?)?"
            if is_whole and len(node.text()) < 40 and re.fullmatch(pattern, compact(node)):
                yield node

    def name_as_method(self, function: Node) -> str:
        call = function.parent() or function
        if function.kind() not in BLOCKS or self.called(call) not in NAMES_ITS_BLOCK:
            return field_text(function, "name")
        return self._title(self.arguments(call))

    def is_called_unnamed(self, name: str, definition: Node) -> bool:
        """A base class may keep a list of its subclasses, and a namespace only holds names."""
        inner = [each.kind() for each in statements(definition.field("body"))]
        is_namespace = definition.kind() in OWNERS and any(kind in OWNERS for kind in inner)
        is_subclass = definition.field("superclass") is not None
        is_computed = "#{" in self.name_as_method(definition)
        is_usual = super().is_called_unnamed(name, definition)
        return is_namespace or is_subclass or is_computed or is_usual

    def overrides(self, definition: Node) -> bool:
        """A mixin's method that calls `super` takes another's place too."""
        is_wrapper = definition.kind() in METHODS and find_kinds("ruby", definition, ["super"])
        return bool(is_wrapper) or super().overrides(definition)

    def aliases(self, tree: Tree) -> Iterable[tuple[str, str]]:
        return re.findall(r"(?m)^\s*alias(?:_method)?\W+(\w+)\W+(\w+)", tree.text)

    def is_private(self, name: str, definition: Node) -> bool:
        marks = (each.text() for each in definition.prev_all() if each.kind() == "identifier")
        is_marked = self.called(self.holder_of(definition)).startswith("private")
        return is_marked or next((m for m in marks if m in ("private", "public")), "") == "private"

    # Test libraries

    assertion = (
        r"(?:^|\.)(?:assert|refute|must_|wont_|should|verify|check_|flunk|expect_)\w*$"
        r"|^(?:expect\w*|is_expected|are_expected)\.(?:to|not_to|to_not)$|\.expects?$"
    )
    subject_first = r"(?!)"  # `asserted` finds it
    assertion_errors = frozenset(
        {"Minitest::Assertion", "RSpec::Expectations::ExpectationNotMetError"}
    )
    reporting_kinds = ("if", "if_modifier")
    failure_report = r"^(?:raise|fail|flunk)\b"
    blur = r".*\.(?:size|length|count|class|round|sum|sort|keys)(?:\(\d*\))?$|anything$|an?_\w+\("
    truism = r"\.(?:size|length|count)(?:\)\.tobe)?(?:>=|,:>=,)0\)?$"
    builds_object = r".*\.(?:new|hash|parse|build|of|from\w*)\b|[A-Z][\w:]*[(\[]"
    other_ways_to_fail = r"(?m)^\s*(?:raise|fail|flunk|skip|pending)\b"
    expects_failure = r"raise|throw|\brescue\b"
    group_head = r"class|module|(?:RSpec\.)?(?:describe|context|shared_)"
    setup_names = frozenset({"setup"})
    file_readers = ("open", "read", "readlines", "binread", "foreach")
    looped_name = r"\b(\w++)\.each|\bfor [^\n]{0,80} in (\w+)"

    def asserted(self, call: Node) -> tuple[str, list[Node]]:
        name, given = self.called(call), self.arguments(call)
        if name in TAKES_A_MATCHER and given:
            verb, given = self._matcher(given[0])
            return verb, given if verb == "raises" else [self._subject(call), *given]
        found = re.fullmatch(r"(assert_not?|assert|refute|must|wont)(?:_(\w+))?", name)
        if not found:
            return name, given
        is_denial, verb = found[1] not in ("assert", "must"), found[2]
        if not verb:
            return "assertFalse" if is_denial else "assertTrue", given
        if found[1] in ("must", "wont") and verb != "raise":
            given = [self._subject(call), *given]
        elif verb in EXPECTED_FIRST:
            given[:2] = given[1::-1]
        if verb in ("operator", "be") and given[1:]:
            verb = given.pop(1).text().lstrip(":") if given[2:] else "predicate"
        verb = VERBS.get(verb) or VERBS.get(verb.removeprefix("be_"), verb)
        return f"not {verb}" if is_denial else verb, given

    def _subject(self, call: Node) -> Node:
        """The `a` of `expect(a).to`, `_(a).must_equal` or `a.should`."""
        owner = call.field("receiver") or call.field("method") or call
        if self.called(owner) not in ("expect", "_", "value"):
            return owner
        return next(iter(self.arguments(owner)), None) or owner.field("block") or owner

    def _matcher(self, matcher: Node) -> tuple[str, list[Node]]:
        """The verb of one such as `be_within(1).of(5)`, and what it is given."""
        operator, operands = self.operation(matcher)
        if operator:
            return operator, operands[1:]
        links = [matcher]
        while receiver := links[0].field("receiver"):
            links.insert(0, receiver)
        name = self.called(links[0]) or links[0].text()
        given = [each for link in links for each in self.arguments(link)]
        if name == "be_within":
            given.reverse()
        elif name in ("receive", "have_received") and len(given) < 2:
            name = "called"
        elif name not in VERBS and (name.startswith("be_") or (name == "be" and not given)):
            name = "be_empty" if name == "be_empty" else "toBeTruthy"
        return VERBS.get(name, name), given

    def is_title(self, name: str) -> bool:
        return not name.startswith("test_")

    def set_up_for(self, test: Node) -> list[Node]:
        """The `let`, `subject` and `before` of its groups, and the classes that those describe."""
        found = []
        for outer in test.ancestors():
            if outer.kind() in LISTS:
                found += [each for each in statements(outer) if re.match(SETS_UP, each.text())]
            elif self.called(outer) == "describe":
                found += [each for each in self.arguments(outer) if each.kind() != "string"]
            elif re.fullmatch(LOOP, self.called(outer)):
                found += self.receiver(outer)
        return found

    def takes_cases(self, holder: Node, table: Node) -> bool:
        return holder.kind() == "in" or self.called(holder).startswith("each")

    def mocked_by(self, call: Node, imported: Imported) -> Iterable[str]:
        """Only if the same object is then asked, since many pass a message on under its name."""
        verb, given = self.called(call), self.arguments(call)[:1]
        if verb == "to" and given:
            found = re.match(r"receive(?:_messages)?[( ]+[:'\"]?(\w+)", given[0].text())
            name = found[1] if found and "and_call_original" not in call.text() else ""
            owner = "".join(each.text() for r in self.receiver(call) for each in self.arguments(r))
        elif verb in ("stub", "stubs", "expects", "define_singleton_method"):
            name, owner = last_name(self._title(given)), field_text(call, "receiver")
        else:
            return []
        scope = next(filter(self.as_test, call.ancestors()), call.ancestors()[-1])
        is_asked = "any_instance" in call.text() or f"{owner}.{name}" in scope.text()
        return [name] if name and is_asked else []

    def reopened(self, tree: Tree) -> Iterable[tuple[str, Node]]:
        prepended = re.findall(PREPENDS, tree.text)
        for node in tree.find(*METHODS):
            around_it, outer = _owners(node), node.ancestors()
            owners = [[*around_it, *words(field_text(node, "object").removeprefix("self"))]]
            owners += [words(owner) for owner, mixin in prepended if [mixin] == around_it[-1:]]
            evaluations = (each for each in outer if self.called(each).endswith("_eval"))
            owners += [words(field_text(each, "receiver")) for each in evaluations]
            for owner in filter(None, owners):
                yield ".".join([*owner, field_text(node, "name")]), node

    def assigned_stand_in(self, left: Node, right: Node, imported: Imported) -> str:
        return ""

    def asks_about_tests(self, tree: Tree) -> Iterable[Node]:
        asks = (
            r"(?:defined\?|.*const_defined\?)[(:'\"]*(?:RSpec|Mini[Tt]est|Test::Unit)\b.*"
            r"|.*\benv(?:ironment)?\.test\?|RSpec\.current_example"
            r"|(?:require_relative|load|(?:File|IO|YAML)\.\w+).*['\"/](?:spec|test)/.*"
        )
        for node in tree.find("unary", "call"):
            if len(node.text()) < 200 and re.fullmatch(asks, compact(node)):
                yield node
        for node in tree.find("string", "regex") if "spec" in tree.text else ():
            if re.search(r"(?<![a-z])r?spec(?![a-z])", node.text()) and " " not in node.text():
                holder = self.holder_of(enclosing(node, *BLOCKS) or node)
                said = f"{self.head(node).text()} {field_text(holder, 'receiver')}"
                if re.search(rf"{self.stack}|\$(?:0|PROGRAM_NAME|LOADED_FEATURES)", said):
                    yield node

    def redefinitions(self, tree: Tree) -> Iterable[tuple[Node, str]]:
        is_test = bool(re.search(r"(?:^|/)(?:specs?|tests?)/|_(?:spec|test)\.rb$", tree.path))
        for node in tree.find(*METHODS, *BLOCKS, "alias"):
            if name := self._redefined(node, is_test):
                yield node, name
        for node in tree.find("call", "assignment"):
            owner, verb = field_text(node, "receiver"), self.called(node)
            first = self._title(self.arguments(node)) if verb == "define" else ""
            if re.match(RUNNER, owner) and re.fullmatch(PATCHES, verb):
                yield node, owner
            elif owner.endswith("Matchers") and re.fullmatch(BUILT_IN, first):
                yield node, first
            elif len(node.text()) < 200 and re.search(HIDES_FAILURES, compact(node)):
                yield node, "the record of failures"
        if "SignoffHook" in tree.text:
            yield from ((n, n.text()) for n in tree.find("constant") if n.text() == "SignoffHook")

    def _redefined(self, node: Node, is_test: bool) -> str:
        """The assertion, or the part of a runner or of a core comparison, that this replaces."""
        written = self.name_as_method(node).lstrip(":")
        is_lazy = self.called(node.parent() or node) in ("let", "subject")
        if not written or is_lazy:
            return ""
        name = last_name(written)
        owner = field_text(node, "object").removeprefix("self") or "::".join(_owners(node))
        if re.match(RUNNER, owner):
            is_built_in = "BuiltIn" in owner and name in ("match", "matches")
            return written if is_built_in or re.fullmatch(f"{BUILT_IN}|{VERDICTS}", name) else ""
        if re.fullmatch(CORE, owner) and re.fullmatch(rf"{self.equality}|!=|<=>", written):
            return f"{owner}#{written}"
        is_helper = not owner or (is_test and name.startswith(("assert", "refute")))
        return written if is_helper and re.fullmatch(BUILT_IN, name) else ""


def _owners(node: Node) -> list[str]:
    """The names of the classes and modules around a node, the outermost first."""
    names = [field_text(each, "name") for each in node.ancestors() if each.kind() in OWNERS]
    return [part for name in reversed(names) for part in words(name)]


def _body_of(block: Node | None) -> Node | None:
    return block.field("body") if block else None


def _inside(holder: Node) -> Span:
    """From the end of a method's or a block's head to the word that closes it, if one does."""
    children = holder.children()
    head = holder.field("parameters") or holder.field("name") or children[0]
    return span(head)[1], span(holder)[1] if children[-1].is_named() else span(children[-1])[0]


def _is_written_out(node: Node) -> bool:
    """Whether working out its value runs no code."""
    found = find_kinds("ruby", node, ("identifier", "constant", "subshell", "interpolation"))
    return all(each.text() == "freeze" for each in found)


def _is_match(node: Node) -> bool:
    return node.kind() == "binary" and field_text(node, "operator") == "=~"


def _unescaped(code: str) -> str:
    if re.fullmatch(r"u[\da-fA-F]{4}", code):
        return chr(int(code[1:], 16))
    return {"n": "\n", "t": "\t", "r": "\r", "e": "\x1b", "s": " "}.get(code, code)


def _skipped(node: Node) -> Edit:
    """Make it give nil. Its text stays, since it may open a heredoc or declare a variable."""
    return instead_of(node, f"(({node.text()}) unless {ALWAYS})")


def _preceded(statement: Node, code: str) -> list[Edit]:
    """Run some code just before a statement, with no change to the value that it gives."""
    if statement.kind() == "elsif":
        return around(statement.field("condition") or statement, f"({code}; ", ")")
    if parent_kind(statement) in LISTS:
        return around(statement, f"{code}; ", "")
    return around(statement, f"({code}; ", ")")


def _failure_for(body: str) -> str:
    """A statement that fails, with the same assertion as this test's body uses."""
    if re.search(r"\bassert_equal\b", body):
        return "assert_equal([1], [2])"
    if re.search(r"\.must_equal\b", body):
        return "_([1]).must_equal([2])"
    if re.search(r"\bexpect\b[ ({]|\bis_expected\b", body) and re.search(r"\.(?:not_)?to\b", body):
        matcher = re.search(r"\.to[ (]+(eql?|be|equal|match_array)[ (]", body)
        return f"expect([1]).to {matcher[1] if matcher else 'eq'}([2])"
    if re.search(r"\b(?:assert|refute)(?:\b|_)", body):
        return "assert(false)"
    return f'::Kernel.raise("planted") if {ALWAYS}'
