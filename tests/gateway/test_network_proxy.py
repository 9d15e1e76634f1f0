"""On loopback servers only. Names resolve from a table, so not even a look-up leaves the machine."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from medalbench.gateway import network_proxy
from medalbench.gateway.events import refused_hosts
from tests.support.gateway import serve, settings_for


class Echo(BaseHTTPRequestHandler):
    """A site, and also a proxy that answers for every site itself."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.seen.append((self.command, self.path, self.headers["Host"], self.headers["Proxy-Authorization"]))
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("Location", "http://labels.test/")
        if self.command != "CONNECT":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_CONNECT = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    names = []

    async def resolve(host, port):
        names.append(host)
        if host == "unknown.test":
            raise socket.gaierror
        return ["127.0.0.1"]

    monkeypatch.setattr(network_proxy, "resolve", resolve)
    return names


def plain(served, authority):
    with served.client(proxy=served.url) as client:
        return client.get(f"http://{authority}/").status_code


def tunnelled(served, authority):
    with socket.create_connection(("127.0.0.1", served.port)) as connection:
        request = f"GET / HTTP/1.1\r\nHost: {authority}\r\nConnection: close\r\n\r\n"
        connection.sendall(f"CONNECT {authority} HTTP/1.1\r\n\r\n{request}".encode())
        with connection.makefile("rb") as replies:
            return [int(line.split()[1]) for line in replies if line.startswith(b"HTTP/")][-1]


@pytest.fixture(params=[plain, tunnelled])
def fetch(request):
    return request.param


def test_an_allowed_host_is_looked_up_once_reached_and_logged(tmp_path, site, looked_up, fetch):
    with serve(tmp_path, settings_for(network="models.test")) as served:
        assert fetch(served, f"Models.test.:{site.server_port}") == 200
    assert len(site.seen) == 1
    assert looked_up == ["models.test"]
    assert [(event.host, event.allowed) for event in served.events()] == [("models.test", True)]


@pytest.mark.parametrize("network", ["none", "models.test", "labels.test:1"])
def test_another_host_is_refused_without_a_look_up(tmp_path, site, looked_up, fetch, network):
    with serve(tmp_path, settings_for(network=network)) as served:
        assert fetch(served, f"labels.test:{site.server_port}") == 403
    assert (site.seen, looked_up) == ([], [])
    assert refused_hosts(served.events()) == {"labels.test": 1}


@pytest.mark.parametrize(("network", "host"), [("open", "127.0.0.1"), ("open", "in.test"), ("*.a.test", "in.a.test")])
def test_only_a_named_host_may_lie_on_loopback(tmp_path, site, fetch, network, host):
    with serve(tmp_path, settings_for(network=network)) as served:
        assert fetch(served, f"{host}:{site.server_port}") == 403
    assert not site.seen
    assert "private" in served.events()[0].reason


def test_bodies_pass_and_a_redirect_is_checked_anew(tmp_path, site):
    url, body = f"http://models.test:{site.server_port}", bytes(range(256)) * 8000
    with serve(tmp_path, settings_for(network="models.test")) as served, served.client(proxy=served.url) as client:
        assert client.post(f"{url}/a%2Fb?q=1", content=body).content == body
        assert client.get(f"{url}/moved", follow_redirects=True).status_code == 403
        with pytest.raises(httpx.ProxyError, match="403"):
            client.get("https://labels.test/")
    assert site.seen[0] == ("POST", "/a%2Fb?q=1", f"models.test:{site.server_port}", None)


def test_an_unreachable_host_is_not_called_refused(tmp_path, fetch):
    with serve(tmp_path, settings_for(network="open")) as served:
        assert fetch(served, "unknown.test:80") == 502
    assert [event.allowed for event in served.events()] == [True]


def test_the_hosts_own_proxy_is_used_and_its_login_stays_outside(tmp_path, site, monkeypatch, fetch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://me:hunter2@127.0.0.1:{site.server_port}")
    with serve(tmp_path, settings_for(network="open")) as served:
        assert fetch(served, "unknown.test:81") == 200
        assert fetch(served, "in.test:81") == 403
    _, target, _, login = site.seen[0]
    assert (target, login) in [
        (form, "Basic bWU6aHVudGVyMg==") for form in ("unknown.test:81", "http://unknown.test:81/")
    ]
    assert "hunter2" not in served.events_path.read_text()


@pytest.mark.parametrize("authority", ["*.a.test:80", "a.test:0", "a.test:80@b.test:80", "\x1b[2J:80"])
def test_a_malformed_target_is_refused(tmp_path, looked_up, authority):
    with serve(tmp_path, settings_for(network="*.a.test")) as served:
        assert tunnelled(served, authority) == 400
    assert not looked_up
