"""Which dotted name has which meaning."""

from functools import lru_cache

from capscout.core.risk.flow.library import data, files, network, running
from capscout.core.risk.flow.library.use import ENVIRONMENTS, Meaning, Use, unknown
from capscout.core.risk.flow.values import Value, listed
from capscout.core.risk.flow.world import World
from capscout.core.risk.patterns import either, pattern_set
from capscout.core.risk.tables.flows import Source


def call(use: Use) -> Value:
    """Functions that are handed to it are called with what it gives."""
    meaning = meaning_of(use.ref) or (running.runs_shell if _asks_for_a_shell(use) else unknown)
    result = meaning(use)
    if not result.ref and not result.closures and result is not use.of and result not in use.given:
        result.ref = f"{use.ref[-100:]}()"
    handed = [
        each
        for each in use.every
        if each.closures or (use.name in ("then", "map", "foreach") and each.ref)
    ]
    if not handed or meaning is data.promises:
        return result
    is_over_items = use.name in ("map", "foreach", "filter", "flatmap", "find", "some", "every")
    is_over_arguments = use.ref in ("map", "filter") or "args" in use.named
    given = (
        use.world.values.any_of(use.at(1, "args") if is_over_arguments else use.of)
        if is_over_items or is_over_arguments
        else use.of
        if use.name == "then"
        else result
    )
    if given.taint and use.name not in ("map", "then"):
        use.world.callbacks += [(each, given) for each in handed]
    returned = [use.world.evaluator.apply(each, [given] * 3) for each in handed]
    if use.name in ("map", "flatmap"):
        return listed(returned)
    return returned[0] if use.name == "then" else result


def _asks_for_a_shell(use: Use) -> bool:
    return any(
        name in ("shell", "eval") and value.text.lower() == "true"
        for name, value in use.options.items()
    )


def outside(world: World, ref: str) -> Value:
    """A library's module, function or constant."""
    if ref in ENVIRONMENTS:
        return Value(taint=world.tracker.source(Source.ENVIRONMENT).taint, ref=ref)
    if ref in ("sys.stdin", "process.stdin", "bun.stdin"):
        return Value(taint=world.streams.input().all_taint, ref=ref)
    if ref in ("sys.argv", "process.argv"):
        return Value(taint=world.streams.arguments.all_taint, ref=ref)
    if ref.endswith(
        (".rfile", "request.form", "request.args", "request.json", "request.data", "request.values")
    ):
        return Value(taint=world.tracker.source(Source.REQUESTED).taint, ref=ref)
    if ref.endswith((".responsetext", ".response.data")):
        return Value(taint=world.tracker.source(Source.FETCHED).taint, ref=ref)
    constant = {
        "sys.executable": "python",
        "process.execpath": "node",
        "os.sep": "/",
        "path.sep": "/",
    }.get(ref)
    return Value((constant,) if constant else (), ref=ref)


_BUILTIN = r"^(?:(?:builtins|__builtins__|globalthis|global|window|self)\.)?"
_ANY = r"(?:^|\.)"
# The first row that matches a function's dotted name says what it does.
_MEANINGS: tuple[tuple[str, Meaning], ...] = (
    (
        rf"{_BUILTIN}(?:eval|exec|execfile|function|asyncfunction)|\.constructor|^vm\.(?:runin\w+"
        rf"|script|compilefunction)|\._compile|{_ANY}(?:runsource|addscript|invokescript"
        r"|scriptblock\.create|assembly\.load)",
        running.runs_code,
    ),
    (
        either(
            r"^os\.(?:system|popen|exec[lv]\w*|spawn[lv]\w*)|^subprocess\.(?:run|call|check_\w+"
            r"|popen|get\w*output)|create_subprocess_\w+|^(?:pty|pexpect|bun)\.(?:spawn\w*|run)",
            r"^(?:(?:child_process|cp|shell|shelljs|execa|zx)\.)?(?:exec(?:file)?(?:sync)?"
            r"|spawn(?:sync)?|execa\w*|\$)|^deno\.command",
            r"^(?:sh|shell|system|popen|(?:run|exec|execute)_?(?:cmd|command|shell|bash))",
        ),
        running.runs_shell,
    ),
    (
        rf"{_ANY}(?:run_path|spec_from_file_location|startfile|cdll|loadlibrary|dlopen"
        r"|process\.start|child_process\.fork)",
        running.runs_file,
    ),
    (
        rf"{_ANY}(?:(?:c?pickle|cloudpickle|dill|marshal)\.loads?|yaml\.unsafe_load)",
        running.unpickles,
    ),
    (r"^os\.dup2", running.attaches),
    (rf"^(?:require|__import__)|{_ANY}import_module", running.imports),
    (r"^promise", data.promises),
    (rf"{_ANY}(?:getenv|getenvironmentvariable)", data.gets_variable),
    (rf"{_ANY}(?:putenv|setenvironmentvariable)", data.sets_variable),
    (rf"{_ANY}(?:getenvironmentvariables|deno\.env\.toobject)", data.gives(Source.ENVIRONMENT)),
    (
        r"^(?:pyperclip\.paste|clipboardy\.read\w*|pyautogui\.screenshot)|imagegrab\.grab",
        data.gives(Source.PERSONAL),
    ),
    (
        r"^(?:boto3|botocore)\..*\.get_(?:frozen_)?credentials",
        lambda use: use.world.tracker.variable("AWS_SECRET_ACCESS_KEY"),
    ),
    (r"^(?:browser_cookie3\.\w+)|cryptunprotectdata", data.gives(Source.SECRET_FILE)),
    (
        rf"{_ANY}(?:getresponse|recv)",
        lambda use: (
            Value(taint=use.of.taint)
            if use.of.ref.endswith(")") and use.name == "recv"
            else use.world.network.fetch((use.of.fields or {}).get("address", Value()))
            if use.name != "recv"
            else Value(taint=use.of.taint)
        ),
    ),
    (r"^https?\.createserver|request\.get_(?:json|data)", data.gives(Source.REQUESTED)),
    (rf"{_ANY}(?:path\.home|homedir|getfolderpath)", files.home),
    (rf"{_ANY}get(?:user)?sitepackages", lambda _: Value(("/site-packages",))),
    (rf"{_ANY}(?:getcwd|cwd)", lambda _: Value((".",))),
    (
        rf"{_ANY}(?:https?connection|smtp(?:_ssl)?|ftp|axios\.create|httpx\.(?:async)?client"
        r"|clientsession)",
        network.makes_client,
    ),
    (
        either(
            r"^(?:net|tls|dgram|socket|websockets?|mqtt|ws)\.(?:socket|connect|create\w+|serve\w*"
            r"|websocket\w*)|^(?:websocket\w*|eventsource|io|ws|socket\.io-client(?:\.io)?)",
            rf"{_ANY}(?:open_connection|start_server|ws_connect|sockets\.(?:tcp|udp"
            r"|socket)\w*(?:\.new)?|socket\(\)\.connect|accepttcpclient)",
        ),
        network.connects,
    ),
    (
        either(
            rf"{_BUILTIN}(?:fetch|request)|^(?:axios|got|ky|superagent|needle|node-fetch"
            r"|undici\.fetch)",
            rf"{_ANY}(?:urlopen|urlretrieve|urllib\.request\.request|download(?:string|data"
            r"|file)\w*|upload(?:string|data|file|values)\w*|get(?:string|bytearray)async)",
            r"\.(?:get|post|put|patch|request|stream|post_?form)(?:async)?|^(?:requests|httpx"
            r"|axios)\.(?:delete|head)",
        ),
        network.requests,
    ),
    (
        rf"{_ANY}(?:send(?:all|to|mail|_message|beacon|_json|_str|_text|_bytes)?|publish|emit"
        r"|storbinary|put_object|upload_(?:file|blob|from)\w*|gethostbyname|getaddrinfo|(?:dns"
        r"|resolver|promises)\.(?:resolve\w*|lookup))",
        network.sends,
    ),
    (
        rf"{_ANY}(?:open(?:sync|read|write)?|create(?:read|write)stream|zipfile|bun\.file"
        r"|(?:sqlite3|duckdb)\.connect)",
        files.opens,
    ),
    (
        rf"{_ANY}(?:read(?:_text|_bytes|file\w*|textfile\w*|all\w+)?|recv_into|dotenv_values)",
        files.reads,
    ),
    (
        rf"{_ANY}(?:write\w*|append(?:file|all)\w*|end|communicate|dump|copyfileobj|pipe(?:line"
        r"|to)?|copyto(?:async)?)",
        files.writes,
    ),
    (r"^(?:print|console\.log)", files.prints),
    (
        r"^(?:shutil\.(?:copy\w*|move|make_archive|unpack_archive)|os\.re(?:name|place))"
        rf"|{_ANY}(?:(?:copyfile|cp|rename)(?:sync)?|file\.copy|extractall)",
        files.copies,
    ),
    (
        rf"^os\.remove|{_ANY}(?:rmtree|rimraf(?:\.sync)?|rm_rf|(?:rm|rmdir|unlink"
        r"|extra\.(?:remove|emptydir))(?:sync)?|(?:directory|file)\.delete)",
        files.deletes,
    ),
    (rf"{_ANY}(?:[ri]?glob(?:sync)?|iterdir|walk|listdir|scandir|readdir(?:sync)?)", files.lists),
    (rf"{_ANY}chmod(?:sync)?", files.makes_runnable),
    (rf"{_ANY}(?:sha(?:256|512)|createhash)", files.checks),
    (
        either(
            rf"{_ANY}(?:(?:urlsafe_|standard_)?b(?:64|32|16|85)decode|a85decode|decodebytes"
            r"|unhexlify|a2b_\w+|fromhex|atob|frombase64string|fromcharcode|decompress|decrypt)",
            r"^(?:chr|xor|reversed|bytes|bytearray|buffer\.from|codecs\.decode|zlib\.(?:inflate"
            r"|gunzip|unzip|brotlidecompress)\w*)|\.reverse|decipher\w*\(\)\.update",
        ),
        data.decodes,
    ),
    (rf"{_ANY}(?:join|joinpath|path\.resolve|path\.combine|(?:pure)?(?:posix)?path)", data.joins),
    (r"\.format", data.formats),
    (r"\.replace(?:all)?", data.replaces),
    (r"\.r?(?:split|partition)", data.splits),
    (r"\.(?:search|match|sub)", data.finds),
    (r"^(?:dict|object\.fromentries)", data.makes_table),
    (
        rf"{_ANY}(?:append|push|add|set|update|extend|insert|unshift|attach|set_content"
        r"|set_payload|add_\w+|setdefault|set(?:request)?header|object\.assign)",
        files.adds,
    ),
    (
        r"^(?:str|string|list|tuple|set|sorted|iter|compile|url|array\.from|object\.(?:values"
        rf"|entries|keys|freeze)|promise\.(?:all|resolve))|{_ANY}(?:promisify|partial|dedent"
        r"|os\.path\.(?:expand\w+|abspath|realpath|normpath)|^expanduser|fspath|shlex\.quote"
        r"|asyncio\.(?:run|wait_for|create_task))",
        data.first,
    ),
    (
        r"\.(?:[lr]?strip|trim\w*|lower|tolowercase|tostring|encode|decode|expanduser|resolve"
        r"|absolute|as_posix|copy|items|values|bind|catch|finally|filter|slice|on|once"
        r"|addeventlistener|then|foreach|map)",
        lambda use: (
            use.of
            if use.of.texts
            or use.of.fields
            or use.of.items
            or use.of.closures
            or use.name == "bind"
            or use.of.taint
            else data.converts(use)
        ),
    ),
    (
        rf"{_ANY}(?:dumps|stringify|\w*encode\w*|btoa|quote\w*|hexlify|tobase64string|get(?:bytes"
        r"|string)|compress|gzip\w*|urlsearchparams|blob|concat|repr|mimetext|stream(?:reader"
        r"|writer)(?:\.new)?)",
        data.converts,
    ),
    (
        r"^(?:len|int|float|bool|number|parseint|boolean|isinstance|type|hash|any|all)"
        rf"|{_ANY}(?:exists\w*|is_?(?:file|dir)|startswith|endswith|includes|has|test|hexdigest"
        r"|digest|md5|sha1|getsockname|address|stat\w*)",
        lambda _: Value(),
    ),
)


@lru_cache(maxsize=1 << 12)
def meaning_of(ref: str) -> Meaning | None:
    hits = pattern_set(*(f"(?:{pattern})$" for pattern, _ in _MEANINGS)).Match(
        ref.encode(errors="replace")
    )
    return _MEANINGS[min(hits)][1] if hits else None
