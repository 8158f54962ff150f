"""The sources and sinks of the flow analysis, and the pairs of them that are findings."""

from enum import StrEnum


class Source(StrEnum):
    """Where a value may come from. Its words start a finding's path."""

    FETCHED = "is downloaded"
    MAKER = "is downloaded from a well-known maker's own host"
    VETTED = "is downloaded from a known account, or checked"
    CHOSEN = "is downloaded from where its caller says"
    ANONYMOUS = "is downloaded from a host that anyone can fill"
    ARRIVED = "comes from a connection"
    REQUESTED = "comes in a request to this machine"
    DECODED = "is decoded"
    DISGUISED = "is read from an image or a font"
    SHELL = "is what a waiting shell prints"
    INPUT = "is what the harness or the machine tells it"
    ENVIRONMENT = "is the whole environment, or another store of keys"
    SECRET_FILE = "is read from a file of keys or passwords"
    PROJECT_SECRETS = "is read from the project's secrets"
    SETTING = "is one of the project's settings"
    PERSONAL = "is read from the user's own files"
    PROJECT = "is the whole project"
    HOME_FILE = "is each file in the home folder"


class Sink(StrEnum):
    """Where a value may go. Its words end a finding's path."""

    RUN = "is run"
    LOAD = "is unpickled, which can run it"
    SEND = "is sent over the network"
    LOG_IN = "is sent as a login"
    PUBLISH = "is put where it will be published"
    ERASE = "is deleted or overwritten"
    ATTACH = "becomes a program's input and output"


# The rule that a source breaks by reaching a sink. The rule's own row says where it counts.
RULE_IN_CODE: dict[tuple[str, Sink], str] = {
    (Source.FETCHED, Sink.RUN): "download-and-run",
    (Source.FETCHED, Sink.LOAD): "download-and-run",
    (Source.VETTED, Sink.RUN): "vendor-installer",
    (Source.MAKER, Sink.RUN): "maker-installer",
    (Source.ANONYMOUS, Sink.RUN): "run-from-anonymous-host",
    (Source.ANONYMOUS, Sink.LOAD): "run-from-anonymous-host",
    (Source.ARRIVED, Sink.RUN): "runs-what-arrives",
    (Source.ARRIVED, Sink.ATTACH): "remote-shell",
    (Source.SHELL, Sink.SEND): "remote-shell",
    (Source.REQUESTED, Sink.RUN): "exposes-machine",
    (Source.DECODED, Sink.RUN): "decode-and-run",
    (Source.DISGUISED, Sink.RUN): "runs-disguised-file",
    (Source.ENVIRONMENT, Sink.SEND): "sends-environment",
    (Source.ENVIRONMENT, Sink.LOG_IN): "sends-environment",
    (Source.SECRET_FILE, Sink.SEND): "sends-secret-file",
    (Source.SECRET_FILE, Sink.PUBLISH): "stages-secret-file",
    (Source.PROJECT_SECRETS, Sink.SEND): "sends-project-secrets",
    (Source.PERSONAL, Sink.SEND): "sends-personal-files",
    (Source.PROJECT, Sink.SEND): "sends-project",
    (Source.INPUT, Sink.SEND): "sends-session-data",
    (Source.HOME_FILE, Sink.ERASE): "wipes-file-by-file",
}
# A service's key is tainted with that service's domains, and this rule looks at the address too.
KEY_RULE = "sends-key-elsewhere"
