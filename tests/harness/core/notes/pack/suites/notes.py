from feynman_harness.api import clause, matrix


@matrix(__file__, "statuses")
def test_status(post, row):
    response = post(row["text"])
    assert response.status_code == row["status"], response.text


@clause("N-1")
def test_stored(stack, post):
    post("stored")
    assert stack.db.exists("select from note where text = 'stored'")


@clause("N-3")
def test_first_id(stack, post):
    post("numbered")
    assert stack.db.value("select min(id) from note") == 100
