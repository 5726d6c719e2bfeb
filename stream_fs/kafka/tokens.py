"""Tokens for OAUTHBEARER logins: from an OpenID Connect issuer, from AWS, or from the user's callback."""

import os
import re
import time
from collections.abc import Callable, Mapping
from importlib import import_module
from threading import Lock
from types import ModuleType

from kafka.net.sasl.oauth import AbstractTokenProvider

from stream_fs.errors import BrokerError, UnreachableError

# As in Kafka's Java client. kafka-python logs in again from 85% of a session on, and then needs a new token.
_RENEWAL_SHARE = 0.8
# For a token whose life is not known. A signature by AWS ends with the temporary key that made it.
_SHORT_LIFE_SECONDS = 60
_MSK_HOST = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")


class TokenProvider(AbstractTokenProvider):
    def __init__(self, issue: Callable[[], str], extensions: Mapping[str, str]) -> None:
        self._issue, self._extensions = issue, dict(extensions)

    def token(self) -> str:
        token = self._issue()
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise BrokerError("an OAuth token must be text in ASCII, with no spaces")
        return token

    def extensions(self) -> dict[str, str]:
        return self._extensions


class _Renewing:
    """Shares one token among all connections. `issue` gives a new one, and the seconds that it lasts."""

    def __init__(self, issue: Callable[[], tuple[str, float]]) -> None:
        self._issue, self._lock = issue, Lock()
        self._token, self._renewal, self._expiry = "", 0.0, 0.0

    def __call__(self) -> str:
        with self._lock:
            if (now := time.time()) >= self._renewal:
                try:
                    self._token, life = self._issue()
                    self._renewal, self._expiry = now + _RENEWAL_SHARE * life, now + life
                except UnreachableError:
                    if time.time() >= self._expiry:
                        raise
            return self._token


def oidc(url: str, client_id: str, secret: str, scope: str | None, seconds: float) -> Callable[[], str]:
    """By the client-credentials grant."""
    authlib, requests = _library("authlib.integrations.requests_client", "oauth"), import_module("requests")

    def issue() -> tuple[str, float]:
        try:
            with authlib.OAuth2Session(client_id, secret, scope=scope, default_timeout=seconds) as session:
                grant = session.fetch_token(url, grant_type="client_credentials")
            return grant["access_token"], float(grant.get("expires_in") or _SHORT_LIFE_SECONDS)
        except authlib.OAuthError as error:
            kind = (
                UnreachableError
                if error.error in ("temporarily_unavailable", "server_error")
                else BrokerError
            )
            raise kind(f"the OAuth token URL refused this client: {error.error}") from None
        except requests.HTTPError as error:
            status = error.response.status_code
            kind = UnreachableError if status >= 500 or status in (408, 429) else BrokerError
            raise kind(f"the OAuth token URL answered with HTTP {status}") from None
        except requests.exceptions.SSLError:
            raise BrokerError("the OAuth token URL failed its TLS check; see REQUESTS_CA_BUNDLE") from None
        except ValueError, KeyError:
            raise BrokerError("the OAuth token URL is no http(s) address that issues tokens") from None
        except OSError as error:
            raise UnreachableError(f"the OAuth token URL does not answer ({type(error).__name__})") from None

    return _Renewing(issue)


def msk_iam(region: str | None, server: str) -> Callable[[], str]:
    """Signed with the credentials that AWS's own tools would find."""
    signer = _library("aws_msk_iam_sasl_signer.MSKAuthTokenProvider", "msk")
    failures = import_module("botocore.exceptions")
    in_host = _MSK_HOST.search(server)
    region = region or (in_host[1] if in_host else os.environ.get("AWS_REGION"))
    if not region:
        raise BrokerError("AWS_MSK_IAM needs the cluster's region: give --aws-region")

    def issue() -> tuple[str, float]:
        try:
            return signer.generate_auth_token(region)[0], _SHORT_LIFE_SECONDS
        except AttributeError, ValueError:  # The signer does not check that it has found any.
            raise BrokerError("AWS_MSK_IAM found no AWS credentials") from None
        except (failures.BotoCoreError, failures.ClientError) as error:
            raise UnreachableError(f"cannot get AWS credentials: {error}") from None

    return _Renewing(issue)


def _library(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise BrokerError(
            f"this login needs {error.name}: install stream-fs with its `{extra}` extra"
        ) from None
