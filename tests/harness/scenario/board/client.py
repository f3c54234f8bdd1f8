"""Two people use the board at once, each in a browser of their own."""

import os
import re

import httpx

URL = os.environ["FEYNMAN_URL"]
PASSWORDS = {"ann": "Seeded+Pass/1!", "bob.real@gmail.com": "Chosen&Pass 2"}


class Browser:
    def __init__(self):
        self.headers = {"Origin": URL}

    def send(self, method, path, **content):
        response = httpx.request(method, URL + path, headers=self.headers, trust_env=False, **content)
        assert response.status_code < 400, response
        if "set-cookie" in response.headers:
            self.headers["Cookie"] = response.headers["set-cookie"].partition(";")[0]
        return response

    def submit(self, path, fields, files=None):
        token = re.search('value="([^"]+)"', self.send("GET", "/form").text)[1]
        return self.send("POST", path, data={"authenticity_token": token, **fields}, files=files)


browsers = {name: Browser() for name in PASSWORDS}
Browser().send("POST", "/people", json={"name": "bob.real@gmail.com", "password": "Chosen&Pass 2"})
for name, browser in browsers.items():
    assert (
        browser.submit("/login", {"name": name, "password": PASSWORDS[name]}).headers["location"]
        == f"{URL}/form"
    )
for browser in browsers.values():
    created = browser.submit("/notes", {"text": "hello"}, {"file": ("a.bin", b"\xff\x00")})
    browser.send("GET", created.headers["location"])
Browser().send("GET", "/admin", auth=("ann", PASSWORDS["ann"]))
httpx.get(f"{URL}/admin", headers={"X-Api-Key": "committed-key-4711"}, trust_env=False).raise_for_status()
Browser().send("POST", "/events")
