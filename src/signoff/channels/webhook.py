"""Any address that takes JSON.

We cannot ask it whether a message arrived, so we send again with the same Idempotency-Key, and the
receiver must drop the repeat.
"""

from urllib.parse import quote

from signoff.channels.base import NotSent, Post, Unclear
from signoff.channels.web import Web, read_token
from signoff.config.channels import ChannelConfig


class Webhook:
    def __init__(self, config: ChannelConfig) -> None:
        token = read_token(config.token_env) if config.token_env else ""
        headers = {"authorization": f"Bearer {token}"} if token else {}
        self.web = Web(str(config.url), headers, token)

    def parts(self, text: str) -> list[str]:
        return [text]

    def send(self, post: Post) -> str:
        body = {"key": post.key, "text": post.text}
        if post.thread:
            body["thread"] = post.thread
        key = quote(post.key, safe="!\"#$&'()*+,/:;<=>?@[\\]^`{|}")
        try:
            answer = self.web.request("POST", json=body, headers={"Idempotency-Key": key})
            if answer.status_code == 409:
                raise NotSent(f"{self.web.host} answered 409: it may still be at work on this key.")
            return f"HTTP {self.web.require_success(answer).status_code}"
        except Unclear as error:  # the key makes it safe to send again at once
            raise NotSent(str(error)) from None

    def find(self, post: Post, since: float) -> str | None:
        return None

    def close(self) -> None:
        self.web.close()
