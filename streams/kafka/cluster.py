"""Which Kafka to talk to, under which names, and how to prove who we are. Every client is made from a `Cluster`."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from models.errors import UserError
from streams.options import Topic, TopicOptions

if TYPE_CHECKING:
    from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer


@dataclass(frozen=True)
class Security:
    tls: bool = False
    """Speak TLS to the brokers. Naming a certificate below implies it."""
    ca_file: Path | None = None
    """The PEM certificates to trust, in place of the system's."""
    cert_file: Path | None = None
    """Our PEM certificate, for mutual TLS."""
    key_file: Path | None = None
    """Its private key, if that is in a file of its own."""
    key_password: str | None = field(default=None, repr=False)
    """The password of that key."""
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    """The SASL mechanism."""
    username: str | None = None
    """The SASL user."""
    password: str | None = field(default=None, repr=False)
    """The SASL password."""

    def client_options(self) -> dict[str, Any]:
        """Keyword arguments that kafka-python and aiokafka both take."""
        context = self._ssl_context()
        transport = "SSL" if context else "PLAINTEXT"
        options = {"security_protocol": transport, "ssl_context": context}
        if self.mechanism is None:
            return options
        return options | {
            "security_protocol": f"SASL_{transport}",
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
        }

    def _ssl_context(self) -> ssl.SSLContext | None:
        if not (self.tls or self.ca_file or self.cert_file):
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file, self.key_password or "")
        except OSError as error:
            raise UserError(f"Cannot load the TLS certificates named under [kafka]: {error}") from None
        return context


@dataclass(frozen=True)
class Cluster:
    broker: str
    prefix: str = "adtide."
    security: Security = field(default_factory=Security)
    topics: Mapping[Topic, TopicOptions] = field(default_factory=dict)

    @property
    def group(self) -> str:
        """Our consumer group."""
        return f"{self.prefix}ingest"

    def options(self, topic: Topic) -> TopicOptions:
        return self.topics.get(topic, TopicOptions())

    def name(self, topic: Topic) -> str:
        """The topic's name on the cluster."""
        return self.options(topic).name or f"{self.prefix}{topic}"

    def admin(self, **options: Any) -> "KafkaAdminClient":
        from kafka import KafkaAdminClient

        return self._connect(KafkaAdminClient, options)

    def consumer(self, **options: Any) -> "KafkaConsumer":
        from kafka import KafkaConsumer

        defaults = {"enable_auto_commit": False, "isolation_level": "read_committed", "allow_auto_create_topics": False}
        return self._connect(KafkaConsumer, defaults | options)

    def producer(self, **options: Any) -> "KafkaProducer":
        from kafka import KafkaProducer

        return self._connect(KafkaProducer, {"acks": "all", "compression_type": "lz4", **options})

    def _connect(self, client: Any, options: dict[str, Any]) -> Any:
        from kafka.errors import KafkaError

        shared = {"bootstrap_servers": self.broker.split(","), "client_id": "adtide", "bootstrap_timeout_ms": 5_000}
        try:
            return client(**shared | self.security.client_options() | options)
        except KafkaError as error:
            raise BrokerAwayError(f"Cannot reach Kafka at {self.broker}: {error}") from error


class BrokerAwayError(UserError):
    """Kafka did not answer, or did not let us in."""
