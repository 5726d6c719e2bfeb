"""What a broker needs to demand TLS and logins, and how a test logs in."""

import trustme
from cryptography.hazmat.primitives import serialization

from tests.kafka.nodes import SingleNode

PASSWORD = "correct horse"
SECURE = "SECURE"
MODULES = "org.apache.kafka.common.security"


class SecuredNode(SingleNode):
    """Clients use the listener SECURE. The plain one is for the test's own administration."""

    def __init__(self, folder, listener, properties=None, **options):
        authority = trustme.CA()
        self.ca, self.client_cert = folder / "ca.pem", folder / "client.pem"
        authority.cert_pem.write_to_path(self.ca)
        authority.issue_cert("client.example").private_key_and_cert_chain_pem.write_to_path(self.client_cert)
        own = authority.issue_cert("127.0.0.1")
        # Java reads a key only as PKCS #8.
        key = serialization.load_pem_private_key(own.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (folder / "broker.pem").write_bytes(key + own.cert_chain_pems[0].bytes())
        tls = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": folder / "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca,
        }
        own = {f"listener.name.secure.{name}": value for name, value in (tls | listener).items()}
        super().__init__(own | (properties or {}), {SECURE: "SASL_SSL"}, **options)
        self.secure_address = self.addresses[SECURE]


def as_variables(login):
    """`Connection`'s fields as the commands take them."""
    return {f"STREAM_FS_{name.upper()}": str(value) for name, value in login.items()}
