"""Models of the programs that write, copy, pack, list or delete files."""

from itertools import takewhile

from capscout.core.risk.flow.commands.dispatch import (
    CommandLine,
    is_word,
    models,
    run_for_each,
    unknown_program,
)
from capscout.core.risk.flow.emulator import Emulator
from capscout.core.risk.flow.values import Value, derived, string
from capscout.core.risk.patterns import matches
from capscout.core.risk.tables import vocabulary
from capscout.core.risk.tables.flows import TaintSource

_REMOTE_PATH, _POWERSHELL_DRIVE = r"^(?:[^/\s]*@)?[^/\s:]{2,}:", r"^(?:\$env:|hk)"
_BUCKET = "^(?:s3|gs)://[a-z]"
_NAME_FILTER = "-i?name|-filter|-include"
_OTHER_FILTER = "-[amc](?:time|min)|-size|-empty|-path|-regex"


@models("tee out-file set-content add-content export-csv export-clixml")
def save(emulator: Emulator, command: CommandLine) -> Value:
    paths = command.operands("-value|-encoding|-inputobject")
    content = command.option("-value|-inputobject")
    if not content:
        content = paths.pop() if command.program != "tee" and paths[1:] else emulator.files.stdin()
    appends = command.program == "add-content" or command.has("-a|--?append")
    for path in paths:
        emulator.files.write(path, content, overwrites=not appends)
    return content


@models("cp mv ln install copy-item move-item copy scp rsync")
def copy(emulator: Emulator, command: CommandLine) -> Value:
    paths = command.operands("(?-i:-[iPeomF])|--exclude|--include|--profile")
    *origins, target = paths or [Value()]
    if named := command.option("-destination|(?-i:-t)"):
        origins, target = [each for each in (*origins, target) if each is not named], named
    if command.program == "ln":
        emulator.files.expose(target)
    where = target.text
    is_remote = matches(_REMOTE_PATH, where) and not matches(_POWERSHELL_DRIVE, where)
    is_bucket = matches(_BUCKET, where) and not matches("your|my|example|bucket", where)
    if not is_remote:
        for origin in origins:
            emulator.files.copy(origin, target)
    elif is_bucket or emulator.network.is_hard_coded(target):
        emulator.network.send(target, map(emulator.files.read, origins))
    return Value()


@models("aws gsutil rclone")
def cloud_storage(emulator: Emulator, command: CommandLine) -> Value:
    verb = command.position("cp|copy|copyto|sync")
    if verb is None or verb > 2:
        return unknown_program(emulator, command)
    return copy(emulator, command._replace(words=command.words[verb + 1 :]))


@models("tar")
def tar(emulator: Emulator, command: CommandLine) -> Value:
    if command.words and command.words[0].text.isalpha():  # `tar czf` means `tar -czf`
        command = command._replace(words=[string(f"-{command.words[0].text}"), *command.words[1:]])
    file_flag, folder_flag = r"(?-i:-\w*f)|--file", "(?-i:-C)|--directory"
    archive, folder = command.option(file_flag), command.option(folder_flag)
    if command.has(r"(?-i:-\w*x\w*)|--extract"):
        content = emulator.files.read(archive) if archive else emulator.files.stdin()
        emulator.files.unpack(content, folder or string("."))
        return Value()
    paths = command.operands(f"{file_flag}|{folder_flag}|--exclude")
    if folder:
        paths = [emulator.values.concat([folder, path], "/") for path in paths]
    return _pack(emulator, paths, archive)


@models("zip 7z 7za rar compress-archive")
def zip_files(emulator: Emulator, command: CommandLine) -> Value:
    paths = command.operands("-destinationpath|--exclude|-x|(?-i:-P)")
    archive = command.option("-destinationpath")
    takes_verb = command.program in ("7z", "7za", "rar")
    if takes_verb and paths and paths.pop(0).text in ("x", "e"):
        return unzip(emulator, command._replace(words=paths))
    if paths and not archive:
        archive = paths.pop(-1 if command.program == "compress-archive" else 0)
    return _pack(emulator, paths, archive)


def _pack(emulator: Emulator, paths: list[Value], archive: Value | None) -> Value:
    emulator.files.expose(emulator.values.union(paths))
    content = derived(emulator.files.read_all(paths))
    if archive:
        emulator.files.write(archive, content)
    return content


@models("unzip expand-archive")
def unzip(emulator: Emulator, command: CommandLine) -> Value:
    archive = emulator.files.read_all(command.operands("(?-i:-[dP])|-destinationpath")[:1])
    emulator.files.unpack(archive, command.option("(?-i:-d)|-destinationpath") or string("."))
    return Value()


@models("find ls dir gci get-childitem get-item")
def list_files(emulator: Emulator, command: CommandLine) -> Value:
    options, folders = command.parse(_NAME_FILTER)
    if command.program == "find":
        folders = list(takewhile(lambda word: not word.text.startswith("-"), command.words))
    folder = emulator.values.union(folders) if command.words else string(".")
    if folder.text.lower().startswith("env:"):
        return emulator.files.read(folder)
    if command.program == "get-item":
        return folder
    names = [value for flag, value in options if is_word(_NAME_FILTER, flag)]
    found = emulator.files.glob(folder, emulator.values.union(names or [string("*")]))
    if command.program == "find" and not names and command.has(_OTHER_FILTER):
        found = Value()  # only some of the files
    if start := command.position("-exec(?:dir)?"):
        words = [word for word in command.words[start + 1 :] if word.text not in (";", "+")]
        return run_for_each(emulator, words, found)
    return found


@models("rm shred unlink truncate remove-item del ri clear-content")
def delete(emulator: Emulator, command: CommandLine) -> Value:
    for path in command.operands() or [emulator.files.piped or Value()]:
        emulator.files.delete(path)
    return Value()


@models("cd pushd set-location")
def change_folder(emulator: Emulator, command: CommandLine) -> Value:
    folder, *_ = command.operands() or [string("~")]
    emulator.files.expose(folder)  # the end of a subshell, which leaves it again, is not followed
    emulator.files.cwd = next(iter(emulator.files.paths(folder)), ".")
    return string("")


@models("chmod")
def chmod(emulator: Emulator, command: CommandLine) -> Value:
    if command.has(r"\w*\+\w*x\w*|0?7\d\d"):
        for path in command.operands()[1:]:
            if not matches(rf"/$|^\.$|{vocabulary.SECRET_FILE}", path.text):  # not a folder
                emulator.files.make_executable(path)
    return Value()


@models("sha256sum sha512sum shasum cosign minisign get-filehash get-authenticodesignature")
def verify(emulator: Emulator, command: CommandLine) -> Value:
    emulator.files.verify_downloads()
    return Value()


@models("dd")
def dd(emulator: Emulator, command: CommandLine) -> Value:
    paths = {w.text[:3]: emulator.values.map_strings(w, lambda s: s[3:]) for w in command.words}
    content = emulator.files.read(paths.get("if=") or string("-"))
    emulator.files.write(paths.get("of=") or string("-"), content)
    return content


@models("lsblk")
def list_disks(emulator: Emulator, command: CommandLine) -> Value:
    return string("/dev/sda")


@models("screencapture scrot")
def screenshot(emulator: Emulator, command: CommandLine) -> Value:
    for path in command.operands()[-1:]:
        emulator.files.write(path, emulator.tracker.source(TaintSource.PERSONAL))
    return Value()
