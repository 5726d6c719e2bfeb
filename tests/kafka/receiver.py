"""A webhook's server on loopback."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

SECRET = "T0-s3cret"


class Receiver(HTTPServer):
    """Answers with each of `answers` in turn, and then with 200. None hangs up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/{SECRET}"
        self.answers, self.accepted = [], []
        Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.answers.pop(0) if self.server.answers else 200
        if status == 200:
            self.server.accepted.append((self.headers["Stream-FS-Type"], body))
        if status:
            self.send_response(status)
            self.send_header("Retry-After", "7" if status == 429 else "")
            self.send_header("Location", self.server.url)
            self.end_headers()
            self.wfile.write(self.path.encode())

    def log_message(self, *_):
        pass
