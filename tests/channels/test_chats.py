"""One contract for every chat, and one for the board's tickets."""

import importlib
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.channels.base import NoPlace, NotSent, Post, Refused, Unclear
from signoff.channels.choose import open_channel
from signoff.channels.sources import Chat, Tracker
from signoff.channels.split import split, units
from signoff.config.channels import ChannelConfig
from support.services._chat import wait_for


def on(*kinds):
    return pytest.mark.parametrize("rig", kinds, indirect=True)


@pytest.fixture(params=["slack", "discord", "board", "board-variant"])
def rig(request, monkeypatch):
    kind, _, variant = request.param.partition("-")
    module = importlib.import_module(f"support.services.{kind}")
    with module.serve(request, monkeypatch) as found, ExitStack() as stack:

        def opened(**more):
            config = ChannelConfig(**tomllib.loads(found.settings) | more)
            return stack.enter_context(closing(open_channel(config)))

        found.open, found.variant = opened, bool(variant)
        yield found


@pytest.fixture
def chat(rig):
    return rig.open()


def send(chat, text, thread=None, key=None):
    return chat.send(Post(key or text, chat.parts(text)[0], thread))


def backfill(chat, *arguments):
    return list(chat.backfill(*arguments))


def texts(found):
    return [words.text for words in found]


@contextmanager
def listening(chat, hear=None):
    ear, stop = SimpleNamespace(heard=[], connections=[]), threading.Event()
    with ThreadPoolExecutor() as pool:
        ear.task = pool.submit(
            chat.listen, hear or ear.heard.append, lambda: ear.connections.append(1), stop
        )
        try:
            wait_for(lambda: ear.connections or ear.task.done())
            yield ear
        finally:
            stop.set()


@settings(max_examples=60)
@given(st.text("a &\n\U0001f600", max_size=80), st.integers(5, 30))
def test_parts_fit_after_escaping_and_lose_nothing(text, limit):
    parts = split(text, limit, lambda part: part.replace("&", "&amp;"))
    assert all(part.strip() and units(part) <= limit for part in parts)
    whole = "".join(part.replace("&amp;", "&") for part in parts)
    assert "".join(whole.split()) == "".join(text.split())


def test_a_mention_is_answered_under_it_and_follow_ups_share_its_thread(rig, chat):
    thread = rig.say(rig.owner, "Why is a < b && c?")
    rig.say(rig.owner, "Lunch?", mention=False)
    [asked] = backfill(chat, 0, [], [])
    assert isinstance(chat, Chat) and abs(asked.at - time.time()) < 60
    assert (asked.author, asked.text, asked.thread) == (rig.owner, "Why is a < b && c?", thread)
    assert asked.is_addressed and not asked.is_bot
    send(chat, "Because", asked.thread)
    rig.say(rig.stranger, "And then?", mention=False, thread=thread)
    rig.say(rig.bot, "Beep", thread=thread)
    assert rig.posts() == [(thread, "Because")]
    found = backfill(chat, 0, [], [thread])
    assert [(w.text, w.is_bot, w.is_addressed) for w in found[1:]] == [
        ("Because", True, False),
        ("And then?", False, False),
        ("Beep", True, True),
    ]
    assert {w.thread for w in found} == {thread} and len({w.id for w in found}) == 4
    assert texts(backfill(chat, found[2].at, [], [thread])) == ["And then?", "Beep"]


def test_a_mention_in_an_older_thread_of_others_is_found(rig, chat):
    rig.say(rig.owner, "Look here", thread=rig.thread)
    [found] = backfill(chat, 0, [], [])
    assert found.thread == rig.thread and backfill(chat, found.at, [], []) == [found]


@on("slack")
def test_one_poll_finds_a_mention_and_what_followed_it(rig, chat):
    thread = rig.say(rig.owner, "Fix the times")
    rig.say(rig.owner, "Use UTC", mention=False, thread=thread)
    assert texts(backfill(chat, 0, [], [])) == ["Fix the times", "Use UTC"]


def test_what_a_thread_hangs_under_is_not_a_follow_up_in_it(rig, chat):
    thread = rig.say(rig.owner, "Delete the old tables", mention=False)
    rig.say(rig.owner, "Would that be safe?", thread=thread)
    assert texts(backfill(chat, 0, [], [thread])) == ["Would that be safe?"]


def test_a_long_history_is_read_whole_and_an_empty_one_is_empty(rig, chat):
    assert backfill(chat, 0, [rig.owner], []) == []
    receipt = send(chat, "Early", rig.home)
    thread = rig.say(rig.owner, "0")
    for number in range(1, 230):
        rig.say(rig.owner, str(number))
        rig.say(rig.owner, "Noise", mention=False, thread=rig.home)
    assert texts(backfill(chat, 0, [], [])) == [str(number) for number in range(230)]
    assert chat.find(Post("Early", "Early", rig.home), time.time()) == receipt
    since = rig.now() / 1000
    rig.say(rig.owner, "Still there?", mention=False, thread=thread)
    assert texts(backfill(chat, since, [], [thread])) == ["Still there?"]


def test_a_thread_that_is_gone_hides_no_other(rig, chat):
    thread = rig.say(rig.owner, "Here")
    assert texts(backfill(chat, 0, [], [f"{thread[:-9]}1{thread[-9:]}", thread])) == ["Here"]


def test_find_tells_two_posts_with_the_same_text_apart(rig, chat):
    receipt = send(chat, "Done", rig.thread, key="first")
    assert chat.find(Post("first", "Done", rig.thread), time.time()) == receipt
    assert chat.find(Post("second", "Done", rig.thread), time.time()) is None
    assert chat.find(Post("second", "Done", None), time.time()) is None


def test_text_shows_as_written(rig, chat):
    text = "app.py:100: a\\_b\n- one\n1. two\n> [x](y) ||z||\nhttps://example.com/a_b_c?d=1&e=2"
    send(chat, text, rig.thread)
    assert (rig.received(), rig.effects()) == ([text], [])


def test_a_message_with_no_thread_goes_to_the_dedicated_channel_or_waits(rig, chat):
    general, second = next(iter(rig.channels)), f"{rig.home}1"
    send(chat, "One")
    send(rig.open(to=general), "Two")
    send(rig.open(to="#General"), "Three")
    assert [thread for thread, _ in rig.posts()] == [rig.home, general, general]
    rig.channels[second] = "SignOff"
    with pytest.raises(NoPlace, match=r"More than one.*`to`"):
        send(chat, "Four")
    rig.channels |= {rig.home: "signoff-fans", second: "other"}
    with pytest.raises(NoPlace, match=r"No channel.*`to`"):
        send(chat, "Four")


def test_a_thread_that_names_nothing_is_refused_with_the_syntax(rig, chat):
    with pytest.raises(Refused, match="Write CHANNEL"):
        send(chat, "Hello", "../a b")
    assert rig.posts() == []


@pytest.mark.parametrize("was_working", [False, True])
def test_a_revoked_token_and_a_rate_limit_raise_and_lose_nothing(rig, chat, was_working):
    rig.say(rig.owner, "Hello")
    if was_working:
        backfill(chat, 0, [], [])
    rig.revoked = True
    with pytest.raises(Refused, match="token") as refusal:
        backfill(chat, 0, [], [])
    rig.revoked, rig.limited = False, True
    with pytest.raises(NotSent) as limit:
        backfill(chat, 0, [], [])
    rig.limited = False
    assert limit.value.wait == 30 and rig.token not in str(refusal.value)
    assert texts(backfill(chat, 0, [], [])) == ["Hello"]


@on("slack", "discord")
def test_a_dm_is_one_conversation(rig, chat):
    thread = rig.say(rig.owner, "One", dm=True)
    rig.say(rig.owner, "Two", dm=True)
    rig.say(rig.stranger, "Psst", dm=True)
    found = backfill(chat, 0, [rig.owner], [])
    assert [(w.text, w.thread, w.is_addressed) for w in found] == [
        ("One", thread, True),
        ("Two", thread, True),
    ]
    send(chat, "Reply", thread)
    send(rig.open(to=f"@{rig.owner}"), "News")
    assert rig.posts() == [(thread, "Reply"), (thread, "News")]


@on("slack", "discord")
def test_events_and_backfill_give_the_same_words(rig, chat):
    with listening(chat) as ear:
        thread = rig.say(rig.owner, "Twice", times=2)
        rig.say(rig.owner, "Missed", times=0)
        rig.say(rig.owner, "Lunch?", mention=False)
        send(chat, "Ours", thread)
        rig.say(rig.owner, "Follow-up", mention=False, thread=thread)
        rig.say(rig.owner, "Private", dm=True)
        wait_for(lambda: "Private" in texts(ear.heard))
    ear.task.result()
    assert texts(ear.heard) == ["Twice", "Twice", "Ours", "Follow-up", "Private"]
    assert texts(set(backfill(chat, 0, [rig.owner], [thread])) ^ set(ear.heard)) == ["Missed"]
    chat.show_work(ear.heard[0])
    chat.show_work(ear.heard[0])
    assert rig.worked_on == ["Twice"]


@on("slack", "discord")
def test_a_lost_connection_is_made_again_until_the_token_is_revoked(rig, chat):
    with listening(chat) as ear:
        rig.hang_up()
        wait_for(lambda: len(ear.connections) == 2)
        rig.say(rig.owner, "Back")
        wait_for(lambda: ear.heard)
        rig.revoked = True
        rig.hang_up()
        assert isinstance(ear.task.exception(30), Refused)


@on("slack")
def test_slack_acknowledges_only_what_was_stored(rig, chat):
    def hear(words):
        if words.text == "Two":
            raise RuntimeError("The store is down")

    with listening(chat, hear) as ear:
        rig.say(rig.owner, "One")
        wait_for(lambda: rig.acknowledged)
        rig.say(rig.owner, "Two")
        assert isinstance(ear.task.exception(30), RuntimeError)
    assert len(rig.acknowledged) == 1


@on("slack")
def test_slack_without_an_app_token_leaves_it_to_polling(rig):
    with listening(rig.open(app_token_env=None)) as ear:
        assert (ear.task.result(), rig.requests) == (None, [])
    with listening(rig.open(app_token_env="UNSET")) as ear:
        assert "UNSET (`app_token_env`)" in str(ear.task.exception())


@on("slack")
def test_slack_finds_a_post_whose_tag_was_dropped(rig, chat):
    rig.keeps_metadata, text = False, "See https://example.com/?a&b"
    rig.fail_next("after")
    with pytest.raises(Unclear):
        send(chat, text)
    assert chat.find(Post(text, chat.parts(text)[0], None), time.time())


@on("slack")
def test_slack_makes_a_link_of_an_address(rig, chat):
    send(chat, "See https://example.com/pull/1")
    assert rig.messages[-1]["text"] == "See <https://example.com/pull/1>"


@on("slack")
@pytest.mark.parametrize("error", ["org_login_required", "team_added_to_org"])
def test_slack_parks_nothing_while_a_workspace_is_being_moved(rig, chat, error):
    rig.errors[rig.home] = error
    with pytest.raises(Unclear, match=error):
        send(chat, "Hello")


@on("slack")
@pytest.mark.parametrize("error", ["channel_is_limited_access", "access_denied"])
def test_a_slack_channel_that_is_closed_to_us_hides_no_other(rig, chat, error):
    rig.errors[rig.home] = error
    rig.say(rig.owner, "Here")
    assert texts(backfill(chat, 0, [], [])) == ["Here"]


@on("discord")
def test_discord_takes_a_mention_of_the_bots_own_role_and_of_no_other(rig, chat):
    for text in ("<@&800> Ours", "<@&803> Another bot's", "<@&8> A team's"):
        rig.say(rig.owner, text, mention=False)
    assert [(w.text, w.is_addressed) for w in backfill(chat, 0, [], [])] == [("Ours", True)]
    rig.reads_content = False
    assert (backfill(chat, 0, [], []), rig.requests.count("GET /guilds/10/roles")) == ([], 1)


@on("discord")
def test_discord_gets_through_a_history_that_is_longer_than_its_rate_limit(rig, chat):
    for number in range(210):
        rig.say(rig.owner, str(number))
    rig.pause = 0.2
    assert len(backfill(chat, 0, [], [])) == 210


@on("discord")
def test_discord_opens_a_dm_only_once(rig, chat):
    for text in ("One", "Two"):
        rig.say(rig.owner, text, dm=True)
        assert texts(backfill(chat, 0, [rig.owner], []))[-1] == text
        send(chat, text, f"@{rig.owner}")
    assert rig.requests.count("POST /users/@me/channels") == 1


@on("discord")
def test_discord_does_not_take_a_channel_that_was_emptied_for_an_unreadable_one(rig, chat):
    rig.say(rig.owner, "Oops", thread=rig.home)
    rig.deleted.add(rig.messages[-1]["id"])
    assert chat.find(Post("Hello", "Hello", None), time.time() + 3600) is None


@on("discord")
def test_discord_without_history_cannot_say_whether_a_post_landed(rig, chat):
    send(chat, "Hello")
    rig.reads_history = False
    with pytest.raises(Refused, match="Read Message History"):
        chat.find(Post("Hello", "Hello", None), time.time())


@on("discord")
def test_discord_reads_a_thread_of_ours_that_was_archived(rig, chat):
    rig.say(rig.owner, "Late", mention=False, thread=rig.thread)
    rig.rooms[rig.thread.partition("/")[2]]["is_active"] = False
    assert texts(backfill(chat, 0, [], [rig.thread])) == ["Late"]


@on("discord")
@pytest.mark.parametrize("code", [4004, 4013, 4014])
def test_discord_does_not_identify_again_after_a_fatal_close(rig, chat, code):
    rig.close_with = code
    with listening(chat) as ear:
        assert isinstance(error := ear.task.exception(30), Refused) and str(code) in str(error)
    assert rig.identifies == [4609 | 1 << 15]


@on("discord")
def test_discord_asks_for_no_intent_that_it_lacks_and_counts_each_identify(rig, chat):
    rig.reads_content = False
    with listening(chat) as ear:
        rig.say(rig.owner, "Unreadable", mention=False, thread=rig.thread)
        rig.say(rig.owner, "Mentioned", thread=rig.thread)
        assert texts(wait_for(lambda: ear.heard)) == ["Mentioned"]
        rig.remaining = 5
        rig.push({"op": 9, "d": False})
        wait_for(lambda: rig.requests.count("GET /gateway/bot") == 2)
        time.sleep(0.5)
    assert (ear.task.result(), rig.identifies) == (None, [4609])


def test_a_crash_loop_cannot_use_up_a_day_of_identifies():
    from signoff.channels.discord_gateway import pause_before_identify

    left, remaining = 86400, 1000
    while left > 0 and remaining:
        left -= 0.1 + pause_before_identify({"remaining": remaining, "reset_after": left * 1000})
        remaining -= 1
    assert 50 < remaining < 200


boards = on("board", "board-variant")


@boards
def test_a_ticket_is_listed_read_moved_and_answered(rig, chat):
    thread = rig.add_ticket("Fix it", "x" * 300_000, project="2", priority="High")
    rig.add_ticket("Not ours", project="2", assigned=False)
    rig.say(rig.stranger, "Soon?", thread=thread)
    assert isinstance(chat, Tracker) and chat.projects() == ["1", "2", "3"]
    assert (chat.listing("1"), list(chat.listing("2"))) == ({}, [thread])
    for stage in ("active", "active", "review", "review"):
        chat.move(thread, stage)
    assert rig.moves == [(thread, "In Progress"), (thread, "Code_Review")]
    receipt = send(chat, "Done", thread)
    assert rig.posts() == [(thread, "Done")]
    assert chat.find(Post("Done", "Done", thread), 1) == receipt
    assert chat.find(Post("Other", "Done", thread), 1) is None
    ticket = chat.ticket(thread)
    assert (ticket.slug, ticket.title, ticket.priority) == ("APP-1", "Fix it", 1)
    assert (ticket.stage, ticket.is_assigned, ticket.assigned_by) == ("review", True, None)
    assert (ticket.opening.author, len(ticket.opening.text)) == (rig.owner, 300_000)
    assert not ticket.opening.is_bot
    assert [(w.text, w.is_bot) for w in ticket.comments] == [("Soon?", False), ("Done", True)]
    assert backfill(chat, 0, [], [thread]) == []


@boards
def test_each_change_to_a_ticket_shows(rig, chat):
    rig.page, threads = 2, [rig.add_ticket(str(number)) for number in range(5)]
    same, edited, reassigned, finished, deleted = threads
    before = chat.listing("1")
    rig.edit_ticket(edited, description="More")
    rig.assign_ticket(reassigned, False)
    rig.move_ticket(finished, "Cancelled")
    rig.delete_ticket(deleted)
    after = chat.listing("1")
    assert (list(before), list(after)) == (threads, [same, edited])
    assert after[same] == before[same] and after[edited] != before[edited]
    assert not chat.ticket(reassigned).is_assigned and chat.ticket(deleted) is None
    chat.move(finished, "review")
    assert (chat.ticket(finished).stage, rig.moves) == ("closed", [])


@boards
def test_a_ticket_that_cannot_be_read_is_not_taken_for_deleted(rig, chat):
    thread = rig.add_ticket("Fix it")
    rig.silent = {"get_ticket"}
    with pytest.raises(Unclear, match="no ticket"):
        chat.ticket(thread)
    rig.silent = {"list_tasks"}
    with pytest.raises(Unclear, match="no list"):
        chat.listing("1")
    rig.silent, rig.revoked = set(), True
    with pytest.raises(Refused, match="token"):
        chat.ticket(thread)


@boards
def test_a_board_may_answer_in_structured_content(rig, chat):
    thread, rig.summary = rig.add_ticket("Fix it"), "Here you are."
    assert (list(chat.listing("1")), chat.ticket(thread).is_assigned) == ([thread], True)


@on("board")
def test_a_failing_project_stops_no_other_and_is_caught_up_later(rig, chat):
    thread = rig.add_ticket("Fix it", project="2")
    rig.say(rig.owner, "In one")
    rig.say(rig.owner, "In two", thread=rig.home)
    rig.failing = {"1"}
    with pytest.raises(Unclear, match="went wrong"):
        chat.listing("1")
    with pytest.raises(Unclear):
        chat.find(Post("key", "Hello", None), 1)
    assert list(chat.listing("2")) == [thread]
    heard = []
    with pytest.raises(Unclear, match="went wrong"):
        heard += chat.backfill(0, [], [])
    assert texts(heard) == ["In two"]
    rig.failing = set()
    assert texts(backfill(chat, 0, [], [])) == ["In one", "In two"]


@on("board")
def test_a_board_with_no_comments_and_no_authors(rig, chat):
    rig.gives_authors = rig.gives_comments = False
    thread = rig.add_ticket("Fix it")
    with pytest.raises(Refused, match="comments"):
        chat.find(Post("Done", "Done", thread), 1)
    del rig.tools["comment_ticket"]
    chat = rig.open()
    assert send(chat, "Done", thread) == chat.find(Post("Done", "Done", thread), 1)
    assert rig.posts() == [(rig.home, "APP-1: Done")]
    send(chat, "Because", asked := rig.say(rig.owner, "Why?"))
    assert [(w.author, w.is_bot) for w in backfill(chat, 0, [], [asked])] == [("", 0), ("", 1)]
    assert chat.ticket(thread).opening.author == ""


@on("board")
@pytest.mark.parametrize(
    ("arguments", "named"),
    [("channel_id content", "parent_id"), ("channel_id text thread_id x", "x")],
)
def test_a_schema_that_cannot_be_bound_is_refused_by_name(rig, chat, arguments, named):
    rig.tools["post_message"] = arguments
    with pytest.raises(Refused, match=f"`{named}`"):
        send(chat, "Hello", rig.thread)
    assert rig.requests == ["list_channels"]


@on("board")
def test_a_board_serves_many_threads_and_outlives_its_sessions(rig, chat):
    threads = [rig.add_ticket(str(number)) for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert [ticket.thread for ticket in pool.map(chat.ticket, threads)] == threads
    rig.expired |= rig.sessions
    assert rig.expired and chat.projects() == rig.projects
    with listening(chat) as ear:
        assert ear.task.result() is None
    rig.server.should_exit = True
    rig.running.join()
    with pytest.raises((Unclear, NotSent), match=r"127\.0\.0\.1"):
        chat.projects()
    with pytest.raises(NotSent, match=r"127\.0\.0\.1"):
        rig.open().projects()
