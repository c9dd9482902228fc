"""Which Kafka to talk to, under which names, and how to prove who we are. Every client is made from a `Cluster`."""

import logging
import ssl
import time
from collections import deque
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
    tls: bool | None = None
    """Speak TLS to the brokers. By default it is on once a certificate or a SASL mechanism is named."""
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

    def __post_init__(self) -> None:
        # Half a setting must not pass for a whole one, and quietly connect with less protection.
        if len({self.mechanism is None, self.username is None, self.password is None}) > 1:
            raise ValueError("SASL needs all of mechanism, username and password")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("a certificate is named, but tls is false")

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
        if self.tls is False or not (self.tls or self.ca_file or self.cert_file or self.mechanism):
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file, self.key_password or "")
        except OSError as error:
            hint = "Check ca_file, cert_file, key_file and key_password under [kafka]."
            raise UserError(f"Cannot load the TLS files: {error}. {hint}") from None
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

        return self._connect(
            KafkaProducer, {"acks": "all", "compression_type": "lz4", "allow_auto_create_topics": False, **options}
        )

    def _connect(self, client: Any, options: dict[str, Any]) -> Any:
        from kafka.errors import KafkaError

        shared = {
            "bootstrap_servers": self.broker.split(","),
            "client_id": "adtide",
            "bootstrap_timeout_ms": 5_000,
            "reconnect_backoff_max_ms": 1_000,
        }
        began = time.time()
        try:
            return client(**shared | self.security.client_options() | options)
        except KafkaError as error:
            cause = _FAILURES.since(began) or error
            hint = "Check the address, and the TLS and SASL settings under [kafka]."
            raise BrokerAwayError(f"Cannot reach Kafka at {self.broker} ({cause}). {hint}") from error


class BrokerAwayError(UserError):
    """Kafka did not answer, or did not let us in."""


class _Failures(logging.Handler):
    """kafka-python raises a bare time-out, and tells only its log that a password or a certificate was the cause."""

    def __init__(self) -> None:
        super().__init__()
        self._records: deque[logging.LogRecord] = deque(maxlen=100)
        source = logging.getLogger("kafka.net.manager")
        source.setLevel(logging.WARNING)
        source.propagate = False
        source.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self._records.append(record)

    def since(self, moment: float) -> Exception | None:
        arguments = (
            argument for record in self._records.copy() if record.created >= moment for argument in record.args or ()
        )
        return next((argument for argument in arguments if isinstance(argument, Exception)), None)


_FAILURES = _Failures()
