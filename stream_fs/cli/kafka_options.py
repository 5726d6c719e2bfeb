"""The options that every Kafka command takes."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from stream_fs.kafka.connection import SASL_MECHANISMS, Connection


def _pairs(_: object, __: object, text: str | None) -> dict[str, str]:
    return dict(pair.strip().partition("=")[::2] for pair in text.split(",")) if text else {}


_FILE = click.Path(exists=True, dir_okay=False)
_OPTIONS: dict[str, dict[str, Any]] = {
    "brokers": {"default": Connection.brokers, "metavar": "HOST:PORT,...", "help": "Kafka's brokers."},
    "prefix": {"default": Connection.prefix, "help": "What the topics' names begin with."},
    "tls": {"is_flag": True, "help": "Use TLS. Any of the TLS files implies it."},
    "tls-ca": {"type": _FILE, "help": "Trust these authorities (PEM), not the system's."},
    "tls-cert": {"type": _FILE, "help": "The client's certificate (PEM)."},
    "tls-key": {"type": _FILE, "help": "The client's key (PEM), if the certificate's file lacks it."},
    "tls-key-password": {"help": "The key's password. Prefer STREAM_FS_TLS_KEY_PASSWORD."},
    "sasl-mechanism": {
        "type": click.Choice(SASL_MECHANISMS, case_sensitive=False),
        "help": "By default PLAIN, or OAUTHBEARER with a token URL, which then need TLS.",
    },
    "sasl-username": {"help": "Log in with SASL as this user."},
    "sasl-password": {"help": "The user's password. Prefer STREAM_FS_SASL_PASSWORD."},
    "oauth-token-url": {"metavar": "URL", "help": "Log in with tokens from this OpenID Connect issuer."},
    "oauth-client-id": {"help": "The client that asks for them."},
    "oauth-client-secret": {"help": "Its secret. Prefer STREAM_FS_OAUTH_CLIENT_SECRET."},
    "oauth-scope": {"help": "The scopes to ask for, separated by spaces."},
    "oauth-extensions": {
        "metavar": "NAME=VALUE,...",
        "callback": _pairs,
        "help": "SASL extensions, such as Confluent Cloud's logicalCluster.",
    },
    "aws-region": {"help": "For AWS_MSK_IAM. By default, from the broker's name or AWS_REGION."},
    "timeout": {
        "type": click.FloatRange(min=1),
        "default": Connection.timeout,
        "metavar": "SECONDS",
        "help": "How long to wait for a broker to answer.",
    },
}


def kafka_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and passes them to the command as one `connection`."""

    @wraps(command)
    def connected(*args: Any, **options: Any) -> Any:
        names = [name.replace("-", "_") for name in _OPTIONS]
        connection = Connection(**{name: options.pop(name) for name in names})
        return command(*args, connection=connection, **options)

    for name, details in reversed(_OPTIONS.items()):
        click.option(f"--{name}", show_default=True, **details)(connected)
    return connected
