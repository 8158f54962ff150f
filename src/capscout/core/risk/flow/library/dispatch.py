"""Finds the model of a library function by its dotted name, and calls any callbacks it is given."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from capscout.core.risk.flow.emulator import Emulator
from capscout.core.risk.flow.library import data, files, network, processes
from capscout.core.risk.flow.library.call import LibraryCall, LibraryModel, unknown_function
from capscout.core.risk.flow.tracker import matching
from capscout.core.risk.flow.values import Value, array
from capscout.core.risk.tables.flows import TaintSource

# The functions of each model, as patterns with spaces between them. A pattern must match the end
# of a dotted name, from the name's start (`^`) or else from any dot. The first match decides.
_FUNCTIONS: dict[LibraryModel, str] = {
    # Sinks that run something
    processes.evaluate: r"""^(self\.)?(eval|exec|execfile|function|asyncfunction) constructor
        ^vm\.(runin\w+|script|compilefunction) _compile runsource addscript invokescript
        scriptblock\.create assembly\.load""",
    processes.run_process: r"""^os\.(system|popen|exec[lv]\w*|spawn[lv]\w*) create_subprocess_\w+
        ^subprocess\.(run|call|check_\w+|popen|get\w*output) ^(pty|pexpect|bun)\.(spawn\w*|run)
        ^((child_process|cp|shell|shelljs|execa|zx)\.)?((exec|execfile|spawn)(sync)?|execa\w*|\$)
        ^(sh|shell|system|popen) ^(run|exec|execute)_?(cmd|command|shell|bash) ^deno\.command""",
    processes.run_file: r"""run_path spec_from_file_location startfile cdll loadlibrary dlopen
        process\.start child_process\.fork""",
    processes.unpickle: r"(c?pickle|cloudpickle|dill|marshal)\.loads? yaml\.unsafe_load",
    processes.import_module: "^require ^__import__ import_module",
    processes.redirect_descriptor: r"^os\.dup2",
    processes.add_cron_job: r"crontab\(\)\.new",
    processes.set_registry_value: r"(winreg|registry)\.setvalue(ex)?",
    lambda _, call: call.argument(1): r"winreg\.(open|create)key(ex)?",
    # Sources
    data.get_variable: "getenv getenvironmentvariable",
    data.set_variable: "putenv setenvironmentvariable",
    data.get_password: r"^key(ring|tar)\.(get|find)_?(password|credentials?)",
    data.get_aws_key: r"^(boto3|botocore)\..*\.get_(frozen_)?credentials",
    data.prompt: "getpass ^input",
    data.source(TaintSource.ENVIRONMENT): r"getenvironmentvariables deno\.env\.toobject",
    data.source(TaintSource.SECRET_FILE): r"^browser_cookie3\.\w+ (win32)?cryptunprotectdata",
    data.source(TaintSource.REQUESTED): r"^https?\.createserver request\.get_(json|data)",
    data.source(TaintSource.PERSONAL): r"""^pyperclip\.paste ^clipboardy\.read\w*
        ^screenshot-desktop ^pyautogui\.screenshot (imagegrab|mss\(\))\.grab""",
    # The network
    network.get_response: "getresponse",
    network.make_client: r"""https?connection smtp(_ssl)? ftp axios\.create httpx\.(async)?client
        clientsession""",
    network.connect: r"""^(websocket\w*|eventsource|io|ws) ^socket\.io-client(\.io)? ws_connect
        ^(net|tls|dgram|socket|websockets?|mqtt|ws)\.(socket|connect|create\w+|serve\w*|websocket\w*)
        open_connection start_server socket\(\)\.connect sockets\.(tcp|udp|socket)\w*(\.new)?
        accepttcpclient""",
    network.request: r"""^(self\.)?(fetch|request) ^(axios|got|ky|superagent|needle|node-fetch)
        ^undici\.fetch urlopen urlretrieve (down|up)load(string|data|file|values)\w* route
        .*\.(get|post|put|patch|request|stream|post_?form)(async)? get(string|bytearray)async
        ^(requests|httpx|axios)\.(delete|head)""",
    network.send: r"""send(all|to|mail|_message|beacon|_json|_str|_text|_bytes)? publish emit submit
        storbinary put_object upload_(file|blob|from)\w* gethostbyname getaddrinfo
        (dns|resolver|promises)\.(resolve\w*|lookup)""",
    # Files
    data.constant("~"): r"path\.home homedir",
    data.constant("."): "getcwd cwd",
    data.constant("/site-packages"): "get(user)?sitepackages",
    files.special_folder: "getfolderpath",
    files.make_temporary: "mkdtemp(sync)? temporarydirectory",
    files.link: "symlink(sync|_to)?",
    files.open_file: r"""open(sync|read|write)? create(read|write)stream zipfile bun\.file
        (sqlite3|duckdb)\.connect""",
    files.read_file: r"read_(text|bytes) read(file|textfile|all)\w* dotenv_values fileinput\.input",
    files.read: "read recv recv_into",
    files.write_file: r"write_(text|bytes) (write|append)(text)?(file|all)\w* bun\.write",
    files.write: r"write\w* end communicate",
    files.pipe: "pipe pipeto copyto(async)?",
    files.dump: "dump copyfileobj pipeline",
    files.print_values: r"^print ^console\.log",
    files.add_to_archive: r"addlocal(file|folder) ^archiver\(\)\.(file|directory)",
    files.make_archive: r"^shutil\.make_archive",
    files.extract: r"^shutil\.unpack_archive extractall",
    files.copy: r"^shutil\.(copy\w*|move) ^os\.replace file\.copy (copyfile|cp|rename)(sync)?",
    files.delete: r"""^os\.remove rmtree rimraf(\.sync)? rm_rf (directory|file)\.delete
        (rm|rmdir|unlink|truncate)(sync)? extra\.(remove|emptydir)(sync)?""",
    files.list_files: "[ri]?glob(sync|by)? ^fast-glob iterdir walk (list|scan|read)dir(sync)?",
    files.chmod: "chmod(sync)?",
    files.checksum: "sha256 sha512 createhash",
    # Propagators
    data.decode: r"""(urlsafe_|standard_)?[ab](64|32|16|85)decode decodebytes unhexlify a2b_\w+ atob
        fromhex frombase64string fromcharcode decompress decrypt \w*decipher\w*\(\)\.update reverse
        ^(chr|xor|reversed|bytes|bytearray) ^buffer\.from ^codecs\.decode
        ^zlib\.(inflate|gunzip|unzip|brotlidecompress)\w*""",
    data.join: r"join joinpath path\.(resolve|combine) (pure)?(posix)?path",
    data.format_string: r".*\.format",
    data.replace: r".*\.replace(all)?",
    data.split: r".*\.r?(split|partition)",
    data.search: r".*\.(search|match|sub)",
    data.promise: "^promise",
    data.make_dictionary: r"^dict ^object\.fromentries",
    data.add: r"""append push add add_\w+ set update extend insert unshift attach setdefault
        set_(content|payload) set(request)?header object\.assign""",
    data.first_argument: r"""^(str|string|list|tuple|sorted|iter|compile|url|expanduser) promisify
        ^array\.from ^object\.(values|entries|keys|freeze) ^promise\.(all|resolve) partial dedent
        fspath shlex\.quote os\.path\.(expand\w+|abspath|realpath|normpath)
        asyncio\.(run|wait_for|create_task)""",
    data.receiver: r""".*\.([lr]?strip|trim\w*|lower|tolowercase|tostring|encode|decode|slice)
        .*\.(expanduser|resolve|absolute|as_posix|copy|items|values|filter|foreach|map)
        .*\.(bind|then|catch|finally|on|once|addeventlistener)""",
    data.propagate: r"""dumps stringify \w*encode\w* btoa quote\w* hexlify tobase64string getbytes
        getstring compress gzip\w* urlsearchparams blob concat repr mimetext
        stream(reader|writer)(\.new)?""",
    # Sanitizers
    data.sanitize: r"""^(len|int|float|bool|number|parseint|boolean|isinstance|type|hash|any|all)
        exists\w* is_?(file|dir) stat\w* startswith endswith includes has test hexdigest digest md5
        sha1 getsockname address""",
}
_MODELS = {rf"(^|\.)({'|'.join(names.split())})$": model for model, names in _FUNCTIONS.items()}
_ITERATING_METHODS = ("map", "foreach", "filter", "flatmap", "find", "some", "every")


@lru_cache(maxsize=1 << 12)
def model_of(symbol: str) -> LibraryModel | None:
    return next(iter(matching(_MODELS, symbol)), None)


def call_library(
    emulator: Emulator,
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
        return emulator.get_member(call.argument(0), call.argument(1))
    if data.is_lookup(call):
        return data.look_up(emulator, call)
    model = model_of(symbol)
    if not model:
        model = processes.run_process if processes.asks_for_shell(call) else unknown_function
    result = model(emulator, call)
    if not (result.symbol or result.closures or result is receiver or result in arguments):
        result.symbol = f"{symbol[-100:]}()"
    return result if model is data.promise else _run_callbacks(emulator, call, result)


def _run_callbacks(emulator: Emulator, call: LibraryCall, result: Value) -> Value:
    """Call each function among the arguments with what it would be given, and return the result."""
    takes_any_function = call.name in ("then", "map", "foreach")
    callbacks = [e for e in call.inputs if e.closures or (takes_any_function and e.symbol)]
    if not callbacks and "target" in call.keywords and "args" in call.keywords:  # a thread
        callbacks = [call.keywords["target"]]
    if not callbacks:
        return result
    if call.symbol in ("map", "filter") or "args" in call.keywords:
        argument = emulator.values.any_element(call.argument(1, "args"))
    elif call.name in _ITERATING_METHODS:
        argument = emulator.values.any_element(call.receiver)
    else:
        argument = call.receiver if call.name == "then" else result
    if argument.taint and call.name not in ("map", "then"):
        emulator.callbacks += [(callback, argument) for callback in callbacks]
    # Which of a callback's parameters gets the data differs from one library to the next.
    returned = [emulator.evaluator.call(callback, [argument] * 3) for callback in callbacks]
    if call.name in ("map", "flatmap"):
        return array(returned)
    return returned[0] if call.name == "then" else result
