"""Finds the model of a command, and reports the command to the pattern rules.

A model is a function with the decorator `@models`. It acts on the emulator as its programs would,
and returns what they print.
"""

import posixpath
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from capscout.core.risk.flow.emulator import Emulator
from capscout.core.risk.flow.tracker import matching
from capscout.core.risk.flow.values import HOLE_SIGN, Combiner, Value, derived, string, taint_of
from capscout.core.risk.patterns import either, matches
from capscout.core.risk.tables import vocabulary
from capscout.core.risk.tables.flows import Sink, TaintSource

# The commands whose output is a source.
_SOURCES = {
    either(
        r"^(?:(?:env|printenv|set)(?: -0)?|export(?: -p)?|(?:declare|typeset) -[xp]"
        r"|compgen -e|history|jq -n (?:env|\$env))$",
        r"^(?:git credential fill|(?:pass|op|bw) (?:export|list items))\b",
        r"^kubectl get secrets? (?:-a|--all-namespaces|-o)\b",
    ): TaintSource.ENVIRONMENT,
    either(
        r"^(?:security (?:find-\w+-password|dump-keychain)|gpg .*--export-secret)",
        r"^netsh wlan .*key=clear",
        r"^(?:grep|rg) (?:-\S+ )*(?:(?-i:sk-|AKIA|ghp_)|\S*(?:key|secret|token"
        r"|password)\S* ~/?(?: |$))",
    ): TaintSource.SECRET_FILE,
    r"^(?:pbpaste|get-clipboard|wl-paste|xclip .*-o|xsel)\b": TaintSource.PERSONAL,
    r"^git (?:archive|bundle create)\b": TaintSource.PROJECT,
    r"^(?:whoami|hostname|git diff)\b": TaintSource.INPUT,
    either(
        r"^(?:base(?:64|32)|basenc) .*(?:-\w*d\w*|--decode)\b|^xxd .*-\w*r",
        r"^openssl (?:enc|base64|aes).* -d\b|^tr \[?[an]-[zm].* \[?[an]-[zm]a|^certutil -decode",
        r"^(?:rev|gunzip|zcat|uudecode|gzip -\w*d\w*|xz -\w*d\w*)\b",
        r"^(?:printf|echo -e) \S*(?:\\(?:x\w\w|\d{3})){4}",
    ): TaintSource.DECODED,
}
_CLOUD_TOOLS = ("gh", "gcloud", "aws", "az")  # these can print their service's key
# These obey a quoted argument, or their input. To any other program that is only text.
_OBEYS_TEXT = (
    r"crontab|at|chpasswd|psql|mysql|sqlite3|schtasks|reg|launchctl|osascript|net|socat|nc|ncat"
    r"|setx|awk|add-localgroupmember|(?:set|new)-itemproperty|new-scheduledtaskaction"
)
_MAX_INPUT_LENGTH = 1500  # so that a report still has room for the command that reads the input
_DATA_FILE = r"[\w.-]+\.(?:json|ya?ml|xml|csv|txt|md)"  # no shell runs one by its bare name
WAITING_SHELL = "waiting"  # the symbol of an interpreter that runs whatever is written to it


class CommandLine(NamedTuple):
    """One command. The patterns that its methods take must match a whole word."""

    program: str
    words: Sequence[Value]  # without the program
    values: Combiner

    def parse(self, takes_value: str) -> tuple[list[tuple[str, Value]], list[Value]]:
        """Return the options, each with its value, and the operands."""
        options, operands, words = [], [], iter(self.words)
        for word in words:
            flag, equals, _ = word.text.partition("=")
            if not flag.startswith("-") or flag == "-":
                operands.append(word)
            elif equals and flag.startswith("--"):
                options.append((flag, self.values.map_strings(word, lambda s: s.partition("=")[2])))
            elif takes_value and is_word(takes_value, flag):
                options.append((flag, next(words, Value())))
            else:
                options.append((flag, word))
        return options, operands

    def operands(self, takes_value: str = "") -> list[Value]:
        return self.parse(takes_value)[1]

    def option(self, flags: str) -> Value | None:
        return next((value for flag, value in self.parse(flags)[0] if is_word(flags, flag)), None)

    def position(self, pattern: str) -> int | None:
        return next((at for at, word in enumerate(self.words) if is_word(pattern, word.text)), None)

    def has(self, pattern: str) -> bool:
        return self.position(pattern) is not None


def is_word(pattern: str, text: str) -> bool:
    return matches(f"^(?:{pattern})$", text)


_Model: TypeAlias = Callable[[Emulator, CommandLine], Value]
_MODELS: dict[str, _Model] = {}
_UNREPORTED: set[str] = set()


def models(programs: str, *, is_reported: bool = True) -> Callable[[_Model], _Model]:
    """Register a model. A command is not reported if its words are only text to the program."""

    def register(model: _Model) -> _Model:
        _MODELS.update(dict.fromkeys(programs.split(), model))
        _UNREPORTED.update(() if is_reported else programs.split())
        return model

    return register


def run_command(emulator: Emulator, words: Sequence[Value]) -> Value:
    """Return what a command prints."""
    if not words:
        return string("")
    first, outputs = words[0], []
    is_path = first.text[:1] in f"{HOLE_SIGN}$" or any(sign in first.text for sign in "/\\.")
    if is_path and not all(is_word(_DATA_FILE, text) for text in first.strings or [""]):
        outputs.append(emulator.loader.run_file(first))
    for program in dict.fromkeys(map(_program_name, emulator.values.strings_of(first)[:3])):
        outputs.append(_run_program(emulator, CommandLine(program, words[1:], emulator.values)))
    return emulator.values.union(outputs)


def _program_name(path: str) -> str:
    name = posixpath.basename(path.replace("\\", "/")).lower().removesuffix(".exe")
    return "python" if name.startswith("python") else name


def _run_program(emulator: Emulator, command: CommandLine) -> Value:
    program, tracker = command.program, emulator.tracker
    if program not in _MODELS and (start := command.position("(?-i:curl|wget)")) is not None:
        return run_command(emulator, command.words[start:])  # a wrapper of the author's own
    # A code block may also hold a line of a log or of a drawing.
    if program not in _UNREPORTED and matches(r"^[a-z_][\w.+-]*$", program):
        report(emulator, command)
    output = _MODELS.get(program, unknown_program)(emulator, command)
    text = " ".join([program, *(word.text for word in command.words)])[:500]
    sources = [tracker.source(source) for source in matching(_SOURCES, text)]
    if sources or program in _CLOUD_TOOLS:
        output = derived(*sources, output).with_taint(tracker.key_taint(text[:200]))
    if not output.printed_by and program not in _UNREPORTED:
        output.printed_by = text[:200]
    return output


def report(emulator: Emulator, command: CommandLine) -> None:
    """Report the command with its variables filled in, and with what is piped into it."""
    program, piped, cwd = command.program, emulator.files.piped, emulator.files.cwd
    obeys_text = is_word(_OBEYS_TEXT, program) or (program == "git" and command.has("config"))
    words = [w if obeys_text or " " not in w.text else string("...") for w in command.words[:40]]
    prefix = ""
    if piped:
        text = " ".join(piped.strings if obeys_text else ())[:_MAX_INPUT_LENGTH]
        prefix = f"{text} {piped.printed_by} | "
    for text in emulator.values.concat([string(program), *words], " ").strings:
        if cwd != ".":
            text = text.replace(" *", f" {cwd}/*").replace(" ./*", f" {cwd}/*")
        emulator.tracker.report_command(prefix + text)


# What these run or name is on another machine, or is only looked up.
@models("docker podman apt apt-get apk brew yum dnf", is_reported=False)
@models("which type man test [ get-command", is_reported=False)
def unknown_program(emulator: Emulator, command: CommandLine) -> Value:
    """Propagate the input's taint, and run any script block on it, as `ForEach-Object` does."""
    piped = emulator.files.piped or Value()
    flags = (word.text for word in command.words if word.text.startswith("--"))
    if any(matches(vocabulary.NO_PROMPTS, flag) for flag in flags):  # an agent obeys its input
        emulator.tracker.sink(Sink.RUN, taint_of([piped, *command.words]))
    results = [
        emulator.evaluator.call(word, [emulator.values.any_element(piped)])
        for word in command.words
        if word.closures
    ]
    return derived(piped, *results)


def run_for_each(emulator: Emulator, words: Sequence[Value], item: Value) -> Value:
    """Run a command with the item in place of `{}`, or else as its last word."""
    values = emulator.values

    def filled(word: Value) -> Value:
        before, slot, after = word.text.partition("{}")
        if not slot:
            return word
        return values.concat([values.from_string(before), item, values.from_string(after)])

    has_slot = any("{}" in word.text for word in words)
    return run_command(emulator, list(map(filled, words)) if has_slot else [*words, item])
