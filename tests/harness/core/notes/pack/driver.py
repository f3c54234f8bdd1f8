import pytest


@pytest.fixture
def post(stack):
    return lambda text: stack.http.post("/notes", json={"text": text}, headers=stack.credentials("reader"))
