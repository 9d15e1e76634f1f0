"""A scripted server on loopback that speaks Kaggle's protocol, and serves the reference's texts."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "KGAT_secret_token"
USERNAME, KEY = "tester", "secret_key_0123"
ACCEPTED = (f"Bearer {TOKEN}", "Basic " + base64.b64encode(f"{USERNAME}:{KEY}".encode()).decode())


class KaggleServer:
    """`api_faults` and `storage_faults` are functions of the handler, each of which answers one request."""

    def __init__(self):
        self.archives, self.unaccepted, self.notebooks, self.files = {}, set(), {}, {}
        self.api_faults, self.storage_faults = [], []
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.kaggle = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def storage_requests(self):
        return [headers for path, headers in self.requests if path.startswith("/storage/")]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        kaggle = self.server.kaggle
        kaggle.requests.append((self.path, self.headers))
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if kaggle.api_faults:
            kaggle.api_faults.pop(0)(self)
        elif self.headers["Authorization"] not in ACCEPTED:
            self.reply_json({"code": 401, "message": "Unauthorized"}, 401)
        elif self.path == "/v1/kernels.KernelsApiService/ListKernels":
            refs, start = list(kaggle.notebooks), int(body.get("pageToken", 0))
            end = start + min(body["pageSize"], 20)
            page = {"kernels": [{"ref": ref} for ref in refs[start:end]]}
            self.reply_json(page | ({"nextPageToken": str(end)} if end < len(refs) else {}))
        elif self.path == "/v1/kernels.KernelsApiService/GetKernel":
            self.reply_json({"blob": kaggle.notebooks[f"{body['userName']}/{body['kernelSlug']}"]})
        elif self.path != "/v1/competitions.CompetitionApiService/DownloadDataFiles":
            self.reply_json({"code": 404, "message": "Not found"}, 404)
        elif body["competitionName"] in kaggle.unaccepted:
            self.reply_json({"code": 403, "message": "You must accept this competition's rules."}, 403)
        else:
            self.reply(302, headers={"Location": f"{kaggle.url}/storage/{body['competitionName']}"})

    def do_GET(self):
        kaggle = self.server.kaggle
        kaggle.requests.append((self.path, self.headers))
        if not self.path.startswith("/storage/"):
            self.reply(200, kaggle.files[self.path]) if self.path in kaggle.files else self.reply(404)
        elif kaggle.storage_faults:
            kaggle.storage_faults.pop(0)(self)
        else:
            self.send_archive()

    def send_archive(self, *, share=1.0, honour_if_range=True):
        content = self.server.kaggle.archives[self.path.removeprefix("/storage/")]
        headers = {"ETag": f'"{hashlib.md5(content).hexdigest()}"', "Accept-Ranges": "bytes"}
        start = int((self.headers["Range"] or "bytes=0-").removeprefix("bytes=").rstrip("-"))
        if honour_if_range and self.headers["If-Range"] != headers["ETag"]:
            start = 0
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        self.reply(206 if start else 200, content[start:], headers, share)

    def reply_json(self, value, status=200):
        self.reply(status, json.dumps(value).encode(), {"Content-Type": "application/json"})

    def reply(self, status, content=b"", headers=None, share=1.0):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content[: int(len(content) * share)])
