"""Stand-ins on loopback for the Hub and for PhysioNet."""

import base64
import contextlib
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, content=b"", status=200, headers=None, sent=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[:sent])


@contextlib.contextmanager
def serve(handler, **state):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(state, url=f"http://127.0.0.1:{server.server_port}", requests=[])
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


class PhysioNet(Handler):
    """Serves `files` by path, with ranges. A path in `cut_short` breaks off once, halfway."""

    def do_GET(self):
        server, name = self.server, self.path[1:]
        start = int(re.sub(r"\D", "", self.headers["Range"] or "0"))
        server.requests.append((name, start))
        if name not in server.files:
            return self.reply(status=404)
        content, broken = server.files[name], name in server.cut_short
        server.cut_short.discard(name)
        status = 416 if start >= len(content) else 206 if start else 200
        return self.reply(content[start:], status, sent=len(content) // 2 if broken else None)


class Hub(Handler):
    """Keeps `repos`: for each id, its files by name. Weights go through LFS, into `blobs`."""

    def do_GET(self):
        server, path = self.server, unquote(urlsplit(self.path).path)
        found = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(\w+)/[^/]+/?(.*))?", path)
        repo, verb, name = found.groups() if found else (None, None, None)
        if repo not in server.repos:
            return self.reply({}, 404, {"X-Error-Code": "RepoNotFound"})
        files = server.repos[repo]
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        if verb == "resolve" and name in files:
            etag = f'"{hashlib.sha1(files[name]).hexdigest()}"'
            return self.reply(files[name], 200, {"ETag": etag, "X-Repo-Commit": commit})
        if name:
            return self.reply({}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        if verb == "tree":
            entry = {"type": "file", "oid": commit}
            return self.reply([entry | {"path": n, "size": len(c)} for n, c in files.items()])
        return self.reply(
            {"id": repo, "sha": commit, "siblings": [{"rfilename": n} for n in files]}
        )

    do_HEAD = do_GET

    def do_PUT(self):
        self.server.blobs[self.path[1:]] = self.rfile.read(int(self.headers["Content-Length"]))
        self.reply()

    def do_POST(self):
        server, path = self.server, urlsplit(self.path).path
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append((path, body))
        if path == "/api/repos/create":
            repo = "{organization}/{name}".format_map(json.loads(body))
            server.repos.setdefault(repo, {})
            kind = "spaces/" * (json.loads(body).get("type") == "space")
            return self.reply({"url": f"{server.url}/{kind}{repo}"})
        if "/preupload/" in path:
            files = json.loads(body)["files"]
            for each in files:
                mode = "lfs" if each["path"].endswith(".safetensors") else "regular"
                each.update(uploadMode=mode, shouldIgnore=False)
            return self.reply({"files": files})
        if path.endswith("/objects/batch"):
            objects = json.loads(body)["objects"]
            for each in objects:
                each["actions"] = {"upload": {"href": f"{server.url}/{each['oid']}"}}
            return self.reply({"objects": objects})
        if "/commit/" in path:
            repo = path.split("/", 3)[3].split("/commit/")[0]
            for line in map(json.loads, body.splitlines()[1:]):
                file = line["value"]
                content = server.blobs.get(file.get("oid")) or base64.b64decode(file["content"])
                server.repos[repo][file["path"]] = content
            commit = "0" * 40
            return self.reply(
                {"commitUrl": f"{server.url}/{repo}/commit/{commit}", "commitOid": commit}
            )
        return self.reply({})
