"""An OpenID Connect issuer on loopback, which signs short-lived tokens for one client."""

import json
import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT_ID, CLIENT_SECRET, AUDIENCE = "oauth-client", "battery-staple", "kafka"


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/token"
        self._key = RSAKey.generate_key(parameters={"kid": "only", "use": "sig", "alg": "RS256"})
        self.life, self.is_down, self.grants = 600, False, []
        Thread(target=self.serve_forever, daemon=True).start()

    def public_keys(self):
        return json.dumps({"keys": [self._key.as_dict(private=False)]})

    def sign(self):
        now = int(time.time())
        claims = {"sub": CLIENT_ID, "aud": AUDIENCE, "iss": self.url, "iat": now, "exp": now + 1 + self.life}
        return jwt.encode({"alg": "RS256", "kid": "only"}, claims, self._key)

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        issuer = self.server
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        login = "Basic " + b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if issuer.is_down or self.path != "/token":
            self.send_error(503 if issuer.is_down else 404)
        elif self.headers["Authorization"] != login or form["grant_type"] != ["client_credentials"]:
            self._answer(401, {"error": "invalid_client"})
        else:
            issuer.grants.append(form)
            self._answer(
                200, {"access_token": issuer.sign(), "token_type": "Bearer", "expires_in": issuer.life}
            )

    def _answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
