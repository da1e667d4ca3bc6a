"""An OpenID Connect provider on loopback, which signs in whichever `account` it is set to."""

import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

from tests.support.receivers import Running


class Provider(Running, ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Routes)
        self.issuer, self.account, self.asked = f"http://127.0.0.1:{self.server_port}", {}, {}
        self.key = RSAKey.generate_key(2048, {"kid": "1"})


class _Routes(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/authorize":
            provider.asked = asked = dict(parse_qsl(url.query))
            self.send_response(302)
            self.send_header("Location", f"{asked['redirect_uri']}?{urlencode({'code': '1', 'state': asked['state']})}")
            self.end_headers()
        elif url.path == "/keys":
            self._answer({"keys": [provider.key.as_dict(private=False)]})
        else:
            paths = {
                "issuer": "",
                "authorization_endpoint": "/authorize",
                "token_endpoint": "/token",
                "jwks_uri": "/keys",
            }
            self._answer({name: provider.issuer + path for name, path in paths.items()})

    def do_POST(self):
        provider, now = self.server, int(time.time())
        self.rfile.read(int(self.headers["Content-Length"]))
        claims = {"iss": provider.issuer, "sub": "1", "iat": now, "exp": now + 600}
        claims |= {"aud": provider.asked["client_id"], "nonce": provider.asked["nonce"]} | provider.account
        signed = jwt.encode({"alg": "RS256", "kid": "1"}, claims, provider.key)
        self._answer({"access_token": "unused", "token_type": "Bearer", "id_token": signed})

    def _answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
