"""The tables for reporting to the plant: `[mqtt]`, `[metrics]` and `[modbus_server]`."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator, model_validator

from handtracker.config.fields import (
    BadKeyError,
    Flag,
    Milliseconds,
    Name,
    Port,
    Table,
    Text,
    Whole,
)
from handtracker.wording import Wording


def _check_host(host: str) -> str:
    try:
        host.encode("idna")  # a socket does the same later, where the error would kill its thread
    except UnicodeError:
        raise ValueError(Wording("must be a name, or an address such as 192.168.0.10")) from None
    return host


Host = Annotated[Text, AfterValidator(_check_host)]


class Mqtt(Table):
    host: Host
    """The broker's name or address."""
    port: Port | None = None
    """The broker's port. The default is 1883, or 8883 with TLS."""
    station: Name | None = None
    """The station's name in topics; by default the computer's. Each monitor needs its own."""
    prefix: Text = "handtracker"
    """The start of every topic."""
    username: Text | None = None
    """The name with which to log in to the broker."""
    password: str | None = Field(default=None, repr=False)
    """The password with which to log in."""
    password_env: Name | None = None
    """The environment variable that holds the password, to keep it out of the file."""
    tls: Flag = False
    """Encrypt the connection. The broker's certificate and name are then always checked."""
    ca_file: Text | None = None
    """A PEM file of the authorities to trust. By default, those of the system are trusted."""
    cert_file: Text | None = None
    """A PEM file with a client certificate."""
    key_file: Text | None = None
    """A PEM file with that certificate's key, without a passphrase."""
    keepalive_s: Annotated[Whole, Field(ge=1, le=3600)] = 5
    """The broker takes a silent station for offline after about 1.5 times this."""
    home_assistant: Flag = False
    """Publish the messages by which Home Assistant discovers the station."""
    discovery_prefix: Text = "homeassistant"
    """The start of the topics of those messages."""

    @field_validator("prefix", "discovery_prefix")
    @classmethod
    def _check_topic(cls, topic: str) -> str:
        if set(topic) & set("+#") or topic.startswith("$") or "" in topic.split("/"):
            raise ValueError("must be a topic such as plant/line1, without +, # or a leading $")
        return topic

    @model_validator(mode="after")
    def _check_credentials(self) -> "Mqtt":
        needs = {
            "password": "username",
            "password_env": "username",
            "ca_file": "tls",
            "cert_file": "tls",
            "key_file": "cert_file",
        }
        for key, other in needs.items():
            if getattr(self, key) and not getattr(self, other):
                raise BadKeyError(key, problem=f"has no effect without {other}: set that too")
        if self.password and self.password_env:
            raise BadKeyError("password", problem="cannot go with password_env: remove one")
        return self


class Metrics(Table):
    host: Host = "127.0.0.1"
    """The address to serve on. "0.0.0.0" serves the whole network, with no password."""
    port: Port = 9464
    """The TCP port to serve on."""


class ModbusServer(Table):
    host: Host = Field(default="127.0.0.1", title=Wording("This computer's address"))
    """This computer's address on the PLC's network. Anyone there may read, and nobody write."""
    port: Port = Field(default=5020, title=Wording("Port"))
    """The TCP port to serve on."""
    poll_ms: Annotated[Milliseconds, Field(gt=0)] = Field(
        default=50, title=Wording("The PLC reads every")
    )
    """The time between the PLC's reads, with its scan time. It counts in the safety distance."""
    timer_ms: Annotated[Milliseconds, Field(gt=0)] = Field(default=300, title=Wording("Its timer"))
    """How long the PLC keeps the permit while the frame counter stands still. It counts in the
    safety distance too.
    """
    reports_only: Flag = Field(default=False, title=Wording("No machine stops or slows by it"))
    """Set this if no machine stops or slows by these registers. Neither time counts then."""
