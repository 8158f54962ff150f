"""Models of the programs that print, filter or convert text."""

from capscout.core.risk.flow.commands.dispatch import (
    CommandLine,
    is_word,
    models,
    report,
    run_command,
    unknown_program,
)
from capscout.core.risk.flow.emulator import Emulator
from capscout.core.risk.flow.values import Value, derived, string, taint_of, without
from capscout.core.risk.patterns import matches
from capscout.core.risk.syntax.lowering import unescaped
from capscout.core.risk.tables.flows import TaintSource
from capscout.core.risk.tables.vocabulary import PROFILE

_ONE_VARIABLE = r"^\^?(?:export )?(?-i:[A-Z0-9]+_\w+|\w+=|\$\w+=|ǂ)[^|]*$"
_IN_PLACE, _SED_SCRIPT = r"-[nrsuzE]*i.*|--in-place.*", "(?-i:-[nrsuzE]*[ef])|--expression|--file"
_DELETES_LINES = r"(?:\s*(?:(?:/(?:[^/\\\n]|\\.)*/|\d+),?){1,2}(?-i:d)\s*(?:;|$))+"
# To remove a line from these grants and starts nothing. In other files, it may lift a restriction.
_LIST_FILE = rf"authorized_keys2?$|{PROFILE}"


@models("echo printf out-string write-host write-output", is_reported=False)
@models("write-warning write-error write-verbose", is_reported=False)
def echo(emulator: Emulator, command: CommandLine) -> Value:
    words = [word for word in command.words if not is_word("-[ne]+|--", word.text)]
    if not words:
        return emulator.files.piped or string("")
    if command.program != "printf":
        return emulator.values.concat(words, " ")
    parts, arguments = [], iter(words[1:])
    for piece in unescaped(words[0].text).replace("%b", "%s").split("%s"):
        parts += [emulator.values.from_string(piece), next(arguments, string(""))]
    return emulator.values.concat([*parts, *arguments])


@models("cat head tail get-content gc less strings sqlite3 import-csv")
def cat(emulator: Emulator, command: CommandLine) -> Value:
    return emulator.files.read_all(command.operands("-[nc]|-encoding|-tail|-totalcount"))


@models("sed", is_reported=False)
def sed(emulator: Emulator, command: CommandLine) -> Value:
    """Model an edit in place as a write of the script, unless it only removes keys or commands."""
    others = [word for word in command.words if not is_word(_IN_PLACE, word.text)]
    report(emulator, command._replace(words=others))
    if len(others) < len(command.words):
        options, operands = command.parse(_SED_SCRIPT)
        paths = [each for each in operands if each.strings != ("",)]  # BSD's empty suffix
        scripts = [value for flag, value in options if is_word(_SED_SCRIPT, flag)]
        if not scripts:
            scripts, paths = paths[:1], paths[1:]
        script = emulator.values.concat(scripts, ";")
        only_deletes = all(is_word(_DELETES_LINES, text) for text in script.strings)
        for path in paths:
            is_a_list = all(matches(_LIST_FILE, each) for each in emulator.files.paths(path))
            if not (only_deletes and is_a_list):
                emulator.files.write(path, script, overwrites=False)
    return run_filter(emulator, command)


@models("jq yq awk gawk")
def run_filter(emulator: Emulator, command: CommandLine) -> Value:
    """Model a program whose first operand is a script, and whose other operands are files."""
    options, operands = command.parse("-[vF]|--arg(?:json)?")
    script = operands[0].text if operands else ""
    reads_nothing = command.program == "jq" and command.has("-n|--null-input")
    content = Value() if reads_nothing else emulator.files.read_all(operands[1:])
    taint = taint_of([*operands, *(value for _, value in options), content])
    if command.program in ("jq", "yq") and matches(r"^\.\w", script):
        taint = emulator.tracker.member_taint(taint, script.lstrip("."))
    picks_a_setting = "=" in script or command.has("-F=")
    return Value(taint=without(taint, TaintSource.PROJECT_SECRETS) if picks_a_setting else taint)


@models("grep egrep rg select-string findstr", is_reported=False)
def grep(emulator: Emulator, command: CommandLine) -> Value:
    pattern, *paths = command.operands("-[ABCm]") or [Value()]
    taint = without(emulator.files.read_all(paths).all_taint, TaintSource.PROJECT)
    if command.has(r"(?-i:-\w*l\w*)") and paths:  # it prints the names of files
        return emulator.values.concat([emulator.values.union(paths), string("*")], "/")
    if command.has(r"(?-i:-\w*[cql]\w*)"):
        return Value()
    if matches(_ONE_VARIABLE, pattern.text):
        taint = emulator.tracker.member_taint(taint, pattern.text.strip("^="))
    return Value(taint=taint)


@models("base64 base32 basenc xxd od hexdump gzip gunzip zcat xz bzip2 rev sort uniq fold")
@models("openssl gpg age")
def convert(emulator: Emulator, command: CommandLine) -> Value:
    if command.has("s_client"):
        return run_command(emulator, [string("nc"), *command.words[1:]])
    paths = command.operands("-w|-k|-pass|-out")
    if path := command.option("-in|--input|-i"):
        paths = [path]
    elif command.program == "openssl":
        paths = paths[1:]
    output = derived(emulator.files.read_all(paths))
    if path := command.option("-out|--output|-o"):
        emulator.files.write(path, output)
    return output


@models("tr cut")
def cut(emulator: Emulator, command: CommandLine) -> Value:
    taint = emulator.files.stdin().all_taint
    picks_a_setting = command.program == "cut" and command.has("-d.?=?|=")
    return Value(taint=without(taint, TaintSource.PROJECT_SECRETS) if picks_a_setting else taint)


@models("convertto-json convertfrom-json")
def propagate(emulator: Emulator, command: CommandLine) -> Value:
    return derived(*command.words, emulator.files.piped)


@models("where-object where ? select-object sort-object")
def select(emulator: Emulator, command: CommandLine) -> Value:
    """Model a filter on objects. Some of the home folder's files are no longer all of them."""
    taint = unknown_program(emulator, command).taint
    strings = emulator.files.piped.strings if emulator.files.piped else ()
    return Value(strings, without(taint, TaintSource.HOME_FILE))


@models("mktemp")
def make_temporary(emulator: Emulator, command: CommandLine) -> Value:
    return emulator.files.make_temporary()


@models("wc md5sum date dirname basename stat")
def sanitize(emulator: Emulator, command: CommandLine) -> Value:
    return Value()


@models("read mapfile readarray")
def read(emulator: Emulator, command: CommandLine) -> Value:
    answer = emulator.tracker.user_input(command.option(r"-\w*p") or Value())
    line = answer if answer.taint else emulator.values.any_element(emulator.files.stdin())
    for name in command.operands(r"-\w*[pdnNtu]" if command.program == "read" else "-[dnu]"):
        emulator.evaluator.set_variable(name.text, line)
    return string("")


@models("read-host")
def read_host(emulator: Emulator, command: CommandLine) -> Value:
    return emulator.tracker.user_input(emulator.values.union(command.operands()))


@models("join-path realpath readlink resolve-path")
def join_path(emulator: Emulator, command: CommandLine) -> Value:
    return emulator.values.concat(command.operands(), "/")
