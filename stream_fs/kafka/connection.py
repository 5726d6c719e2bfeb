"""Where the brokers are and how to log in."""

import re
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stream_fs.errors import BrokerError
from stream_fs.kafka.bootstrap import answering

if TYPE_CHECKING:
    from stream_fs.kafka.tokens import TokenProvider

PASSWORD_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
OAUTH, MSK_IAM = "OAUTHBEARER", "AWS_MSK_IAM"
SASL_MECHANISMS = (*PASSWORD_MECHANISMS, OAUTH, MSK_IAM)

# Both libraries would go on asking a deposed leader for five minutes.
_METADATA_MS = 5_000


@dataclass(frozen=True)
class Connection:
    """Any `tls_` file turns TLS on. A user name, or a source of tokens, turns SASL on."""

    brokers: str = "localhost:9092"
    prefix: str = "stream-fs"
    tls: bool = False
    tls_ca: str | Path | None = None
    tls_cert: str | Path | None = None
    tls_key: str | Path | None = None
    tls_key_password: str | None = field(default=None, repr=False)
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    timeout: float = 15.0
    oauth_token_url: str | None = field(default=None, repr=False)
    oauth_client_id: str | None = None
    oauth_client_secret: str | None = field(default=None, repr=False)
    oauth_scope: str | None = None
    oauth_extensions: Mapping[str, str] = field(default_factory=dict, hash=False)
    #: Called at each login, from any thread, for a token that is valid now.
    oauth_token: Callable[[], str] | None = field(default=None, repr=False)
    aws_region: str | None = None

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?", server) for server in self.servers):
            raise BrokerError("brokers must be HOST:PORT, or several of them separated by commas")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.prefix):
            raise BrokerError("the prefix must be 1 to 200 letters, digits, dots, dashes or underscores")
        if self.tls_key and not self.tls_cert:
            raise BrokerError("a TLS key needs its certificate")
        if self.mechanism:
            self._check_login()

    def _check_login(self) -> None:
        mechanism = self.mechanism
        if mechanism not in SASL_MECHANISMS:
            raise BrokerError(f"the SASL mechanism must be one of {', '.join(SASL_MECHANISMS)}")
        if self._has_password and mechanism not in PASSWORD_MECHANISMS:
            raise BrokerError(f"{mechanism} takes no user name or password")
        if self._has_oauth and mechanism != OAUTH:
            raise BrokerError(f"{mechanism} takes no OAuth settings")
        if mechanism in PASSWORD_MECHANISMS and not (self.sasl_username and self.sasl_password):
            raise BrokerError("SASL needs both a user name and a password")
        if mechanism == OAUTH and not (all(self._oauth_client) != bool(self.oauth_token)):
            raise BrokerError("OAuth needs either a token URL with a client's id and secret, or a callback")
        if not all(re.fullmatch(r"[A-Za-z]+=[ -~]+", f"{k}={v}") for k, v in self.oauth_extensions.items()):
            raise BrokerError("an OAuth extension is NAME=VALUE, with a name of letters and a value in ASCII")
        if not self.sasl_mechanism and not self.uses_tls:
            secret = "token" if mechanism == OAUTH else "password"
            raise BrokerError(
                f"SASL {mechanism} without TLS sends the {secret} in the clear: "
                "turn TLS on, or name the mechanism"
            )

    @property
    def _has_password(self) -> bool:
        return bool(self.sasl_username or self.sasl_password)

    @property
    def _oauth_client(self) -> tuple[str | None, ...]:
        return self.oauth_token_url, self.oauth_client_id, self.oauth_client_secret

    @property
    def _has_oauth(self) -> bool:
        return any((*self._oauth_client, self.oauth_scope, self.oauth_extensions, self.oauth_token))

    @property
    def mechanism(self) -> str | None:
        return self.sasl_mechanism or ("PLAIN" if self._has_password else OAUTH if self._has_oauth else None)

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.brokers.split(",")]

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.tls_ca or self.tls_cert or self.mechanism == MSK_IAM)

    def topic(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def client_options(self) -> dict[str, Any]:
        """Keywords for a kafka-python client that is made at once. They hold secrets. This may wait."""
        context = self._tls_context() if self.uses_tls else None
        protocol = "SSL" if context else "PLAINTEXT"
        options: dict[str, Any] = {
            "bootstrap_servers": answering(self.servers, context, self.timeout),
            "client_id": self.prefix,
            "request_timeout_ms": int(self.timeout * 1000),
            "metadata_max_age_ms": _METADATA_MS,
            "ssl_context": context,
            "security_protocol": f"SASL_{protocol}" if self.mechanism else protocol,
        }
        if self.mechanism in PASSWORD_MECHANISMS:
            options["sasl_mechanism"] = self.mechanism
            options["sasl_plain_username"] = self.sasl_username
            options["sasl_plain_password"] = _Secret(self.sasl_password)
        elif self.mechanism:
            self._tokens.token()  # The libraries would report the issuer's refusal as a time-out.
            options["sasl_mechanism"] = OAUTH
            options["sasl_oauth_token_provider"] = self._tokens
        return options

    @cached_property
    def _tokens(self) -> TokenProvider:
        from stream_fs.kafka import tokens

        if self.mechanism == MSK_IAM:
            return tokens.TokenProvider(tokens.msk_iam(self.aws_region, self.servers[0]), {})
        url, client_id, secret = map(str, self._oauth_client)
        issue = self.oauth_token or tokens.oidc(url, client_id, secret, self.oauth_scope, self.timeout)
        return tokens.TokenProvider(issue, self.oauth_extensions)

    def _tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
            if self.tls_cert:
                # An empty password fails at once, where none would prompt on the terminal.
                context.load_cert_chain(self.tls_cert, self.tls_key, self.tls_key_password or "")
        except OSError as error:
            raise BrokerError(f"cannot load the TLS files; check their paths and password: {error}") from None
        return context


class _Secret(str):
    """kafka-python logs its whole configuration at debug level."""

    def __repr__(self) -> str:
        return "'***'"
