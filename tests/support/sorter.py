"""A chat agent for tests, which sorts a message by a word in it."""

from support.projects import reporting, says


def sorted_as(intent, understood="It is clear.", *lines, points="no"):
    """What a chat agent says. For an answer, `lines` are its findings."""
    return "\n".join(
        [f"INTENT: {intent}", f"UNDERSTOOD: {understood}", f"POINTS: {points}", *lines]
    )


def sorter(**replies):
    """The config of the agent `sorter`, for a watch's `chat_agent`. Give the watch an `agent` too.

    It gives the first reply whose name is in the newest message, or in the facts given with that.
    """
    newest = 'awk \'/^# /{ part = $2 } part == "Message" { later = 1; last = last $0 }'
    newest += (
        " /^(No work|Work is|This thread)/ { last = $0 } part ~ /Task|Already/ { first = first $0 }"
    )
    newest += " END { print later ? last : first }'"
    cases = "".join(f"*{word}*) {says(reply)};;\n" for word, reply in replies.items())
    command = reporting(f'case "$({newest})" in\n{cases}esac # STATUS')
    return f'[agents.sorter]\nkind = "command"\ncommand = {command}\n'
