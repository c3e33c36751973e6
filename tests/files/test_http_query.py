"""`http.query`, beside stock Salt."""

import json

import pytest

from files.support import template_of
from files.web import Server, make_certificates
from harness import free_port

QUERIES = [
    "'URL/echo'",
    "'URL/echo?a=1', params={'b c': 'é&=', 'n': 2}, decode=True, status=True, text=True",
    "'URL/echo', method='POST', data={'a': 'b c', 'n': 1}",
    "'URL/echo', method='POST'",
    "'URL/echo', method='PUT', data='{}', header_dict={'Content-Type': 'application/json'}",
    "'URL/echo', method='DELETE', header_list=['X-Pump: on'], username='ada', password='p@ss'",
    "'URL/say?kind=application/yaml&body=a:+[yes]', decode=True",
    "'URL/say?kind=text/plain&body=[1]', decode=True",
    "'URL/say?kind=text/plain&body=[1]', decode=True, decode_type='json'",
    "'URL/say?kind=text/html%3Bcharset=ISO-8859-1&body=%E9'",
    "'URL/missing', decode=True",
    "'URL/missing', raise_error=False, status=True",
    "'URL/broken', test=True",
]


@pytest.fixture
def web(cleanup):
    return cleanup.enter_context(Server())


def query(minion, *words):
    return json.loads(minion.call("--out=json", "http.query", *words).stdout)["local"]


def test_requests_and_answers_are_stock_salts(oracle, web, tmp_path):
    calls = [f"http.query({arguments})" for arguments in QUERIES]
    calls += [
        "http.query('URL/say?kind=a/b&body=c', headers=True).headers['X-Pump']",
        "http.query('URL/say?kind=a/b&body=%FF', decode_body=False).body.hex()",
        "http.query('URL/redirect?/echo', method='POST', decode=True).dict[:2]",
        "test.echo(('URL/echo' | http_query('PUT')).body)",
    ]
    (template := tmp_path / "calls").write_text(template_of(calls).replace("URL", web.url))
    results = list(oracle.same("slsutil.renderer", template).values())
    assert results[1]["dict"][:2] == ["GET", "/echo?a=1&b+c=%C3%A9%26%3D&n=2"]


def test_no_answer_is_an_error_in_the_result(make_minion, web):
    minion = make_minion()
    refused = query(minion, f"http://ada:hunter2@127.0.0.1:{free_port()}/?hunter2", "status=True")
    assert refused["status"] == 0
    assert "refused" in refused["error"] and "hunter2" not in refused["error"]
    late = query(minion, f"{web.url}/stall", "opts={http_request_timeout: 0.2}")
    assert late == {"status": 599, "error": "not finished within http_request_timeout"}


@pytest.mark.parametrize(
    ("path", "argument", "complaint"),
    [
        ("/echo", "cert=/etc/pump.pem", "does not support 'cert'"),
        ("/echo", "timeout=3", "ignores 'timeout'"),
        ("/echo", 'header_dict={X-Pump: "hunter2\\r\\nX-Valve: open"}', "header value"),
        ("/large", "opts={http_max_body: 1000}", "larger than 1000 bytes"),
        ("/say?kind=a/json&body=x", "decode=True", "not JSON"),
        ("/say?kind=a/xml&body=x", "decode=True", "cannot decode 'xml'"),
    ],
)
def test_what_cannot_be_done_is_named(make_minion, web, path, argument, complaint):
    printed = make_minion().call("http.query", web.url + path, argument).stderr
    assert complaint in printed
    assert "hunter2" not in printed


def test_certificates_and_a_proxy(make_minion, cleanup, web, tmp_path):
    make_certificates(tmp_path)
    url, minion = f"{cleanup.enter_context(Server(tmp_path)).url}/echo", make_minion()
    assert "certificate" in query(minion, url)["error"]
    assert "GET" in query(minion, url, "verify_ssl=False")["body"]
    assert "GET" in query(minion, url, f"ca_bundle={tmp_path}/ca.pem")["body"]
    minion.configure(proxy_host="127.0.0.1", proxy_port=web.server_port)
    url = f"http://127.0.0.1:{free_port()}/echo"
    seen = query(minion, url, "method=POST", "data=a b", "decode=True")["dict"]
    assert seen[:3] == ["POST", url, "a b"]
