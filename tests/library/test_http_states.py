"""The `http` states, against a server on loopback."""

import threading

import pytest

from files.web import Server
from harness import free_port, wait_for
from states.twin_machines import state


@pytest.fixture
def web(cleanup):
    return cleanup.enter_context(Server())


def results_of(oracle, side, states, test=False):
    oracle.file_roots.write("http_states.sls", states)
    outcome = side("state.apply", "http_states", test=test)
    assert isinstance(outcome.value, dict), outcome
    return {result["__id__"]: result for result in outcome.value.values()}


def essence(results):
    keys = ("result", "comment", "changes", "data")
    return {name: [result.get(key) for key in keys] for name, result in results.items()}


def test_answers_are_judged_as_stock_salt_judges_them(oracle, web):
    def query(path="/say?kind=text/plain&body=pump+7", function="query", **arguments):
        return state(f"http.{function}", name=web.url + path, **arguments)

    good = {
        "text": query(match="pump"),
        "number": query(match=7, status=200, wait_for=5),
        "patterns": query(match=r"p \d$", match_type="pcre", status="2..", status_type="pcre"),
        "listed": query(status=[201, 200], status_type="list"),
        "post": query("/echo", method="POST", data="a=1", match="a=1", decode=True),
        "expected": query("/missing", status=404),
        "tolerated": query("/missing", match="gone", raise_error=False),
    }
    bad = {
        "other-text": query(match="valve", status=200),
        "other-status": query(match="pump", status=201),
        "other-patterns": query(match="^7", match_type="pcre", status="^3", status_type="pcre"),
        "unlisted": query("/broken", status=[200, 201], status_type="list"),
        "error": query("/missing", match="gone"),
    }
    waiting = {
        "aimless": query(),
        "ready": query(function="wait_for_successful_query", status=200),
        "never": query(
            function="wait_for_successful_query", status=201, wait_for=0.2, request_interval=0.1
        ),
    }
    for test, states in (True, good | bad), (False, good | bad | waiting):
        stock = results_of(oracle, oracle.stock, states, test)
        pinch = results_of(oracle, oracle.pinch, states, test)
        pinch.get("aimless", {})["data"] = {}
        assert essence(pinch) == essence(stock)
        assert bool(web.requests) != test
    assert {name for name, result in pinch.items() if result["result"]} == {*good, "ready"}
    failure = oracle.same("http.wait_for_successful_query", f"{web.url}/missing", wait_for=0)
    assert failure["status"] == 404


def test_only_a_dry_run_asks_the_test_url(oracle, web):
    check = state("http.query", name=f"{web.url}/echo", status=200, test_url=f"{web.url}/missing")
    dry, real = (results_of(oracle, oracle.pinch, {"a": check}, test) for test in (True, False))
    assert [path for path, _ in web.requests] == ["/missing", "/echo"]
    assert dry["a"]["comment"].startswith("Status 200 was not found. (TEST MODE, TEST URL WAS")
    assert (dry["a"]["result"], real["a"]["result"]) == (None, True)


def test_waiting_ends_when_the_server_has_mended(oracle, web):
    def mend():
        wait_for(lambda: len(web.requests) >= 2, "a second request")
        web.RequestHandlerClass = Mended

    class Mended(web.RequestHandlerClass):
        def do_GET(self):
            self.answer(200, b"ready")

    mender = threading.Thread(target=mend)
    mender.start()
    url = f"{web.url}/broken"
    wait = state("http.wait_for_successful_query", name=url, match="ready", request_interval=0.05)
    assert results_of(oracle, oracle.pinch, {"wait": wait}, test=True)["wait"]["result"] is None
    assert not web.requests
    assert results_of(oracle, oracle.pinch, {"wait": wait})["wait"]["result"] is True
    mender.join()


def test_bad_input_fails_at_once(oracle, web):
    def wait(url=web.url, **arguments):
        return state("http.wait_for_successful_query", name=url, **arguments)

    results = results_of(oracle, oracle.pinch, {
        "is required": wait(),
        "string or pcre": wait(match="a", match_type="glob"),
        "must be a list": wait(status=200, status_type="list"),
        "does not support 'cert'": wait(status=200, cert="/etc/pump.pem"),
        "200 was not found": wait(f"http://127.0.0.1:{free_port()}/", status=200, wait_for=0),
    })  # fmt: skip
    for complaint, result in results.items():
        assert result["result"] is False and complaint in result["comment"]
    assert "refused" in results["200 was not found"]["warnings"][0]
    assert not web.requests
