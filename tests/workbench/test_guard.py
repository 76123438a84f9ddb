"""Who is let in, and what an upload may do."""

import io

import pytest
from projects import TOKEN
from routes import every_route


def test_no_route_answers_without_the_token(project, stranger):
    key, _ = stranger.application.config["PROJECTS"].create()
    routes = [*every_route(stranger, key=["own", key]), ("GET", "/nowhere")]
    assert len(routes) > 100
    routes += [(method, f"/p/{key}{path}") for method, path in routes]
    for wrong in ("", f"?token={TOKEN[:-1]}", "?token=é"):
        for method, path in routes:
            answer = stranger.open(path + wrong, method=method)
            assert answer.status_code == 403, (method, path)
            assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert stranger.post(f"/refit?token={TOKEN}").status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example:8000"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:8001"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_is_refused_even_with_the_cookie(project, client, headers):
    assert client.get("/status").status_code == 200
    for method, path in every_route(client):
        assert client.open(path, method=method, headers=headers).status_code == 403


def test_no_route_fails_on_an_empty_form(project, client):
    for method, path in every_route(client):
        if path != "/projects/demo":
            assert client.open(path, method=method).status_code < 500, (method, path)


@pytest.mark.parametrize("name", ["../../escaped.csv", "..\\..\\escaped.csv", "/tmp/escaped.csv"])
def test_an_upload_cannot_name_a_path(empty, client, tmp_path, name):
    client.post("/start/upload", data={"file": (io.BytesIO(b"text\nhello\n"), name)})
    (saved,) = tmp_path.rglob("*escaped.csv")
    assert saved.parent.parent == empty.scratch


def test_an_upload_over_the_limit_is_refused_by_name(client):
    client.application.config["MAX_CONTENT_LENGTH"] = 1000
    answer = client.post("/start/upload", data={"file": (io.BytesIO(b"x" * 2000), "big.csv")})
    assert answer.status_code == 413
    assert "The limit for an upload is" in answer.text
