"""A real relay that passes any route to a scripted server, with prices for two models."""

import json
from contextlib import contextmanager

from signoff.config.user import Price
from signoff.relay.server import open_relay
from signoff.relay.upstream import Api, Upstream
from support.model_server import serve
from support.relay_client import fetch

PRICES = {"m": Price(input=1000, output=2000, cached=100), "small": Price(input=10, output=10)}
USED = {"usage": {"input_tokens": 100, "output_tokens": 10}}  # $0.12 of "m"


def events(items):
    return [f"data: {json.dumps(item)}\n\n".encode() for item in items]


def answer(*chunks):
    return lambda request: request.answer(200, chunks or events([USED]))


@contextmanager
def metered(respond, **settings):
    with (
        serve(lambda request: (request.read(), respond(request))) as server,
        open_relay(Upstream(Api("POST .*"), server.url, None, PRICES, **settings)) as relay,
    ):
        yield relay, server


def body(model="m", tools=2, **more):
    return json.dumps({"model": model, "tools": [{}] * tools, **more}).encode()


def ask(relay, path="/v1/responses", headers=None, **more):
    return fetch(relay, path, body=body(**more), **(headers or {}))[0]
