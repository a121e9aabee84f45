"""A single Apache Kafka broker that is its own controller, with plain, TLS and SASL listeners."""

import os
import secrets
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.lab.binaries import cached, fetch_packages
from tests.lab.process import LOOPBACK, Process, free_port

VERSION = "4.1.0"
USER = "reckon"
GUEST = "guest"  # The only one whom ACLs bind. It has the same password, by PLAIN.
# A quick start and a small heap matter more here than peak speed.
JAVA_FLAGS = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
_PROJECT = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>lab</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>"""


class Broker:
    def __init__(self, folder: Path) -> None:
        self.address, self.tls_address, self.sasl_address, self.bare_sasl_address = (
            f"{LOOPBACK}:{free_port()}" for _ in range(4)
        )
        self._controller = f"{LOOPBACK}:{free_port()}"
        self.password = secrets.token_hex(12)
        # One self-signed pair serves as the authority, the broker's identity and a client's.
        self.certificate, self.key = folder / "kafka.crt", folder / "kafka.key"
        self._folder = folder
        self._properties = folder / "kafka.properties"

    def __enter__(self) -> "Broker":
        certificate, key = _identity()
        self.certificate.write_bytes(certificate)
        self.key.write_bytes(key)
        (self._folder / "kafka.pem").write_bytes(key + certificate)
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in self._settings().items()))
        format = "format", f"--cluster-id={secrets.token_hex(11)}", "-c", self._properties
        account = f"[name={USER},password={self.password}]"
        scram = (f"--add-scram=SCRAM-SHA-{bits}={account}" for bits in (256, 512))
        tool = Process(
            self._folder / "format.log", *_java("kafka.tools.StorageTool"), *format, *scram
        )
        assert tool.wait(120) == 0, tool.tail()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        log = self._folder / "kafka.log"
        log.unlink(missing_ok=True)
        self.process = Process(log, *_java("kafka.Kafka"), self._properties)
        self.process.wait_until(lambda: "Kafka Server started" in log.read_text())

    def kill(self) -> None:
        self.process.kill()

    def new_log(self) -> str:
        """A location for `--log` that nobody has used."""
        return f"kafka://{self.address}/log-{secrets.token_hex(4)}"

    def _settings(self) -> dict[str, object]:
        public = (
            f"PLAINTEXT://{self.address},SSL://{self.tls_address},SASL_SSL://{self.sasl_address},"
            f"SASL_PLAINTEXT://{self.bare_sasl_address}"
        )
        modules = "org.apache.kafka.common.security"
        accounts = " ".join(f'user_{name}="{self.password}"' for name in (USER, GUEST))
        scram = f"{modules}.scram.ScramLoginModule required;"
        logins = {
            "plain": f"{modules}.plain.PlainLoginModule required {accounts};",
            "scram-sha-256": scram,
            "scram-sha-512": scram,
        }
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self._controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{public},CONTROLLER://{self._controller}",
            "advertised.listeners": public,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,"
                "CONTROLLER:PLAINTEXT"
            ),
            "log.dirs": self._folder / "kafka",
            "log.cleaner.dedupe.buffer.size": 2**21,
            "log.index.size.max.bytes": 2**16,
            "num.network.threads": 1,
            "num.io.threads": 2,
            # A killed broker may not register again until its old session has run out.
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 250,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._folder / "kafka.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate,
            "listener.name.ssl.ssl.client.auth": "required",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:CN=kafka;User:{USER}",
            "sasl.enabled.mechanisms": ",".join(logins).upper(),
            **{
                f"listener.name.{listener}.{mechanism}.sasl.jaas.config": login
                for listener in ("sasl_ssl", "sasl_plaintext")
                for mechanism, login in logins.items()
            },
        }


def _java(main: str) -> tuple[object, ...]:
    return _own_java() or _toolchain() / "java", *JAVA_FLAGS, "-cp", _jars() / "*", main


def _own_java() -> str | None:
    """The machine's, if it is new enough."""
    if java := shutil.which("java"):
        said = subprocess.run([java, "--version"], capture_output=True, text=True).stdout.split()
        if len(said) > 1 and int(said[1].partition(".")[0].partition("-")[0]) >= 17:
            return java
    return None


def _toolchain() -> Path:
    return fetch_packages("java", ("openjdk >=17,<22", "maven"))


def _jars() -> Path:
    def fill(folder: Path) -> None:
        maven, environment = shutil.which("mvn"), dict(os.environ)
        if not (maven and _own_java()):
            maven = _toolchain() / "mvn"
            environment["JAVA_HOME"] = str((_toolchain() / "java").resolve().parents[1])
        folder.mkdir()
        (folder / "pom.xml").write_text(_PROJECT)
        command = [maven, "--batch-mode", "--quiet", _COPY, "-DoutputDirectory=jars"]
        subprocess.run(command, cwd=folder, env=environment, check=True)

    return cached(f"kafka-{VERSION}", fill) / "jars"


def _identity() -> tuple[bytes, bytes]:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "kafka")])
    life = now - timedelta(days=1), now + timedelta(days=30)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *life)
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return certificate.public_bytes(pem), key.private_bytes(pem, form, serialization.NoEncryption())
