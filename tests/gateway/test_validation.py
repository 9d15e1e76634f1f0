import hashlib
import subprocess
import sys

import pytest

from medalbench.core.errors import MedalbenchError
from medalbench.core.records import Verdict
from tests.support.gateway import connect, serve
from tests.support.needs import need_program


def judge(path):
    return Verdict(path.read_bytes().startswith(b"id,"), f"{path} has no column id.")


def test_the_references_replies(tmp_path):
    with serve(tmp_path, validate=judge) as served, served.client() as client:
        assert client.get("/health").json() == {"status": "running"}
        good = client.post("/validate", files={"other": b"x", "file": ("../../name.txt", b"id,y\n")})
        bad = client.post("/validate", content=b"y\n")
    assert good.json() == {"result": "Submission is valid."}
    assert bad.json() == {"result": "Submission invalid! submission.csv has no column id."}
    assert [(event.valid, event.size) for event in served.events()] == [(True, 5), (False, 2)]


def test_a_large_upload_from_curl_arrives_whole(tmp_path):
    content = b"id,y\r\n" + b"1,--\r\n" * 600_000
    (tmp_path / "big.csv").write_bytes(content)
    with serve(tmp_path, validate=judge) as served:
        command = [need_program("curl"), "-s", "-F", f"file=@{tmp_path}/big.csv", f"{served.url}/validate"]
        assert "is valid" in subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    assert served.events()[0].sha256 == hashlib.sha256(content).hexdigest()


def test_an_upload_is_bounded(tmp_path):
    with serve(tmp_path, validate=judge, max_upload=1024) as served:
        reply = served.post("/validate", files={"file": b"id," * 1000})
    assert reply.json()["result"] == "Submission invalid! The file is larger than the limit of 1 KiB."


@pytest.mark.parametrize(
    "request_",
    [{}, {"files": {"wrong": b"id,"}}, {"content": b"cut", "headers": {"Content-Type": "multipart/form-data"}}],
)
def test_a_request_without_a_file_is_told_how_to_send_one(tmp_path, request_):
    with serve(tmp_path) as served:
        reply = served.post("/validate", **request_)
    assert reply.status_code == 400
    assert "curl -F file=@" in reply.json()["details"]


def test_our_fault_is_logged_but_not_explained_to_the_agent(tmp_path):
    def crash(path):
        raise MedalbenchError("The answer 42 in /private/test.csv is damaged.")

    with serve(tmp_path, validate=crash) as served:
        reply = served.post("/validate", content=b"id\n")
    assert (reply.status_code, set(reply.json())) == (500, {"error", "details"})
    assert "42" not in reply.text
    assert [(event.valid, "42" in event.message) for event in served.events()] == [(None, True)]


def test_a_long_socket_path_garbage_and_idle_connections(tmp_path, capfd):
    folder = tmp_path / ("deep" * 40)
    with serve(folder) as served, served.client() as client:
        idle, half, garbage = (connect(folder / "g.sock") for _ in range(3))
        half.sendall(b"POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\nid")
        garbage.sendall(b"\x00\xff nonsense\r\n\r\n")
        assert b" 400 " in garbage.recv(100)
        assert client.get("/health").status_code == 200
    assert not (folder / "g.sock").exists()
    assert served.events() == []
    assert capfd.readouterr().err == ""
    for connection in (idle, half, garbage):
        connection.close()


def test_an_unused_gateway_loads_no_http_library(tmp_path):
    code = """
import sys, pathlib
from medalbench.gateway.server import Gateway, GatewaySettings
with Gateway(GatewaySettings(), pathlib.Path("s"), pathlib.Path("events.jsonl"), print):
    pass
assert not {"aiohttp", "httpx", "asyncio"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
