"""These call the app directly: no socket is opened, whatever address they name."""

import pytest

from otsuseg.errors import UsageError


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 201),
        ({"Host": "[::1]:8000"}, 201),
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, 201),
        ({"Host": "rebound.example:8000", "Origin": "http://rebound.example:8000"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "[["}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:9000"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_host_and_origin_are_checked(make_app, headers, status):
    client = make_app().test_client(use_cookies=False)
    assert client.post("/api/samples", headers=headers).status_code == status


def test_any_other_address_requires_the_token(make_app):
    assert make_app().token is None
    app = make_app(host="0.0.0.0")
    client = app.test_client()
    for given in ("", "Bearer wrong", "Bearer é", app.token):
        assert client.get("/api/samples", headers={"Authorization": given}).status_code == 401
    assert client.get("/api/samples/1/cells.csv").status_code == 401
    assert app.token not in client.get("/").text
    admitted = client.get("/api/status", headers={"Authorization": f"Bearer {app.token}"})
    assert {"HttpOnly", "SameSite=Strict"} <= set(admitted.headers["Set-Cookie"].split("; "))
    assert client.get("/api/samples").status_code == 200
    assert app.test_client().get("/api/samples").status_code == 401


@pytest.mark.parametrize("token", ["", "short", "long enough, but with spaces"])
def test_a_weak_token_is_refused(make_app, token):
    with pytest.raises(UsageError):
        make_app(host="0.0.0.0", token=token)


def test_answers_are_not_cached_and_may_load_nothing_from_elsewhere(client):
    for path in ("/", "/api/samples"):
        headers = client.get(path).headers
        assert headers["Cache-Control"] == "no-store"
        assert headers["Content-Security-Policy"].startswith("default-src 'self';")
