"""A real Kafka that asks for credentials, with a listener for each way of giving them, and that enforces ACLs."""

from contextlib import closing

import trustme
from cryptography.hazmat.primitives import serialization
from kafka import KafkaAdminClient
from kafka.admin import UserScramCredentialUpsertion

from streams.broker.server import HOST, LocalBroker, free_port

USER = "adtide"
PASSWORD = "correct-horse-7a1f"
KEY_PASSWORD = "battery-staple-3c9e"

_PROTOCOLS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL_TLS": "SASL_SSL", "SASL": "SASL_PLAINTEXT"}
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


class SecuredBroker(LocalBroker):
    """`address` is the administrator's way in. On the other `listeners`, USER has only the rights that it is granted.

    The `TLS` listener knows no users, so its clients are administrators too.
    """

    def __init__(self, folder):
        super().__init__(folder / "home")
        self.listeners = {name: f"{HOST}:{free_port()}" for name in _PROTOCOLS}
        self.ca_file, self.cert_file, self.key_file = (folder / name for name in ("ca.pem", "cert.pem", "key.pem"))

        authority = trustme.CA()
        server, client = authority.issue_cert(HOST), authority.issue_cert(USER, common_name=USER)
        authority.cert_pem.write_to_path(self.ca_file)
        self.cert_file.write_bytes(client.cert_chain_pems[0].bytes())
        self.key_file.write_bytes(_key(client, serialization.BestAvailableEncryption(KEY_PASSWORD.encode())))
        keystore = folder / "server.pem"
        keystore.write_bytes(_key(server, serialization.NoEncryption()) + server.cert_chain_pems[0].bytes())

        protocols = _PROTOCOLS | {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
        self.properties["listeners"] += "".join(f",{name}://{address}" for name, address in self.listeners.items())
        self.properties |= {
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in protocols.items()),
            "inter.broker.listener.name": "PLAINTEXT",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file,
            "listener.name.mutual.ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:.*CN=([^,]+).*/$1/,DEFAULT",
            "sasl.enabled.mechanisms": ",".join(_MECHANISMS),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        } | {
            f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config": _login(mechanism)
            for listener in ("sasl", "sasl_tls")
            for mechanism in _MECHANISMS
        }

    def start(self):
        super().start()
        with closing(KafkaAdminClient(bootstrap_servers=self.address)) as admin:
            for mechanism in _MECHANISMS[1:]:
                admin.alter_user_scram_credentials([UserScramCredentialUpsertion(USER, mechanism, PASSWORD)])


def _key(certificate, encryption):
    """Java reads only PKCS #8."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)


def _login(mechanism):
    if mechanism == "PLAIN":
        return f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
    return "org.apache.kafka.common.security.scram.ScramLoginModule required;"
