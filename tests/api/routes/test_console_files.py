from service.bundled import PACKAGE

CONSOLE = PACKAGE / "api" / "console"


def test_every_file_of_the_console_is_served_under_a_policy_without_exceptions(server):
    paths = [f"/console/{file.relative_to(CONSOLE)}" for file in CONSOLE.rglob("*") if file.is_file()]
    assert "/console/vendor/LICENSE-chart.js.txt" in paths
    for path in ["/", *paths]:
        reply = server.http.get(path)
        policy = reply.headers["content-security-policy"]
        assert reply.status_code == 200
        assert "default-src 'none'" in policy
        assert not any(loophole in policy for loophole in ("unsafe", "*", "http", "data:"))
