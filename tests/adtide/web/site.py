"""A worker's HTTP, as a client sees it."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection, HTTPMessage
from typing import NamedTuple
from urllib.parse import urlencode

MARKUP = "<img src=x onerror=alert(1)>"


class Reply(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def problem(self):
        return self.status, self.json["cause"]


class Site:
    def __init__(self, cli, *arguments, **settings):
        """Starts a worker, and waits until it is ready."""
        self.cli, self.worker = cli, cli.worker("--http", "127.0.0.1:0", *arguments, **settings)
        self.address = self.worker.wait_until(lambda: re.search(r"http://([\d.:]+)/", self.worker.output()))[1]
        self.headers = {"Authorization": f"Bearer {settings['token']}"} if "token" in settings else {}
        self.worker.wait_until(lambda: self.get("/readyz").status == 200)

    def get(self, path, headers=None, **parameters):
        return self.send("GET", f"{path}?{urlencode(parameters)}", None, headers)

    def post(self, path, body):
        return self.send("POST", path, body if isinstance(body, bytes) else json.dumps(body))

    def send(self, method, path, body=None, headers=None):
        with closing(HTTPConnection(self.address, timeout=60)) as connection:
            connection.request(method, path, body, self.headers if headers is None else headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
