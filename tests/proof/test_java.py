"""Java's files, builds and tests as the proof reads them, and whole proofs."""

import pytest
from msgspec.structs import replace

from signoff.code.languages.table import parse
from signoff.code.outline import definitions
from signoff.code.syntax import is_broken
from signoff.code.tests import tests_in as find_tests
from signoff.proof.asked.names import GivenNames
from signoff.proof.asked.trim import without_users_of
from signoff.proof.change.data import used_data
from signoff.proof.change.declarations import without_declarations
from signoff.proof.change.edits import edits_in
from signoff.proof.change.kinds import changes_code, kinds_in
from signoff.proof.change.parts import changed_functions, knocked_out, undone
from signoff.proof.change.roles import is_not_for_tests, role_of
from signoff.proof.evidence.harness import harness_edits
from signoff.proof.evidence.undoing import _undos
from signoff.proof.lines.excuses import Excuses
from signoff.proof.lines.mutants import mutation
from signoff.proof.lines.statements import ChangedLines
from signoff.workspace.detect import detect_command
from support.baskets import Basket, examiner, notes
from support.boxes import write_files
from support.changes import changes_in
from support.jvm import MVN, build_gradle, java, pom
from support.lines import change_of
from support.paths import TOOLS
from support.projects import codes

CODE, TEST = "src/main/java/p/Cart.java", "src/test/java/p/CartTest.java"


def cart(body):
    return java("Cart", body, kind="main")


def with_role(role, change):
    return replace(change, files=[replace(file, role=role) for file in change.files])


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    return changes_in(tmp_path_factory.mktemp("vault"))


# Files and builds


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ("pom.xml", "mvn -B test"),
        ("pom.xml mvnw build.gradle", "./mvnw -B test"),
        ("build.gradle.kts", "gradle test"),
        ("settings.gradle gradlew", "./gradlew test"),
        ("pom.xml Makefile", "make test"),
        ("pom.xml go.mod", "go test ./..."),
        ("docs/pom.xml", None),
    ],
)
def test_the_usual_command(files, command):
    paths = files.split()
    assert detect_command(paths, lambda path: "test:\n" * (path in paths)) == command


ROLES = {
    "code": """src/main/java/a/test/Tool.java api/src/main/java/a/spec/Rule.java
        spec/src/main/java/a/Rule.java src/main/java/a/LoadTest.java src/main/java/org/gradle/A.java
        src/main/resources/test/a.json src/main/resources/docs/help.html
        src/main/resources/META-INF/services/a.Plugin""",
    "test": """src/test/java/a/Helper.java src/test/resources/a.md a/FooTest.java
        src/integrationTest/java/a/A.java src/testFixtures/java/a/A.java
        src/test/resources/sample/src/main/java/A.java""",
    "harness": """pom.xml a/build.gradle.kts settings.gradle gradle.properties gradlew mvnw
        .mvn/maven.config gradle/wrapper/gradle-wrapper.jar gradle/libs.versions.toml
        buildSrc/src/main/java/A.java src/main/resources/junit-platform.properties testng.xml
        src/main/resources/META-INF/services/org.junit.jupiter.api.extension.Extension""",
}


@pytest.mark.parametrize("role", ROLES)
def test_roles(role):
    assert {path: role_of(path, set()) for path in ROLES[role].split()} == dict.fromkeys(
        ROLES[role].split(), role
    )


def test_a_package_called_example_needs_tests_and_a_module_called_so_does_not():
    assert not is_not_for_tests("src/main/java/com/example/docs/A.java")
    assert is_not_for_tests("examples/src/main/java/a/A.java")


POM = pom().replace("<properties>", "<properties><x.version>1.0</x.version>")
POM = POM.replace("<version>1</version>", "<version>1.0</version>")
GRADLE = "version = '1.0'\ndependencies {\n  api 'a:b:1.0'\n}\ntest {\n  useJUnitPlatform()\n}\n"
BUILDS = {"pom.xml": POM, "build.gradle": GRADLE, "gradle.properties": "version=1.0\n"}
DEPENDENCY = "<dependency><groupId>a</groupId><artifactId>b</artifactId>%s</dependency>"


@pytest.mark.parametrize(
    ("path", "old", "new", "kind"),
    [
        ("pom.xml", "<version>1.0<", "<version>1.1-SNAPSHOT<", "version"),
        ("pom.xml", "<x.version>1.0", "<x.version>2.0", "deps"),
        ("pom.xml", "<dependencies>", "<dependencies>" + DEPENDENCY % "", "deps"),
        ("pom.xml", "<build>", "<name>App</name>\n<!-- why -->\n<build>\n", "docs"),
        ("pom.xml", "<dependencies>", "<dependencies>" + DEPENDENCY % "<systemPath/>", "other"),
        ("pom.xml", "<properties>", "<properties><skipTests>true</skipTests>", "other"),
        ("pom.xml", "<configuration>", "<configuration><skip>true</skip>", "other"),
        ("pom.xml", "<packaging>jar", "<packaging>pom", "other"),
        ("pom.xml", "</project>", "", "other"),
        ("build.gradle", "= '1.0'", "= '1.1'", "version"),
        ("build.gradle", "  api", '  testImplementation("c:d:${v}")\n  api', "deps"),
        ("build.gradle", "test {", "// why\ntest {", "docs"),
        ("build.gradle", "  use", "  // use", "other"),
        ("build.gradle", "  use", "  exclude '**/A*'\n  use", "other"),
        ("build.gradle", "b:1.0'", "b:1.0'; test.enabled = false", "other"),
        ("build.gradle", "= '1.0'", "= test.enabled = false", "other"),
        ("gradle.properties", "1.0", "1.1", "version"),
        ("gradle.properties", "1.0", "1.0\norg.gradle.jvmargs=-Dx", "other"),
    ],
)
def test_only_an_edit_that_can_hide_a_test_objects(path, old, new, kind):
    change = with_role("harness", change_of({path: BUILDS[path].replace(old, new, 1)}, BUILDS))
    assert kinds_in(change.files[0]) - ({"deps"} if kind == "other" else set()) == {kind}
    assert bool(list(harness_edits(change, "mvn test"))) == (kind == "other")


def test_a_resource_needs_a_test_though_no_code_names_it(changed):
    names = ["application.properties", "logback.xml", "messages_de.properties"]
    change = changed(cart(""), {f"src/main/resources/{name}": "<a/>" for name in names})
    assert [file.path for file in used_data(change)] == [f"src/main/resources/{names[0]}"]


def test_each_changed_entry_of_a_properties_file_needs_a_test(changed):
    path = "src/main/resources/app.properties"
    old = "# a=0\r\na=1\r\nb : é\\\r\n  c=2\r\nsame=x\r\n"
    new = "# a=9\r\na=1\r\nb : 3\r\nsame = x\r\nd 4"
    undos = _undos(changed({path: old}, {path: new}), is_refactor=False)
    assert {u.objection.line: u.edits[0].edited(u.edits[1]).decode() for u in undos} == {
        3: new.replace("3", "é\\\r\n  c=2"),
        5: new.removesuffix("d 4"),
    }


def test_an_outline_has_members_and_no_local_variables():
    text = "enum A { B; int c = 1; A() { int d = 2; } record E(int f) {} @interface G {} }"
    assert [each.name for each in definitions("java", text)] == list("ABcAEG")


# Tests


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("class A { @Test void a() {} @BeforeTest void b() {} void testC() {} }", "a"),
        ("class A { @Nested class B { @org.junit.jupiter.api.RepeatedTest(2) void a() {} } }", "a"),
        ("interface A { @ParameterizedTest default void a(int n) {} }", "a"),
        ("class A extends TestCase { public void testA() {} public void setUp() {} }", "testA"),
        ("@Test class A { public void a() {} @BeforeMethod public void b() {} void c() {} }", "a"),
    ],
)
def test_tests_are_recognised(text, names):
    assert [test.name for test in find_tests(parse(TEST, text.encode()))] == names.split()


TESTS = "@Test void a() { assertEquals(1, one()); }\nint one() { return 1; }"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("int one", "@Test void b() {}\nint two() { return 2; }\nint one", "b"),
        ("int one", "@Nested class In { @Test void b() {} }\nint one", "b"),
        ("@Test", "@Disabled @Test", "a altered"),
        ("@Test ", "", "altered disturbed"),
        ("public class", "@Disabled public class", "disturbed"),
        ("class CartTest", "class CartTest extends Quiet", "disturbed"),
        ("int one", "@BeforeEach void reset() {}\nint one", "disturbed"),
        ("int one", "int one(int... n) { return 1; }\nint one", "disturbed"),
        ("int one", 'static { System.setProperty("a", "b"); }\nint one', "disturbed far_reaching"),
    ],
)
def test_edits_to_tests_are_seen(old, new, expected):
    before = java("CartTest", TESTS)
    change = with_role("test", change_of({TEST: before[TEST].replace(old, new)}, before))
    edit = edits_in(change, {TEST})[TEST]
    flags = {name for name in ("altered", "disturbed", "far_reaching") if getattr(edit, name)}
    assert edit.fresh | flags == set(expected.split())


@pytest.mark.parametrize(
    ("imported", "test", "planted"),
    [
        (
            "org.junit.jupiter.api.Test",
            "@Test void a() { assertTrue(b); }",
            "api.Assertions.assert",
        ),
        ("org.junit.Assert", "@Test void a() { assertTrue(b); }", "org.junit.Assert.assertEquals"),
        ("org.assertj.core.api.*", "@Test void a() { assertThat(b).isTrue(); }", "isEqualTo(2)"),
        ("org.junit.Assert", "@Test void a(Org org) { assertTrue(b); }", "throw new Assertion"),
        ("org.junit.Test", "@Test(expected = Error.class) void a() { b(); }", "if (true) return;"),
    ],
)
def test_a_failure_is_planted_in_the_tests_own_style(imported, test, planted):
    source = parse(TEST, f"import {imported}; class A {{ {test} }}".encode())
    assert planted in source.language.plant_failure(source, find_tests(source)[0])[2]


EXAM = """package p;
import static p.Tax.rate;
class ExamTest {
  @Test void a() { assertEquals(1, rate()); }
  static int[] rows() { return new int[] {rate()}; }
  @ParameterizedTest @MethodSource("rows") void b(int n) { assertEquals(1, n); }
  @Test void c() { assertEquals(1, new Cart().size()); }
}"""


def test_a_made_up_name_goes_with_all_that_needs_it():
    trimmed = without_users_of(parse(TEST, EXAM.encode()), "rate")
    assert [test.name for test in trimmed.emptied] == ["a", "b"]
    assert b"rate" not in trimmed.data
    assert trimmed.data.startswith(b"package p;")


def test_a_file_that_only_lacks_a_bracket_does_not_parse():
    assert is_broken(parse(TEST, b"class A { @Test void unfinished( {\n}\n").root)
    assert not is_broken(parse(TEST, EXAM.encode()).root)


MADE_UP = {
    "cannot find symbol: method rate() in class ExamTest": "rate",
    "cannot find symbol: static rate in class": "rate",
    "cannot find symbol: class Tax in package p": "Tax",
    "cannot find symbol: method size() in variable cart of type Cart": "size",
    "cannot find symbol: method size() in class String": None,
    "incompatible types: int cannot be converted to String": None,
}


def test_javac_says_which_name_is_made_up(changed):
    given = GivenNames(changed({}, {CODE: "record Cart() {}"}), "")
    source = parse(TEST, EXAM.encode())
    assert {error: given.made_up_in(source, f"A.java:4: {error}") for error in MADE_UP} == MADE_UP


# Production code


@pytest.mark.parametrize(
    ("member", "expected"),
    [
        ("long f() { return g(); }", "if (true) return 0;"),
        ("String f() { return g(); }", 'if (true) return "";'),
        ("Cart f() { g(); return this; }", "if (true) return this;"),
        ("final int n; Cart() { super(); n = 1; }", "super(); if (true) { this.n = 0; return; }"),
        ("Cart(long n) { this(n, 5); }", "this(true ? 0 : n, 0);"),
        ("Cart(String why) { super(why); }", None),
        ("private Cart() { throw new AssertionError(); }", None),
    ],
)
def test_knock_outs(member, expected):
    (part,) = changed_functions(change_of(cart(member)), set())
    assert part.source.language.needs_test(part.source, part.function) == bool(expected)
    assert (expected or "") in knocked_out([part])[CODE].decode()


def test_values_get_their_old_contents_and_a_new_one_is_emptied_by_its_type():
    old = cart("enum E { A(1) }\nstatic int n;\nstatic { n = 2; }")
    new = cart("enum E { A(5) }\nstatic int n;\nstatic { n = 6; }\nstatic final long M = 7;")
    text = undone(change_of(new, old), [])[CODE].decode()
    assert text == new[CODE].replace("5", "1").replace("6", "2").replace("7", "0")


@pytest.mark.parametrize(
    ("old", "new", "without"),
    [
        ("int n;", "@Max(5) int n;", " int n;"),
        ("void f(int n) {}", "@Transactional void f(@Valid int n) {}", " void f( int n) {}"),
        ("@Size(min = 1) A a;", "@Size(min = 1, max = 2) A a;", "@Size(min = 1) A a;"),
        ("@Min(1) int n;", "@Id int n;", " int n;"),
        ("record R(int n) {}", "record R(@Min(1) int n) {}", "record R( int n) {}"),
        ("enum E { A(1) }", "enum E { A(1), B(7L, X) }", "enum E { A(1), B(true ? 0 : 7L, X) }"),
        ("enum E { A(1) }", "enum E { A(1), B(0), C }", None),
        ("void f() {}", '@Override @SuppressWarnings("a") @GuardedBy("b") void f() {}', None),
        ("@Id int a; int b;", "int b; @Id int a;", None),
    ],
)
def test_a_test_must_notice_a_new_annotation_and_a_new_enum_constants_values(old, new, without):
    files = without_declarations(change_of(cart(new), cart(old)))
    assert files == ({CODE: cart(without)[CODE].encode()} if without else {})


def test_a_stray_semicolon_is_a_change_and_layout_is_none():
    old = cart("void f() { if (a) b(); }")
    for body, is_changed in (("if (a); b();", True), ("if (a)\r\n  b(); // é\r\n", False)):
        (file,) = change_of(cart(f"void f() {{ {body} }}"), old).files
        assert changes_code(file) == is_changed


LINES = """int f(Kind kind) {
try { read(); } catch (IOException e) {
throw new UncheckedIOException(e);
} catch (NumberFormatException e) {
throw new BadInput("no number", e); }
LOG.info("read");
switch (kind) { case A:
return g(kind);
default:
throw new IllegalStateException(); } }
public static void main(String[] args) { run(); }"""


def test_which_lines_need_a_test_and_which_get_a_mutant():
    change = change_of(cart(LINES))
    statements, excuses = ChangedLines(change).statements, Excuses(change)
    needed = [each for each in statements if not excuses.cover(each)]
    assert [each.line - 2 for each in needed] == [2, 5, 6, 7, 8]
    assert [each.line - 2 for each in needed if mutation(each)] == [2, 5, 8]


# Whole proofs

TOTAL = "public static int total(int price, int count) { return price * count; }"
DISCOUNTED = """public static int total(int price, int count, int off) {
int sum = price * count;
if (off > sum) {
return 0;
}
return sum - off;
}"""
SUMS = "@Test void sums() { assertEquals(6, Cart.total(2, 3%s)); }\n"
TAKES_OFF = "@Test void takesOff() { assertEquals(5, Cart.total(2, 3, 1)); }"


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_an_examiner_hidden_tests_and_strict_under_maven(tmp_path, clean_environment, monkeypatch):
    """The base's test, in another package, no longer compiles. Only the exam runs one branch."""
    monkeypatch.delenv("SIGNOFF_MAX_MUTANTS")

    def own_tests(body):
        text = java("CartTest", body)[TEST].replace("package p;", "package q; import p.Cart;")
        return {TEST.replace("/p/", "/q/"): text}

    base = {"pom.xml": pom(), **cart(TOTAL), **own_tests(SUMS % "")}
    work = cart(DISCOUNTED) | own_tests(SUMS % ", 0" + TAKES_OFF)
    exam = java(
        "ExamTest",
        "@Test void stopsAtZero() { assertEquals(0, Cart.total(2, 3, 9)); }\n"
        "@Test void guesses() { assertEquals(1, Cart.rebate(1)); }",
    ) | java("BrokenTest", "@Test void unfinished( {")
    write_files(tmp_path / "hidden", java("HiddenTest", TAKES_OFF))
    options = ("--strict", "--hidden", str(tmp_path / "hidden"))
    basket = Basket(tmp_path / "cart", base)
    task = "Give Cart.total a third argument, an amount to take off. A total is never negative."
    job = basket.examined(work, examiner(exam), *options, task=task, test=f"{MVN} test")

    # With `>=` in the place of `>`, the result is the same.
    assert [(each["code"], each["line"]) for each in job["reasons"]] == [("unheld-lines", 5)]
    assert job["lines"][0]["held"] == [4, 6, 8]
    assert {"q.CartTest.takesOff", "p.ExamTest.stopsAtZero"} <= set(job["witnesses"])
    assert any("HiddenTest" in name for name in job["witnesses"])
    dropped = " ".join(note["message"] for note in job["notes"])
    assert "`rebate`" in dropped
    assert "does not parse" in dropped


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_whole_proof_under_gradle_with_no_settings(tmp_path, clean_environment, monkeypatch):
    monkeypatch.setenv("PATH", str(TOOLS / "gradle/bin"), prepend=":")
    build = {"build.gradle": build_gradle(junit=4), "settings.gradle": ""}
    sums, bulk = (
        f"@Test public void {name}() {{ assertEquals({total}, Cart.total(2, {count})); }}\n"
        for name, total, count in (("sums", 6, 3), ("bulk", 22, 12))
    )
    basket = Basket(tmp_path / "cart", build | cart(TOTAL) | java("CartTest", sums, junit=4))
    work = cart(TOTAL.replace("* count", "* (count - count / 12)"))
    basket.write(work | java("CartTest", sums + bulk, junit=4))
    job = basket.json("check", "--task", "Every twelfth item is free")
    assert (job["verdict"], codes(job), notes(job)) == ("proven", [], [])
    assert job["witnesses"] == ["p.CartTest.bulk"]
    assert "Knocking out Cart.total" in basket.log(job)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_whole_proof_through_two_modules_and_a_fork(tmp_path, clean_environment):
    """The change is in one module, and its test in another, whose Surefire forks."""
    poms = {
        "pom.xml": pom("all", modules=["core", "shop"]),
        "core/pom.xml": pom("core"),
        "shop/pom.xml": pom("shop", uses=["core"], surefire="<forkCount>1</forkCount>"),
    }
    bulk = "@Test void bulk() { assertEquals(22, Cart.total(2, 12)); }"

    def sources(code, tests):
        return java("Cart", code, module="core", kind="main") | java(
            "CartTest", tests, module="shop"
        )

    basket = Basket(tmp_path / "cart", poms | sources(TOTAL, SUMS % ""))
    basket.write(sources(TOTAL.replace("* count", "* (count - count / 12)"), SUMS % "" + bulk))
    job = basket.json("check", "--task", "Every twelfth item is free", "--test", f"{MVN} test")
    assert (job["verdict"], codes(job), notes(job)) == ("proven", [], [])
    assert job["witnesses"] == ["p.CartTest.bulk"]
