"""Hiding secrets in text, in records and in a log."""

import base64
import os
import secrets
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.code.private_keys import PATIENCE, KeyFilter
from signoff.code.redaction import Redactor
from signoff.config.home import home_at
from signoff.jobs.record import Result
from signoff.proof.verdict import Reason
from signoff.sandbox import run
from signoff.words import cut, headline
from support.projects import made_up_token

BEGIN, END = (f"-----{word} OPENSSH PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.fixture
def redactor(tmp_path):
    return Redactor(home_at(tmp_path))


def test_a_record_with_no_text_of_its_own_does_not_load_the_rules(tmp_path, monkeypatch):
    monkeypatch.delenv("KF_RULE_CACHE_DIR")
    redactor, record = Redactor(home_at(tmp_path)), Result(deadline=1.0, max_usd=2.0)
    assert redactor.redact_record(record) == record
    assert not redactor.cache.exists()


def test_a_secret_is_hidden_at_any_depth_of_a_record(redactor):
    def holding(text):
        return Result("review", [Reason("odd", f"See {text}")], warnings=(text,), summary=text)

    assert redactor.redact_record(holding(made_up_token())) == holding("[secret]")


def test_a_piece_of_a_secret_is_hidden_if_a_later_field_has_it_whole(redactor):
    token = made_up_token()
    hidden = redactor.redact_record(Result(witnesses=[f"Use {token[:30]}"], summary=token))
    assert hidden == Result(witnesses=["Use [secret]"], summary="[secret]")


def test_a_planted_password_cannot_hide_a_commit_id_or_a_path(redactor):
    record = Result(snapshot=secrets.token_hex(20), changed_files=["src/Backdoor_file.py"])
    for start in (record.snapshot, "Backdoor_file"):
        url = f"https://me:{start}{secrets.token_hex(8)}@db.corp.io/x"
        assert "[secret]" in redactor.redact(url)
    assert redactor.redact_record(record) == record


def test_colour_codes_inside_a_token_do_not_disguise_it(redactor):
    token = made_up_token()
    assert redactor.redact(f"\x1b[01;31m{token[:4]}\x1b[m\x1b[K{token[4:]}\n") == "[secret]\n"
    assert redactor.redact("\x1b[31mFAILED\x1b[0m") == "\x1b[31mFAILED\x1b[0m"


def test_the_user_s_own_keys_are_hidden_and_a_placeholder_is_not(redactor, monkeypatch):
    values = {"HOOK": "correcthorse", "PAID": secrets.token_hex(8), "LOCAL": "anything"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    redactor.home.config.write_text(
        'channels.hook = {kind = "webhook", url = "http://127.0.0.1", token_env = "HOOK"}\n'
        'agents.paid = {kind = "codex", api_key_env = "PAID"}\n'
        'agents.local = {kind = "codex", api_key_env = "LOCAL"}\n'
    )
    assert redactor.redact(" ".join(values.values())) == "[secret] [secret] anything"


@given(
    st.integers(48, 400),
    st.sampled_from(["", "E   ", "12:00:01 [worker] "]),
    st.sampled_from(["\n", "\r\n"]),
    st.lists(st.booleans(), min_size=12, max_size=12),
)
def test_no_line_of_a_key_is_kept_however_it_is_written(size, prefix, newline, pauses):
    body = textwrap.wrap(base64.b64encode(os.urandom(size)).decode(), 64)
    keys, pending, kept = KeyFilter(), "", ""
    for line, pause in zip([BEGIN, *body, END], pauses, strict=False):
        pending += prefix + line + newline
        if pause:
            kept, pending = kept + keys.hide(pending), ""
    kept += keys.hide(pending + "Then AnotherLongCapitalName\n")
    lines = [BEGIN, *["[secret]"] * len(body), END]
    assert kept == "".join(prefix + x + newline for x in lines) + "Then AnotherLongCapitalName\n"


def test_a_key_that_is_cut_short_or_only_mentioned(redactor):
    body = base64.b64encode(os.urandom(96)).decode()
    assert redactor.redact(f"Got {BEGIN}\\n{body[:64]}\\n{body[64:70]}") == f"Got {BEGIN}\\[secret]"
    mention = f"if line == '{BEGIN}':\n" + "in src/signoff/service/watch\n" * PATIENCE + body
    assert redactor.redact(mention) == mention


@given(st.integers(0, 80), st.integers(10, 100))
def test_a_cut_keeps_a_word_whole_or_drops_it(before, most):
    url = "https://me:Z9.z/Z+z@host"
    for short in (cut, headline):
        text = short(f"{'é' * before} {url} and more", most)
        assert len(text) <= most and (url in text or "h" not in text)


def test_an_endless_line_is_not_broken_inside_a_word():
    token, pending, written = made_up_token(), bytearray(), []
    run._write_lines(pending, f"{'a ' * run.KEPT_BYTES}{token[:20]}".encode(), written.append)
    run._write_lines(pending, f"{token[20:]}\n".encode(), written.append)
    assert written[1:] == [f"{token}\n"]
