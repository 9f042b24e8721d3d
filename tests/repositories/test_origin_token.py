"""The forge's token takes the place of the one that `actions/checkout` leaves in a clone."""

import pytest

from signoff.errors import Unavailable
from signoff.git.origin import Origin
from signoff.git.repo import find_repo
from support.model_server import serve

OURS = "Authorization: Basic ours"
THEIRS = "AUTHORIZATION: basic theirs"


@pytest.fixture
def forge(project):
    with serve(lambda request: request.answer(404, [b"{}"])) as server:
        project.git("remote", "add", "origin", f"{server.url}/acme/pager")
        yield server


def headers_sent(project, forge, act):
    origin = Origin(find_repo(project.root), (f"http.{forge.url}/.extraHeader", OURS))
    with pytest.raises(Unavailable):
        act(origin)
    assert forge.requests
    names = ("authorization", "x-gate", "x-other")
    return {
        tuple(value for name in names for value in request.headers.get_all(name, []))
        for request in forge.requests
    }


@pytest.mark.parametrize("scope", ["http.{}/", "http.{}/acme/pager", "http"])
def test_one_token_is_sent_with_the_users_other_headers(project, forge, scope):
    for header in ("X-Gate: open", THEIRS):
        project.git("config", "--add", f"{scope.format(forge.url)}.extraheader", header)
    project.git("config", "http.https://other.example/.extraheader", "X-Other: private")
    assert headers_sent(project, forge, Origin.refs) == {("Basic ours", "open")}


def test_git_lfs_sends_one_too(project, forge):
    project.git("config", f"http.{forge.url}/.extraheader", THEIRS)
    project.git("lfs", "install", "--local")
    head = project.commit({".gitattributes": "*.dat filter=lfs\n", "big.dat": "content"})
    sent = headers_sent(project, forge, lambda origin: origin.push(head, "signoff/job"))
    assert sent == {("Basic ours",)}
    assert any("/info/lfs/" in request.path for request in forge.requests)
