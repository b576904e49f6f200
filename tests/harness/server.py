"""`jobwatt serve`, and a client of its API."""

import http.client
import json
import signal
import socket
from urllib.parse import urlencode, urlsplit

from harness.tool import wait_until

TOKEN = "viewer-3f9c1d0a7b2e4c58"
FORWARD_TOKEN = "node-8d41e6b09a7c2f35"
TOKENS = {"JOBWATT_TOKEN": TOKEN, "JOBWATT_FORWARD_TOKEN": FORWARD_TOKEN}


def held_port():
    """A socket that keeps its port from others, and lets a server of ours listen on it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


class Server:
    """It has its address before it starts, and keeps it when it is started again."""

    def __init__(self, jobwatt, folder, *options, env=TOKENS):
        self.jobwatt, self.folder, self.options, self.env = jobwatt, folder, options, env
        self.holder = held_port()
        self.port = self.holder.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = env.get("JOBWATT_TOKEN")

    def start(self):
        listen = ("--listen", f"127.0.0.1:{self.port}")
        self.process = self.jobwatt.start(
            "serve", self.folder, *listen, *self.options, env=self.env
        )
        self.printed = self.process.stdout.readline().strip()
        assert self.printed, self.process.communicate()[1]
        self.token = urlsplit(self.printed).query.removeprefix("token=") or self.token
        return self

    def stop(self, number=signal.SIGTERM):
        """Returns all that it printed."""
        self.process.send_signal(number)
        return self.printed + "".join(self.process.communicate())

    def request(self, method, target, body=None, headers=None):
        """The response, with its body in `content`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, target, body, bearer(self.token) if headers is None else headers)
        response = connection.getresponse()
        response.content = response.read()
        connection.close()
        return response

    def get(self, route, **query):
        """None while there is no such thing."""
        response = self.request("GET", f"/api/v1/{route}?{urlencode(query)}")
        assert response.status in (200, 404), response.content
        return json.loads(response.content) if response.status == 200 else None

    def await_answer(self, route, condition, **query):
        def answer_if_right():
            answer = self.get(route, **query)
            return answer if answer and condition(answer) else None

        return wait_until(answer_if_right, 60)

    def has_copy_of(self, recording):
        copy = self.folder / recording.parent.name / recording.name
        return copy.exists() and copy.read_bytes() == recording.read_bytes()
