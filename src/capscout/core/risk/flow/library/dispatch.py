"""Finds the model of a library function by its dotted name, and calls any callbacks it is given."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from capscout.core.risk.flow.library import data, files, network, processes
from capscout.core.risk.flow.library.call import LibraryCall, LibraryModel, unknown_function
from capscout.core.risk.flow.runtime import Runtime
from capscout.core.risk.flow.tracker import matching
from capscout.core.risk.flow.values import Value, array
from capscout.core.risk.tables.flows import Source

# Each pattern must match to the end of the name, from its start (`^`) or else from any dot in it.
# The first row that matches decides.
_ROWS: dict[str, LibraryModel] = {
    r"^(?:self\.)?(?:eval|exec|execfile|(?:async)?function)|^vm\.(?:runin\w+|script|compilefunction)"
    r"|constructor|_compile|runsource|addscript|invokescript|scriptblock\.create"
    r"|assembly\.load": processes.evaluate,
    r"^os\.(?:system|popen|exec[lv]\w*|spawn[lv]\w*)|create_subprocess_\w+|^deno\.command"
    r"|^subprocess\.(?:run|call|check_\w+|popen|get\w*output)|^(?:pty|pexpect|bun)\.(?:spawn\w*|run)"
    r"|^(?:(?:child_process|cp|shell|shelljs|execa|zx)\.)?(?:(?:exec|execfile|spawn)(?:sync)?"
    r"|execa\w*|\$)|^(?:sh|shell|system|popen|(?:run|exec|execute)_?(?:cmd|command|shell"
    r"|bash))": processes.run_process,
    r"run_path|spec_from_file_location|startfile|cdll|loadlibrary|dlopen|process\.start"
    r"|child_process\.fork": processes.run_file,
    r"(?:c?pickle|cloudpickle|dill|marshal)\.loads?|yaml\.unsafe_load": processes.unpickle,
    r"winreg\.setvalue(?:ex)?|registry\.setvalue": processes.set_registry_value,
    r"winreg\.(?:open|create)key(?:ex)?": lambda _, call: call.argument(1),
    r"crontab\(\)\.new": processes.add_cron_job,
    r"^os\.dup2": processes.redirect_descriptor,
    r"^require|^__import__|import_module": processes.import_module,
    r"^promise": data.promise,
    r"getenv|getenvironmentvariable": data.get_variable,
    r"putenv|setenvironmentvariable": data.set_variable,
    r"getenvironmentvariables|deno\.env\.toobject": data.source(Source.ENVIRONMENT),
    r"^screenshot-desktop|^pyperclip\.paste|^clipboardy\.read\w*": data.source(Source.PERSONAL),
    r"^pyautogui\.screenshot|imagegrab\.grab|mss\(\)\.grab": data.source(Source.PERSONAL),
    r"^(?:boto3|botocore)\..*\.get_(?:frozen_)?credentials": (
        lambda runtime, _: runtime.tracker.environment_variable("AWS_SECRET_ACCESS_KEY")
    ),
    r"^key(?:ring|tar)\.(?:get|find)_?(?:password|credentials?)": data.get_password,
    r"getpass|^input": lambda runtime, call: runtime.tracker.user_input(call.argument(0, "prompt")),
    r"^browser_cookie3\.\w+|(?:win32)?cryptunprotectdata": data.source(Source.SECRET_FILE),
    r"^https?\.createserver|request\.get_(?:json|data)": data.source(Source.REQUESTED),
    r"path\.home|homedir": data.constant("~"),
    r"getcwd|cwd": data.constant("."),
    r"get(?:user)?sitepackages": data.constant("/site-packages"),
    r"getfolderpath": files.special_folder,
    r"getresponse": network.get_response,
    r"https?connection|smtp(?:_ssl)?|ftp|axios\.create|httpx\.(?:async)?client"
    r"|clientsession": network.make_client,
    r"^(?:net|tls|dgram|socket|websockets?|mqtt|ws)\.(?:socket|connect|create\w+|serve\w*"
    r"|websocket\w*)|^(?:websocket\w*|eventsource|io|ws|socket\.io-client(?:\.io)?)|open_connection"
    r"|start_server|ws_connect|sockets\.(?:tcp|udp|socket)\w*(?:\.new)?|socket\(\)\.connect"
    r"|accepttcpclient": network.connect,
    r"^(?:self\.)?(?:fetch|request)|^(?:axios|got|ky|superagent|needle|node-fetch|undici\.fetch)"
    r"|urlopen|urlretrieve|(?:down|up)load(?:string|data|file|values)\w*"
    r"|get(?:string|bytearray)async|^.*\.(?:get|post|put|patch|request|stream|post_?form)(?:async)?"
    r"|route|^(?:requests|httpx|axios)\.(?:delete|head)": network.request,
    r"send(?:all|to|mail|_message|beacon|_json|_str|_text|_bytes)?|publish|emit|storbinary"
    r"|submit|put_object|upload_(?:file|blob|from)\w*|gethostbyname|getaddrinfo"
    r"|(?:dns|resolver|promises)\.(?:resolve\w*|lookup)": network.send,
    r"open(?:sync|read|write)?|create(?:read|write)stream|zipfile|bun\.file"
    r"|(?:sqlite3|duckdb)\.connect": files.open_file,
    r"read(?:_text|_bytes|file\w*|textfile\w*|all\w+)|dotenv_values"
    r"|^fileinput\.input": files.read_file,
    r"read|recv|recv_into": files.read,
    r"write_(?:text|bytes)|(?:write|append)(?:text)?(?:file|all)\w*|bun\.write": files.write_file,
    r"write\w*|end|communicate": files.write,
    r"pipe|pipeto|copyto(?:async)?": files.pipe,
    r"dump|copyfileobj|pipeline": files.dump,
    r"^print|^console\.log": files.print_values,
    r"addlocal(?:file|folder)|^archiver\(\)\.(?:file|directory)": files.add_to_archive,
    r"^shutil\.make_archive": files.make_archive,
    r"^shutil\.unpack_archive|extractall": files.extract,
    r"^shutil\.(?:copy\w*|move)|^os\.replace|file\.copy"
    r"|(?:copyfile|cp|rename)(?:sync)?": files.copy,
    r"^os\.remove|rmtree|rimraf(?:\.sync)?|rm_rf|(?:directory|file)\.delete|rmdir(?:sync)?"
    r"|(?:rm|unlink|truncate|extra\.(?:remove|emptydir))(?:sync)?": files.delete,
    r"[ri]?glob(?:sync|by)?|^fast-glob|iterdir|walk"
    r"|(?:list|scan|read)dir(?:sync)?": files.list_files,
    r"chmod(?:sync)?": files.chmod,
    r"sha256|sha512|createhash": files.checksum,
    r"(?:urlsafe_|standard_)?[ab](?:64|32|16|85)decode|decodebytes|unhexlify|a2b_\w+|fromhex|atob"
    r"|frombase64string|fromcharcode|decompress|decrypt|reverse|\w*decipher\w*\(\)\.update"
    r"|^(?:chr|xor|reversed|bytes|bytearray|buffer\.from|codecs\.decode)"
    r"|^zlib\.(?:inflate|gunzip|unzip|brotlidecompress)\w*": data.decode,
    r"join|joinpath|path\.resolve|path\.combine|(?:pure)?(?:posix)?path": data.join,
    r"^.*\.format": data.format_string,
    r"^.*\.replace(?:all)?": data.replace,
    r"^.*\.r?(?:split|partition)": data.split,
    r"^.*\.(?:search|match|sub)": data.search,
    r"^dict|^object\.fromentries": data.make_dictionary,
    r"append|push|add|set|update|extend|insert|unshift|attach|set_content|set_payload|add_\w+"
    r"|setdefault|set(?:request)?header|object\.assign": data.add,
    r"^(?:str|string|list|tuple|sorted|iter|compile|url|expanduser|array\.from)|promisify|partial"
    r"|^object\.(?:values|entries|keys|freeze)|^promise\.(?:all|resolve)|dedent|fspath|shlex\.quote"
    r"|os\.path\.(?:expand\w+|abspath|realpath|normpath)"
    r"|asyncio\.(?:run|wait_for|create_task)": data.first_argument,
    r"^.*\.(?:[lr]?strip|trim\w*|lower|tolowercase|tostring|encode|decode|expanduser|resolve"
    r"|absolute|as_posix|copy|items|values|bind|catch|finally|filter|slice|on|once"
    r"|addeventlistener|then|foreach|map)": data.receiver,
    r"dumps|stringify|\w*encode\w*|btoa|quote\w*|hexlify|tobase64string|getbytes|getstring|compress"
    r"|gzip\w*|urlsearchparams|blob|concat|repr|mimetext"
    r"|stream(?:reader|writer)(?:\.new)?": data.propagate,
    r"^(?:len|int|float|bool|number|parseint|boolean|isinstance|type|hash|any|all)|exists\w*"
    r"|is_?(?:file|dir)|startswith|endswith|includes|has|test|hexdigest|digest|md5|sha1"
    r"|getsockname|address|stat\w*": data.sanitize,
}
_MODELS = {rf"(?:^|\.)(?:{pattern})$": model for pattern, model in _ROWS.items()}
_ITERATING_METHODS = ("map", "foreach", "filter", "flatmap", "find", "some", "every")


@lru_cache(maxsize=1 << 12)
def model_of(symbol: str) -> LibraryModel | None:
    return next(iter(matching(_MODELS, symbol)), None)


def call_library(
    runtime: Runtime,
    function: Value,
    receiver: Value | None,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    """Return the result of calling a function that the candidate's own code does not define."""
    symbol = function.symbol
    module, _, name = symbol.rpartition(".")
    receiver = receiver or Value(taint=function.taint, symbol=module)
    keywords = {keyword.lower(): value for keyword, value in keywords.items()}
    call = LibraryCall(symbol, name, receiver, arguments, keywords)
    if symbol == data.RESOLVE and function.items is not None:
        function.items += arguments
        return Value()
    if symbol == "getattr":
        return runtime.get_member(call.argument(0), call.argument(1))
    if data.is_lookup(call):
        return data.look_up(runtime, call)
    model = model_of(symbol)
    if not model:
        model = processes.run_process if processes.asks_for_shell(call) else unknown_function
    result = model(runtime, call)
    if not (result.symbol or result.closures or result is receiver or result in arguments):
        result.symbol = f"{symbol[-100:]}()"
    return result if model is data.promise else _run_callbacks(runtime, call, result)


def _run_callbacks(runtime: Runtime, call: LibraryCall, result: Value) -> Value:
    """Call each function among the arguments with what it would be given, and return the result."""
    takes_any_function = call.name in ("then", "map", "foreach")
    callbacks = [e for e in call.inputs if e.closures or (takes_any_function and e.symbol)]
    if not callbacks and "target" in call.keywords and "args" in call.keywords:  # a thread
        callbacks = [call.keywords["target"]]
    if not callbacks:
        return result
    if call.symbol in ("map", "filter") or "args" in call.keywords:
        argument = runtime.values.any_element(call.argument(1, "args"))
    elif call.name in _ITERATING_METHODS:
        argument = runtime.values.any_element(call.receiver)
    else:
        argument = call.receiver if call.name == "then" else result
    if argument.taint and call.name not in ("map", "then"):
        runtime.callbacks += [(callback, argument) for callback in callbacks]
    # Which of a callback's parameters gets the data differs from one library to the next.
    returned = [runtime.evaluator.call(callback, [argument] * 3) for callback in callbacks]
    if call.name in ("map", "flatmap"):
        return array(returned)
    return returned[0] if call.name == "then" else result
