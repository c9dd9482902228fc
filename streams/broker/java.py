"""Finds Java and Kafka's jars, and builds the command lines that run them."""

import functools
import hashlib
import logging
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Literal

from filelock import FileLock
from platformdirs import user_cache_path

from models.errors import UserError

log = logging.getLogger(__name__)

Jars = Literal["server", "tools"]

_OLDEST_JAVA = 17
_POM = Path(__file__).with_name("pom.xml")
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_JAVA_OPTIONS = (
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",  # the optimising compiler costs a small machine more than it gains
    "-XX:-UsePerfData",
    "-Dlog4j2.disableJmx=true",
    f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}",
)


def kafka_command(main_class: str, *arguments: str, jars: Jars = "server") -> list[str]:
    """The command that runs one of Kafka's classes; its command-line tools need `jars="tools"`."""
    return [_java(), *_JAVA_OPTIONS, "-cp", str(_libraries(jars) / "*"), main_class, *arguments]


@functools.cache
def _java() -> str:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=Path(home, "bin") if home else None)
    banner = subprocess.run([java, "-version"], capture_output=True).stderr if java else b""
    version = re.search(rb'version "(\d+)', banner)
    if not (java and version and int(version[1]) >= _OLDEST_JAVA):
        raise UserError(f"The local Kafka needs Java {_OLDEST_JAVA} or newer. Install it, or set JAVA_HOME.")
    return str(Path(java).absolute())


def _libraries(jars: Jars) -> Path:
    if kafka_home := os.environ.get("KAFKA_HOME"):
        libraries = Path(kafka_home, "libs").absolute()
        if not any(libraries.glob("kafka_2.13-4.*.jar")):
            raise UserError(f"KAFKA_HOME must name an Apache Kafka 4.x, but {libraries} has none.")
        return libraries
    cache = user_cache_path("adtide", ensure_exists=True)
    libraries = cache / f"kafka-{jars}-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:8]}"
    with FileLock(cache / "kafka.lock"):
        if not libraries.exists():
            _fetch(jars, libraries)
    return libraries


def _fetch(jars: Jars, libraries: Path) -> None:
    """Has Maven copy the jars, by the user's own settings; `libraries` appears only when whole."""
    maven = shutil.which("mvn")
    if maven is None:
        raise UserError("The local Kafka is fetched by Maven. Install Maven, or set KAFKA_HOME.")
    log.warning("Fetching Apache Kafka with Maven, once, into %s", libraries)
    with tempfile.TemporaryDirectory(dir=libraries.parent) as scratch:
        shutil.copy(_POM, scratch)
        command = [maven, "--batch-mode", f"-P{jars}", _COPY_JARS, "-DoutputDirectory=jars"]
        report = libraries.with_suffix(".log")
        with report.open("wb") as output:
            fetched = subprocess.run(command, cwd=scratch, stdout=output, stderr=output)
        if fetched.returncode:
            raise UserError(f"Maven could not fetch Kafka. See {report}, or set KAFKA_HOME.")
        Path(scratch, "jars").rename(libraries)
