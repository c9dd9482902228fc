"""Every setting, from the command line, then `ADTIDE_*` variables, then `adtide.toml`."""

import os
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import AliasChoices, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from adtide import memory
from adtide.output import note
from models.ads.options import AdsOptions
from models.errors import UserError
from models.keywords.options import KeywordOptions
from streams.kafka.cluster import Cluster, Security
from streams.options import StreamOptions, Topic, TopicOptions

if TYPE_CHECKING:
    from storage.database import Database
    from streams.duties import Duties

_ADDRESS = re.compile(r"(\[[^\]]+\]|[^\s:/]+)(:[0-9]{1,5})?")
_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ADTIDE_", env_prefix_target="all", env_nested_delimiter="__", env_ignore_empty=True
    )

    home: Path = Path(".adtide")
    """The folder for the SQLite database and the local broker."""
    db: SecretStr | None = None
    """The database, as `sqlite:///FILE` or `postgresql://...`. By default SQLite in the home."""
    broker: str | None = None
    """Kafka's `HOST:PORT`, or several with commas. By default the broker that runs in the home."""
    prefix: str = Field("adtide.", pattern=r"^[A-Za-z0-9._-]*$", max_length=200)
    """What the names of our topics, consumer group and transactional ids start with."""
    as_json: bool = Field(False, validation_alias=AliasChoices("as_json", "json"))
    """Print JSON instead of tables."""
    http: str | None = None
    """Where `run` serves HTTP, as `HOST:PORT`."""
    token: SecretStr | None = None
    """The bearer token that HTTP requests need. It is required on any address but loopback."""
    partial_catalogue: bool = False
    """Let clicked ads rank although the catalogue lists other active ads and not them."""
    memory_mb: int = Field(memory.DEFAULT_MB, ge=memory.LEAST_MB)
    """A worker's memory. Unless set, `stream.window_ids`, `ads.cache_mb` and `keywords.max_queries` scale with it."""
    kafka: Security = Security()
    topics: dict[Topic, TopicOptions] = {}
    stream: StreamOptions = StreamOptions()
    ads: AdsOptions = AdsOptions()
    keywords: KeywordOptions = KeywordOptions()

    @classmethod
    def load(cls, **given: Any) -> "Settings":
        """The settings, with `given` from the command line; None there means not given."""
        try:
            settings = cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            unknown = f"there is no such setting; see {_config_file()} and the ADTIDE_ variables"
            problems = (
                f"{'.'.join(map(str, item['loc']))}: {unknown if item['type'] in _UNKNOWN else item['msg']}"
                for item in error.errors()
            )
            raise UserError(f"Bad settings. {'; '.join(problems)}") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise UserError(f"{_config_file()} is not valid TOML: {error}") from None
        except SettingsError as error:
            raise UserError(f"Bad settings: {error}") from None
        # No error, since others set such names too: Kubernetes does for a service called adtide.
        if strangers := sorted(filter(_is_unknown, os.environ)):
            note(f"adtide has no setting for {', '.join(strangers)}, and goes on without.")
        if settings.partial_catalogue:
            settings.ads = replace(settings.ads, partial_catalogue=True)
        return settings

    @model_validator(mode="before")
    @classmethod
    def _share_memory(cls, given: dict[str, Any]) -> dict[str, Any]:
        return memory.with_caches(given)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls, _config_file())

    def private_home(self) -> Path:
        """The home, made if need be, for its owner alone. One that holds other files stays open, and ours are not."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.home.stat().st_uid == os.getuid() and not any(self.home.iterdir()):
            self.home.chmod(0o700)
        return self.home

    def database_url(self, *, create: bool = False) -> str:
        if self.db is not None:
            return self.db.get_secret_value()
        home = self.private_home() if create else self.home
        return f"sqlite:///{home.resolve() / 'adtide.db'}"

    def database(self, *, create: bool = False) -> "Database":
        """Opens the database, and migrates it. Without `create`, one that adtide has never written is an error."""
        from storage.database import Database

        return Database.open(self.database_url(create=create), create=create)

    def duties(self) -> "Duties":
        from streams.duties import Duties

        return Duties(self.stream, self.ads, self.keywords)

    def cluster(self) -> Cluster:
        from streams.broker import running_broker

        broker = self.broker or running_broker(self.home)
        if broker is None:
            raise UserError("No broker is named. Pass --broker HOST:PORT, or start a local one with `adtide broker`.")
        broker = broker.replace(" ", "")
        if not all(_ADDRESS.fullmatch(address) for address in broker.split(",")):
            raise UserError(f"Give the broker as HOST:PORT, or several with commas, and not as {broker!r}.")
        return Cluster(broker, self.prefix, self.kafka, self.topics)


def _is_unknown(variable: str) -> bool:
    prefix, _, name = variable.lower().partition("_")
    known = (*Settings.model_fields, "json", "config")
    return prefix == "adtide" and name.partition("__")[0] not in known


def _config_file() -> Path:
    named = os.environ.get("ADTIDE_CONFIG")
    if named and not Path(named).is_file():
        raise UserError(f"ADTIDE_CONFIG names {named}, which is not a file.")
    return Path(named or "adtide.toml")
