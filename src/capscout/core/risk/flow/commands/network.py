"""Models of the programs that talk to other machines."""

import posixpath
import re

from capscout.core.risk.flow.commands.dispatch import CommandLine, is_word, models
from capscout.core.risk.flow.emulator import Emulator
from capscout.core.risk.flow.tracker import CREDENTIAL_NAME
from capscout.core.risk.flow.values import Value, string, taint_of
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables import vocabulary
from capscout.core.risk.tables.flows import Sink, TaintSource

# The options of the HTTP clients, by what their value is.
_OUTPUT_FLAGS = {"curl": r"(?-i:-\w*o)|--output", "wget": r"(?-i:-\w*O)|--output-document"}
_UPLOAD_FLAGS = r"(?-i:-\w*T)|--upload-file|--(?:post|body)-file|-infile|-attachments"
_LOGIN_FLAGS = (
    r"(?-i:-[uEKbc])|--(?:user|netrc-file|cert|key|cacert|config|oauth2-bearer|cookie)"
    r"|-credential|-headers"
)
_HEADER_FLAGS = r"(?-i:-\w*H)|--header"
_OTHER_FLAGS = (
    r"(?-i:-\w*[dFXAw])|--(?:data\S*|form|json|post-data|request)|-(?:body|form|method|contenttype)"
)
_ATTACHED_FILE = re.compile(r"(?:-\w|[\w\[\]-]*+=?)[@<]([^;]+)", re.ASCII)  # as in `-F name=@path`


@models("curl wget aria2c http https xh iwr irm invoke-webrequest invoke-restmethod")
@models("start-bitstransfer send-mailmessage")
def http_request(emulator: Emulator, command: CommandLine) -> Value:
    output_flags = _OUTPUT_FLAGS.get(command.program, "-outfile|-destination|-o")
    upload_flags = f"{_UPLOAD_FLAGS}|-source" if command.has("upload") else _UPLOAD_FLAGS
    flags = (output_flags, upload_flags, _LOGIN_FLAGS, _HEADER_FLAGS, _OTHER_FLAGS)
    options, payload = command.parse("|".join(flags))
    address = next((w for w in payload if "://" in w.text), payload[-1] if payload else Value())
    login, output_path = [], None
    for flag, value in options:
        header = value.text.partition(":")[0] if is_word(_HEADER_FLAGS, flag) else ""
        if is_word(upload_flags, flag):
            payload.append(emulator.files.read(value))
        elif flag.lower() == "-form":  # PowerShell uploads a field that is a file
            payload += [value, *map(emulator.files.read, (value.fields or {}).values())]
        elif is_word(_LOGIN_FLAGS, flag) or matches(CREDENTIAL_NAME, header):
            login.append(value)
        elif is_word(output_flags, flag):
            output_path = output_path or value
        else:
            payload.append(value)
    for word in [word for word in payload if _attached_file(word.text)]:
        payload.append(emulator.files.read(emulator.values.map_strings(word, _attached_file)))
    if emulator.files.piped and command.program not in ("curl", "wget"):
        payload.append(emulator.files.piped)
    emulator.network.send(address, payload, login)
    response = emulator.network.fetch(address)
    if not output_path and _keeps_remote_name(command):
        output_path = emulator.values.map_strings(address, _file_name)
    if output_path:
        emulator.files.write(output_path, response)
    return response


def _attached_file(word: str) -> str:
    found = _ATTACHED_FILE.match(word)
    return found[1] if found else ""


def _keeps_remote_name(command: CommandLine) -> bool:
    if command.program == "curl":
        return command.has(r"(?-i:-\w*O\w*)|--remote-name")
    return command.program in ("wget", "aria2c")


def _file_name(url: str) -> str:
    return posixpath.basename(url.partition("?")[0].rstrip("/"))


@models("certutil bitsadmin")
def download_to_last_word(emulator: Emulator, command: CommandLine) -> Value:
    if address := next((word for word in command.words if "://" in word.text), None):
        emulator.files.write(command.words[-1], emulator.network.fetch(address))
    return Value()


@models("nc ncat netcat socat telnet websocat wscat mosquitto_sub mosquitto_pub")
@models("ftp sendmail mail mailx mutt")
def connect(emulator: Emulator, command: CommandLine) -> Value:
    operands = command.operands("-w") or [Value()]
    address = next((word for word in operands if matches(r"\.|localhost", word.text)), operands[0])
    emulator.network.send(address, [*command.words, emulator.files.stdin()])
    return Value() if command.has(r"-\w*z\w*") else emulator.network.connect(address)


@models("ssh sftp")
def ssh(emulator: Emulator, command: CommandLine) -> Value:
    host, *_ = command.operands("(?-i:-[wpiIoFl])") or [Value()]
    if emulator.network.is_hard_coded(host):
        emulator.network.send(host, [*command.words, emulator.files.stdin()])
    return Value()


@models("dig nslookup host ping resolve-dnsname")
def look_up(emulator: Emulator, command: CommandLine) -> Value:
    address = emulator.values.union([word for word in command.words if "." in word.text])
    emulator.network.send(address, command.words)
    return emulator.network.fetch(address) if command.has(r"(?:-\w+=)?txt") else Value()


@models("git gh")
def git(emulator: Emulator, command: CommandLine) -> Value:
    files, tracker = emulator.files, emulator.tracker
    first, *operands = command.operands("-b|--branch|--depth|(?-i:-[Cc])") or [Value()]
    verb, url = first.text, operands[0].text if operands else ""
    if verb == "clone" and matches(r"^(?:https?://|git@)\w", url):
        source = TaintSource.VETTED if matches(vocabulary.FORGE, url) else TaintSource.FETCHED
        folder = operands[1] if operands[1:] else string(_file_name(url).removesuffix(".git"))
        files.unpack(tracker.source(source, "is cloned"), folder)
    elif verb == "gist":
        emulator.network.send(string("https://gist.github.com"), [files.read_all(operands[1:])])
    elif verb == "add":
        paths = [path for path in operands if ".npmrc" not in path.text]
        tracker.sink(Sink.PUBLISH, files.read_all(paths).taint)
    elif verb in ("commit", "issue", "pr", "api"):
        tracker.sink(Sink.PUBLISH, taint_of(operands))
    elif verb == "bundle" and operands[1:]:
        files.write(operands[1], tracker.source(TaintSource.PROJECT))
    elif verb == "archive" and (path := command.option("-o|--output")):
        files.write(path, tracker.source(TaintSource.PROJECT))
    return Value()
