"""What every design has."""

import http.client
import json
import os
from urllib.parse import urlsplit

KEY = "7b0e5c1a-52d4-4f0b-9a57-3c1f6e8d2b49"


class Refusal(Exception):
    """Rolls the transaction back, and answers with this status."""

    def __init__(self, status, reason):
        super().__init__(reason)
        self.status = status


class UpstreamError(Exception):
    pass


class Design:
    """A sound service, and the mistakes that people make in it. `POST /name` calls the method `name`."""

    schema = ""
    faults = {}
    """What each mistake is, by its name."""
    work = None
    """One turn of the background worker, if there is one. It returns whether it found something to do."""
    survives = Exception
    """The errors after which the worker goes on."""
    connection = None
    """The design's own pool, if it has one."""

    def __init__(self, style, fault=None):
        self.style, self._fault = style, fault

    def has(self, fault):
        assert fault in self.faults, fault
        return fault == self._fault

    def seed(self, db):
        pass

    def operations(self):
        """The requests that a user would declare, by name."""
        raise NotImplementedError

    def bookkeeping(self):
        return []

    def post(self, path, *, key=None, **body):
        headers = {}
        if key and self.style.key_in == "header":
            headers["Idempotency-Key"] = key
        elif key:
            body["request_id"] = key
        return {"method": "POST", "path": path, "headers": headers, "json": body}

    def call(self, path, body, key=None, method="POST"):
        """Call the partner. Returns its answer, or None if it declines for good."""
        url = urlsplit(os.environ["PARTNER_URL"])
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": str(key)} if key else {})
        connection = http.client.HTTPConnection(url.netloc, timeout=30)
        try:
            connection.request(method, url.path + path, json.dumps(body, default=str), headers)
            response = connection.getresponse()
            if response.status == 402:
                return None
            if response.status >= 300:
                raise UpstreamError(response.status)
            return json.load(response)
        finally:
            connection.close()
