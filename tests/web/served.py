"""A real `reckon ui` on a free port of loopback, and questions put to it."""

import json
import re
import subprocess
import sys
from http.client import HTTPConnection, HTTPSConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    text: str

    @property
    def error(self):
        return self.status, json.loads(self.text)["error"]


class Page:
    def __init__(self, announcement, trust=None):
        self.url = re.search(r"The page is at (\S+)", announcement)[1]
        self._trust = trust

    def send(self, path, method="GET", **headers):
        place = urlsplit(self.url)
        if place.scheme == "https":
            connection = HTTPSConnection(place.netloc, context=self._trust)
        else:
            connection = HTTPConnection(place.netloc)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Response(response.status, dict(response.headers), response.read().decode())
        finally:
            connection.close()

    def ask(self, route, token=None, **parameters):
        """A trailing underscore is dropped, for `from_`."""
        query = urlencode({name.rstrip("_"): value for name, value in parameters.items()})
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.send(f"/api/v1/{route}?{query}", **headers)

    def get(self, route, token=None, **parameters):
        response = self.ask(route, token, **parameters)
        assert response.status == 200, response.text
        return json.loads(response.text)


class Served(Page):
    def __init__(self, log, *flags, trust=None):
        command = [sys.executable, "-m", "reckon", "ui", "--log", log, "--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True)
        super().__init__(self.process.stdout.readline(), trust)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()
        assert self.process.returncode == 0
