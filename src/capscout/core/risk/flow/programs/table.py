"""Which program has which meaning, and how a command is shown to the patterns."""

import posixpath
from collections.abc import Callable, Iterator, Sequence

from capscout.core.risk.flow.programs import data, files, network, running
from capscout.core.risk.flow.programs.line import Line, for_each, unknown
from capscout.core.risk.flow.values import Value, taint_of
from capscout.core.risk.flow.world import World
from capscout.core.risk.patterns import matches, present
from capscout.core.risk.tables import flows

_OUTPUTS = dict(flows.OUTPUTS)
_WRAPPERS = frozenset(
    [
        "sudo",
        "doas",
        "env",
        "nohup",
        "exec",
        "command",
        "builtin",
        "time",
        "timeout",
        "nice",
        "setsid",
        "stdbuf",
        "busybox",
        "xargs",
        "watch",
        "torsocks",
        "proxychains",
        "retry",
    ]
)
# To these a quoted word, or their input, is an order. To any other program it is only text.
_OBEY_TEXT = frozenset(
    [
        "crontab",
        "at",
        "chpasswd",
        "psql",
        "mysql",
        "sqlite3",
        "schtasks",
        "reg",
        "launchctl",
        "osascript",
        "net",
        "socat",
        "nc",
        "ncat",
        "setx",
        "add-localgroupmember",
        "set-itemproperty",
        "new-itemproperty",
        "new-scheduledtaskaction",
        "awk",
    ]
)
# What these run or name is elsewhere, or is only looked for.
_INERT = frozenset(
    [
        "docker",
        "podman",
        "which",
        "type",
        "man",
        "test",
        "[",
        "apt",
        "apt-get",
        "apk",
        "brew",
        "yum",
        "dnf",
        "get-command",
    ]
)


def run_command(world: World, words: Sequence[Value]) -> Value:
    """Returns what it prints."""
    if not words:
        return Value(("",))
    first, rest = words[0], words[1:]
    ran = (
        world.run_file(first)
        if "/" in first.text or "\\" in first.text or first.text[:1] in "ǂ$" or "." in first.text
        else Value(("",))
    )
    names = dict.fromkeys(map(_name, world.values.spelled(first)[:3]))
    return world.values.either([ran, *(_run(Line(world, name, rest)) for name in names)])


def _name(path: str) -> str:
    name = posixpath.basename(path.replace("\\", "/")).lower().removesuffix(".exe")
    return "python" if name.startswith("python") else name


def _run(line: Line) -> Value:
    world, name, _ = line
    if name in _WRAPPERS and (inner := _wrapped(line)):
        return inner
    if name not in _PROGRAMS and name not in _INERT:  # it may be a wrapper of the author's own
        inside = (at for at, word in enumerate(line.words) if word.text in ("curl", "wget"))
        if (at := next(inside, None)) is not None:
            return world.evaluator.command(line.words[at:])
    said = " ".join([name, *(word.text for word in line.words)])
    program = _PROGRAMS.get(name, unknown)
    is_a_name = matches(r"^[a-z_][\w.+-]*$", name)  # not a line of a log or a drawing
    if (
        is_a_name
        and program not in (data.prints, data.searches, running.interprets)
        and name not in _INERT
    ):
        for command in _written_out(line):
            world.tracker.show(command)
    output = program(line)
    taint = [
        world.tracker.source(_OUTPUTS[each])
        for each in present(list(_OUTPUTS), said[:500].encode(errors="replace"))
    ]
    if taint or name in ("gh", "gcloud", "aws", "az"):
        output = Value(
            taint={**output.all_taint, **taint_of(taint), **world.tracker.key_taint(said[:200])}
        )
    output.maker = output.maker or ("" if program is data.prints else said[:200])
    return output


def _written_out(line: Line) -> Iterator[str]:
    world, name, words = line
    obeys = name in _OBEY_TEXT or (name == "git" and line.has("config"))
    kept = [word if obeys or " " not in word.text else Value(("...",)) for word in words[:40]]
    given = world.streams.given
    before = f"{' '.join(given.texts) if obeys else ''} {given.maker} | " if given else ""
    for text in world.values.joined([Value((name,)), *kept], " ").texts:
        yield before + (
            text.replace(" *", f" {world.disk.folder}/*").replace(" ./*", f" {world.disk.folder}/*")
            if world.disk.folder != "."
            else text
        )


def _wrapped(line: Line) -> Value | None:
    world, name, words = line
    at = 0
    while at < len(words) and matches(r"^-|^\w+=|^\d+[smh]?$|^\{\}$", words[at].text):
        at += 1 + matches(r"^(?-i:-[ugI])$", words[at].text)
    if line.has("-v") and name == "command":
        return Value()
    if at >= len(words):
        return None
    if name != "xargs":
        return world.evaluator.command(words[at:])
    for command in _written_out(line):
        world.tracker.show(command)
    return for_each(world, words[at:], world.streams.input())


_NAMES: dict[Callable[[Line], Value], str] = {
    data.prints: (
        "echo printf write-host write-output write-warning write-error write-verbose out-string"
    ),
    data.reads: "cat head tail get-content gc less strings sqlite3 import-csv",
    data.filters: "jq yq sed awk gawk",
    data.searches: "grep egrep rg select-string findstr",
    data.converts: (
        "base64 base32 basenc xxd od hexdump gzip gunzip zcat xz bzip2 rev sort uniq tr cut fold"
        " openssl"
    ),
    lambda line: Value(
        taint=taint_of([*line.words, *filter(None, [line.world.streams.given])])
    ): "convertto-json convertfrom-json",
    files.saves: "tee out-file set-content add-content export-csv export-clixml",
    files.copies: "cp mv ln install copy-item move-item copy scp rsync",
    files.stores: "aws gsutil rclone",
    files.archives: "tar zip unzip compress-archive expand-archive",
    files.lists: "find ls dir gci get-childitem get-item",
    files.deletes: "rm shred unlink remove-item del ri",
    network.downloads: (
        "curl wget aria2c http https xh iwr irm invoke-webrequest invoke-restmethod"
        " start-bitstransfer send-mailmessage"
    ),
    network.connects: (
        "nc ncat netcat socat telnet websocat wscat mosquitto_sub mosquitto_pub ssh sftp ftp"
        " sendmail mail mailx mutt"
    ),
    network.downloads_to: "certutil bitsadmin",
    network.looks_up: "dig nslookup host ping resolve-dnsname",
    running.interprets: (
        "sh bash zsh dash ksh fish cmd pwsh powershell python node deno bun perl ruby php"
    ),
    running.evaluates: "eval trap iex invoke-expression add-type",
    running.starts: "source . import-module start start-process saps invoke-item msiexec",
    running.makes_runnable: "chmod",
    data.reads_into: "read mapfile readarray",
    files.changes_folder: "cd pushd set-location",
    network.git: "git gh",
    files.checks: (
        "sha256sum sha512sum shasum cosign minisign get-filehash get-authenticodesignature"
    ),
    data.joins_path: "join-path",
    data.names_file: "realpath readlink resolve-path",
    running.new_object: "new-object",
    running.aliases: "set-alias new-alias sal",
    files.dd: "dd",
    files.captures: "screencapture scrot",
    lambda _: Value(): "wc md5sum mktemp date dirname basename stat",
    lambda _: Value(("/dev/sda",)): "lsblk",
}
_PROGRAMS = {name: program for program, names in _NAMES.items() for name in names.split()}
