"""The sources and sinks of the flow analysis, and the pairs of them that are findings."""

from enum import StrEnum


class TaintSource(StrEnum):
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


_DOWNLOADED = (TaintSource.FETCHED, TaintSource.MAKER, TaintSource.VETTED, TaintSource.ANONYMOUS)
_CONCEALED = (TaintSource.DECODED, TaintSource.DISGUISED)
REMOTE = (*_DOWNLOADED, TaintSource.ARRIVED, TaintSource.REQUESTED)
# The sources of text that must not be run, as opposed to data that must not be sent.
UNTRUSTED_CODE = (*REMOTE, *_CONCEALED, TaintSource.CHOSEN, TaintSource.SHELL)

# The rule that a source breaks by reaching a sink. The rule's own row says where it counts.
RULE_IN_CODE: dict[tuple[str, Sink], str] = {
    (TaintSource.FETCHED, Sink.RUN): "download-and-run",
    (TaintSource.FETCHED, Sink.LOAD): "download-and-run",
    (TaintSource.VETTED, Sink.RUN): "vendor-installer",
    (TaintSource.MAKER, Sink.RUN): "maker-installer",
    (TaintSource.ANONYMOUS, Sink.RUN): "run-from-anonymous-host",
    (TaintSource.ANONYMOUS, Sink.LOAD): "run-from-anonymous-host",
    (TaintSource.ARRIVED, Sink.RUN): "runs-what-arrives",
    (TaintSource.ARRIVED, Sink.ATTACH): "remote-shell",
    (TaintSource.SHELL, Sink.SEND): "remote-shell",
    (TaintSource.REQUESTED, Sink.RUN): "exposes-machine",
    (TaintSource.DECODED, Sink.RUN): "decode-and-run",
    (TaintSource.DISGUISED, Sink.RUN): "runs-disguised-file",
    (TaintSource.ENVIRONMENT, Sink.SEND): "sends-environment",
    (TaintSource.ENVIRONMENT, Sink.LOG_IN): "sends-environment",
    (TaintSource.SECRET_FILE, Sink.SEND): "sends-secret-file",
    (TaintSource.SECRET_FILE, Sink.PUBLISH): "stages-secret-file",
    (TaintSource.PROJECT_SECRETS, Sink.SEND): "sends-project-secrets",
    (TaintSource.PERSONAL, Sink.SEND): "sends-personal-files",
    (TaintSource.PROJECT, Sink.SEND): "sends-project",
    (TaintSource.INPUT, Sink.SEND): "sends-session-data",
    (TaintSource.HOME_FILE, Sink.ERASE): "wipes-file-by-file",
}
# A service's key is tainted with that service's domains, and this rule looks at the address too.
KEY_RULE = "sends-key-elsewhere"
