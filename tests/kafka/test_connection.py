"""What needs no broker of a connection: its settings, its tokens, and its choice of a server."""

import socket
import time
from base64 import urlsafe_b64decode
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from stream_fs.errors import BrokerError, UnreachableError
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.tokens import oidc
from tests.kafka.issuer import CLIENT_ID, CLIENT_SECRET, Issuer

SECRET = "s3cret"
OAUTH = {"oauth_token_url": "https://127.0.0.1/token", "oauth_client_id": "me", "oauth_client_secret": SECRET}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"sasl_username": "me", "sasl_password": SECRET}, "password in the clear"),
        (OAUTH, "token in the clear"),
        ({"sasl_username": "me", "tls": True}, "both a user name and a password"),
        ({"oauth_client_secret": SECRET, "tls": True}, "either a token URL"),
        (OAUTH | {"oauth_token": str, "tls": True}, "either a token URL"),
        (OAUTH | {"sasl_username": "me", "sasl_password": SECRET, "tls": True}, "takes no OAuth settings"),
        (OAUTH | {"oauth_extensions": {"pool": "a\x01auth=b"}, "tls": True}, "NAME=VALUE"),
        ({"sasl_mechanism": "AWS_MSK_IAM", "sasl_password": SECRET}, "takes no user name"),
        ({"brokers": f"kafka://me:{SECRET}@localhost"}, "HOST:PORT"),
        ({"prefix": "my topics"}, "the prefix must be"),
    ],
)
def test_unsound_settings_are_refused(fields, cause):
    with pytest.raises(BrokerError, match=cause) as refusal:
        Connection(**fields)
    assert SECRET not in str(refusal.value)


def test_token_is_renewed_at_four_fifths_of_its_life_and_used_to_its_end_in_an_outage(monkeypatch):
    started = time.time()

    def token_at(seconds):
        monkeypatch.setattr(time, "time", lambda: started + seconds)
        return token()

    with closing(Issuer()) as issuer:
        issuer.life = 100
        token = oidc(issuer.url, CLIENT_ID, CLIENT_SECRET, None, seconds=10)
        assert token_at(0) == token_at(79) != (second := token_at(81))
        issuer.is_down = True
        assert token_at(180) == second
        with pytest.raises(UnreachableError, match="HTTP 503"):
            token_at(182)


def test_msk_login_takes_its_region_from_the_broker_and_says_what_it_lacks(monkeypatch, aws_credentials):
    def signed_for(brokers, **fields):
        options = Connection(brokers, sasl_mechanism="AWS_MSK_IAM", **fields).client_options()
        assert (options["security_protocol"], options["sasl_mechanism"]) == ("SASL_SSL", "OAUTHBEARER")
        return urlsplit(
            urlsafe_b64decode(options["sasl_oauth_token_provider"].token() + "==").decode()
        ).hostname

    # With one server named, nothing connects.
    assert (
        signed_for("boot-a.c1.kafka-serverless.eu-west-1.amazonaws.com:9098")
        == "kafka.eu-west-1.amazonaws.com"
    )
    assert signed_for("localhost:9098", aws_region="us-east-2") == "kafka.us-east-2.amazonaws.com"
    with pytest.raises(BrokerError, match="--aws-region"):
        signed_for("localhost:9098")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(BrokerError, match="no AWS credentials"):
        signed_for("localhost:9098", aws_region="us-east-2")


def test_a_silent_bootstrap_server_is_passed_over(broker):
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        connection = Connection(f"127.0.0.1:{frozen.getsockname()[1]},{broker.address}")
        assert connection.client_options()["bootstrap_servers"] == [broker.address]
