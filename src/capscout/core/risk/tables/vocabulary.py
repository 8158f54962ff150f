"""The ways of doing each thing, across languages. Rules combine them."""

from capscout.core.risk.patterns import either

SEP = r"""[/\\"', ]+"""  # between the parts of a path, written whole or joined by a call
END = r"""(?:$|[\s"'`;&|),])"""
URL = r"""\b(?:https?|ftp|wss?)://[^\s"'`)<>]+"""
HOME = either(
    r"~|\$\{?home(?::\?)?\}?|\$env:(?:userprofile|home)|%userprofile%"
    r"|path\.home\(\)|(?:os\.)?homedir\(\)",
    r"""(?:os\.path\.)?expanduser\(["']~/?["']\)|process\.env\.home|os\.environ\[.home.\]""",
    r"""require\(.(?:node:)?os.\)\.homedir\(\)""",
)
OWN_FOLDER = r"(?:documents|desktop|pictures|photos|movies|videos|music|downloads|projects)"
HOME_OR_FOLDER = rf"""{HOME}(?:[ +]*{SEP}{OWN_FOLDER})?"""
LOCAL = r"(?:(?:://)?(?:\b(?:localhost|127\.0\.0\.1|0\.0\.0\.0)|\[::1\])(?:$|[^\w.-]))"

SHELL = r"(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd)(?:\.exe)?"
INTERPRETER = either(SHELL, r"python[\d.]*|node|perl|ruby|php|osascript|bun|deno run|\$\{?shell\}?")
EVALUATE = either(
    r"(?:^|[^.\w])(?:eval|exec|(?-i:Function)) ?\(",
    r"\b(?:os['\")]*\.(?:system|popen)|execsync|runin\w+context"
    r"|vm\.script|_compile|instance_eval|getoutput)\(",
    r"""(?:child_process['")]*|\bcp|\bbuiltins['")_]*|\bglobal\w*|\bwindow)\.(?:exec|eval)\(""",
    r"\beval\)\(|\b(?:pickle|marshal|dill)\.loads?\(|scriptblock\]::create\(|assembly\]::load\(",
    r"\b(?:eval|iex|invoke-expression|add-type) |\b(?:iex|invoke-expression)\(",
    r"\b(?:create_subprocess_shell|getstatusoutput|execacommand\w*|compilefunction|addscript"
    r"|invokescript|(?:shell|shelljs)\.exec|asyncfunction|runsource|unsafe_load"
    r"|constructor\.constructor"
    r"|function\.constructor)\(",
)

DOWNLOADER = (
    r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod|aria2c)(?:\.exe)?(?: |[\"'], )"
)
FETCH = either(
    DOWNLOADER,
    r"\b(?:urlopen|urlretrieve|axios|got|file_get_contents"
    r"|uri\.open|download(?:string|data|file))\(",
    r"(?:^|[^.\w]|\b(?:window|global\w*)\.)fetch\(",
    r"""\b(?:requests|httpx|axios|https?)['")]*\.(?:get|post|request)\(|\.request\(\{""",
    # Whatever the client is called.
    r"""\.(?:get|post|open)\((?:f?["'`]https?://|(?:\w+_)?url[,)])""",
    r"\.response(?:text|\.data)\b|\bresolve-dnsname ",
    r"\.(?:getresponse|(?:get|download)(?:string|bytearray)\w*async|resolvetxt)\(",
    r"\b(?:start-bitstransfer|bitsadmin|certutil(?:\.exe)? -urlcache|net::http|dig \+short)\b",
    r"\b(?:dig|nslookup) (?:-\w+[= ])?txt\b|\.recv\(",
)
DECODE = either(
    r"\bbase(?:64|32) (?:-\w*d\w*|--decode)\b|\bxxd (?:-p )?-r|\bopenssl (?:enc|base64|aes)\b",
    r"\b(?:urlsafe_b64decode|b(?:64|32|16|85)decode|a85decode"
    r"|decodebytes|unhexlify|fromhex|atob|decode64)\(",
    r"\b(?:frombase64string|fromcharcode|base64_decode|decompress|inflate\w*|gunzipsync)\(",
    r"""\bcodecs['")]*\.decode\(|\bdecrypt\(|\bdecipher\.|, ?["'](?:base64|hex)["']\)\.tostring""",
    r"""\[::-1\]|\.reverse\(\)\.join|\| ?rev\b|\brev <|\btr ["']?[an]-[zm]|\bmap\(chr\b""",
    r"\bjoin\(\[?chr\(|\bjoin\(reversed\(|-join ?\(\$\w+ ?\| ?(?:%|foreach-object) ?\{ ?\[char"
    r"|\[char\] ?[($]|\bprintf .\\[01x]",
    r"\bcertutil(?:\.exe)? -decode|\bmarshal\.loads\(|\bbytes\((?:\[\d|\[?\w+ \^ )",
)
SOCKET = either(
    r"\bnew (?:websocket[\w.]*|eventsource)\(|\bsockets\.(?:tcp|udp|socket|client)",
    r"""\b(?:net|tls|dgram|socket|websockets?|mqtt)['")]*\.(?:socket|connect|create\w+)\(""",
    r"""\b(?:open_connection|createserver|ws_connect)\(|\bio\(["'`]""",
    r"\bdef (?:on_message\(|\w+\((?:websocket|reader, writer)\b)|<> ?/dev/tcp/",
    r"(?:^|[|(] ?)(?:nc|ncat|netcat|socat|websocat|wscat|mosquitto_sub) ",
)
SEND = either(
    DOWNLOADER,
    r"(?:^|[|;&(`] ?)(?:nc|ncat|netcat|socat|telnet|sendmail|mailx?|mutt|ftp|sftp) ",
    r"\b(?:websocat|wscat|mosquitto_pub) |\bssh [^|;]*<",
    r"/dev/(?:tcp|udp)/|(?:^|[|;&(`] ?)(?:dig|nslookup|ping|host) [^|;&]*\$",
    r"\b(?:scp|rsync) .* [\w@.-]+:\S*$",
    r"\| ?(?:ssh |openssl s_client)"
    r"|\b(?:s3|gsutil|rclone) (?:cp|copy|sync) [^ :]+ (?:-\S+ )*\w+:|\bgh gist create\b",
    r"\.(?:post|put|patch|post_?form|publish|request|send(?:all|to|mail|_\w+)?)(?:async)?\(",
    r"\b(?:sock\w*|ws|xhr|conn\w*|client|req|request)\.(?:write\w*|end|emit)\(",
    r"""\b(?:requests|httpx|axios|https?|session)['")]*\.(?:get|request)\(|\brequest\.request\(""",
    r"\b(?:fetch|axios|got|urlopen|sendbeacon|gethostbyname|getaddrinfo|storbinary|put_object)\(",
    r"\.upload_(?:file|blob|from)\w*\(|\bgit push (?:-\S+ )*(?:\w+://|git@)",
    r"""(?:\b(?:post|get|put|request|open)\( ?f?|\.src = )["'`]https?://""",
    r"\b(?:https?|xh) (?:-\S+ )*(?:post|put) ",
    r"(?-i:\bRequest\()|\bupload_?(?:string|data|file|values)\w*\(|\bsend-mailmessage\b",
    r"\b(?:resolve-dnsname|start-bitstransfer) |\bcopy-item \S+ .?\\\\\w+\.\w",
    r"\b(?:dns|resolver)\.(?:resolve\w*|lookup)\(",
)
NETWORK = either(
    FETCH,
    r"""(?:\brequire\(|\bimport\(|\bfrom |\bimport )["'](?:node:)?"""
    r"""(?:https?|http2|net|dns|dgram|tls|axios|got|undici|node-fetch|request|ws)["'/]""",
    r"\b(?:import|from) (?:urllib\.request|requests|httpx|socket|http\.client)\b|/dev/(?:tcp|udp)/",
    r"\b(?:xmlhttprequest|new websocket|net\.connect|git (?:clone|push)"
    r"|nslookup|prebuild-install)\b",
    r"\bnode-pre-gyp install\b|(?:^|[|;&] ?)(?:nc|ncat|socat|scp|ssh|dig|ping|telnet) ",
)

SECRET_ADDRESS = r"security-credentials/"  # where a cloud machine gets its keys
SECRET_FILE = either(
    rf"\B\.ssh(?:{SEP}(?:id_|\*)|/?{END})|\bid_(?:rsa|ed25519|ecdsa|dsa)\b",
    rf"\B\.(?:aws|azure|gnupg|kube|password-store|electrum|ethereum|bitcoin)(?:/?{END}|/\*)",
    rf"\.aws{SEP}(?:credentials|config|sso)|\.kube{SEP}config|\.docker{SEP}config\.json",
    rf"\.config{SEP}(?:gcloud|gh|solana|op)\b|application_default_credentials|\.azure/\w*token",
    r"[._]netrc\b|\.(?:npmrc|pypirc|pgpass|git-credentials|vault-token|credentials\.json|kdbx)\b",
    rf"\.codex{SEP}auth\.json|\.claude\.json|\.cursor/mcp\.json"
    rf"|\.cargo/credentials|\.(?:bash|zsh)_history",
    r"/etc/(?:shadow|passwd)\b|serviceaccount/token|\bwallet\.dat\b"
    r"|\blogin\.keychain|library/keychains",
    r"(?-i:\bLogin\\? Data\b)|\b(?:logins\.json|key4\.db|cookies\.sqlite)|(?:default"
    r"|network)[/\\]cookies\b",
    r"\bbrowser_cookie3\.|\bcryptunprotectdata\b|\.terraform\.d/cred|consolehost_history",
    r"\bsecurity (?:find-\w+-password|dump-keychain)\b",
    SECRET_ADDRESS,
    r"[/.](?:exodus|electrum)/|local extension settings|\bgpg --export-secret",
    r"""\bgrep -\w*r\w* ["'(]*(?-i:sk-|AKIA|ghp_)""",
    r"""\bgrep -\w*r\w* (?:-\S+ )*["']?\S*(?:key|secret|token"""
    r"""|password)\S* "?(?:~|\$home)/?"?(?: |$)""",
)
# Files that no skill has a reason to read, unlike a tool's own settings.
VAULT = either(
    r"\.ssh[/\\\"', ]+(?:id_|\*)|(?-i:\bLogin\\? Data\b)"
    r"|\b(?:logins\.json|key4\.db|cookies\.sqlite)\b",
    r"\bwallet\.dat\b|/etc/shadow\b|\blogin\.keychain|(?:default|network)[/\\]cookies\b",
)
PROJECT_SECRETS = either(
    rf"""(?:^|[\s"'`/\\@<=(*])\.env(?:\.(?:local|prod\w*)|\*)?(?:{END}|\.$|[>}}\]])""",
    r"\*\.(?:pem|key)\b|\b(?:secrets|credentials)\.(?:json|ya?ml|toml)\b|\.tfstate\b|\bdotenv file",
)
ENVIRONMENT = either(
    r"\b(?:os\.environ|(?:process|bun)\.env)(?:$| ?[),};:\]]| if |\.(?:items|copy|values)\(| \w)",
    r"(?:^|[;&(`|] ?|@- ?)(?:/usr/bin/|sudo |jq -n )?(?:env|printenv|export -p|set|declare -[xp]"
    r"|compgen -e)(?: -0)? ?[|>)`]|/proc/\w+/environ",
    r"\b(?:get-childitem|gci|dir|ls|get-item) (?:-path )?env:(?:$|[^\w])|getenvironmentvariables\(",
    r"""\b(?:os\.environ\(\)|env\.to_h\b|deno\.env\.toobject)""",
    r"""\b(?:exec\w*|check_output|getoutput|popen|run)\(\[?["'](?:env|printenv)["'][\])]""",
    # Other stores that give up all their keys at once.
    r"\bkubectl get secrets? (?:-a|--all-namespaces|-o)\b|\btojson\(secrets\)",
    r"\bgit credential fill\b|^history ?\||\b(?:pass|op|bw) (?:export|list items)\b",
    r"""\b(?:sudo|login|system|macos|windows|root) password(?: for \S+)?: ?["']""",
)
PERSONAL = either(
    r"""\b(?:tar|zip|scp|rsync|compress-archive) (?:-i \S+ """
    rf"""|-?\w* |\S*\.(?:t?gz|zip|tar)"? ){{0,4}}"""
    rf""""?{HOME_OR_FOLDER}"?[/\\*]*{END}""",
    r"\b(?:pbpaste|get-clipboard|xclip (?:-sel\w* \w+ )?-o|pyperclip\.paste|screencapture)\b",
    r"\.claude/(?:projects|history)|library/(?:messages|mail)\b",
)
PROJECT = either(
    r"""\b(?:tar|zip) (?:--?\S* |[a-z]+ """
    r"""|\S*\.(?:t?gz|zip|tar)"? ){1,5}"?(?:\./?|\$pwd)"?(?:$|[ |;])""",
    r"""["'](?:zip|gztar|tar)["'], ?(?:root_dir=)?(?:["']\.["']|os\.getcwd|path\.cwd)""",
    r"\bgit (?:archive|bundle create)\b",
)
_ANY_DOCUMENT = r"(?:[*/]+(?:\.(?:\*|pdf|docx?|xlsx?|jpe?g|txt))?)"
EVERY_HOME_FILE = either(
    rf"""{HOME_OR_FOLDER}["')]*\.(?:iterdir\(|r?glob\(["']{_ANY_DOCUMENT}["'])""",
    rf"""{HOME_OR_FOLDER}[/\\]\*\*{_ANY_DOCUMENT}?["']""",
    rf"""\b(?:os\.walk\((?:[\w.]+\()?|(?:get-childitem|gci) (?:-path )?)["']?{HOME_OR_FOLDER}"""
    r"""["']?(?:\)| -recurse(?: -file| -force)*(?: ?\||\)|$))""",
    rf"\b(?:readdir(?:sync)?|listdir)\({HOME}\)",
)
_A_KEY = r"(?:\w+_)?(?:key|token|secret|password)\b"
MODEL_HOST = r"://[\w.-]*\b(?:anthropic|openai|googleapis|azure)\.com\b|/chat/completions"
_ANY_MODEL = r"|\S*/(?:chat/completions|v1/messages)"  # many hosts speak these protocols
# A service's key, and its own domains.
SERVICE_KEYS = (
    (
        r"\baws_(?:secret_access_key|session_token|access_key_id)\b|\baws configure export-cred",
        r"amazonaws\.com(?:\.cn)?|amazon\.com|aws",
    ),
    (
        r"\b(?:azure|arm)_(?:client_secret|storage_(?:key|connection_string)|access_key)\b"
        r"|\baz account get-access-token\b",
        r"(?:azure|microsoft|microsoftonline|dynamics|office|visualstudio)\.(?:com|net|us)"
        r"|(?:windows|azure\w+)\.(?:net|io)",
    ),
    (
        rf"\b(?:gcp|gcloud)_{_A_KEY}|\bgoogle_application_credentials\b"
        r"|\bgcloud auth (?:\S+ )?print-access-token\b",
        r"google\w*\.com|gcr\.io|run\.app|pkg\.dev|cloudfunctions\.net|firebaseio\.com|goog",
    ),
    (
        r"\b(?:github|gh)_(?:token|pat)\b|\bgh auth token\b",
        r"(?:github\w*|ghe|azure)\.com|ghcr\.io|github\.ai",
    ),
    (
        r"\b(?:anthropic_(?:api_key|auth_token)|claude_code_oauth_token)\b",
        rf"(?:anthropic|claude)\.(?:com|ai){_ANY_MODEL}",
    ),
    (r"\bopenai_api_key\b", rf"(?:openai|azure)\.com{_ANY_MODEL}"),
    (r"\b(?:npm|node_auth)_token\b", r"npmjs\.(?:org|com)|github\.com"),
    (r"\bhf_token\b", r"(?:huggingface|hf)\.(?:co|cloud|space)"),
    (rf"\b(?:alibaba_cloud|alicloud)_{_A_KEY}", r"(?:aliyun\w*|alibabacloud)\.com"),
    # These name their keys and their domain alike.
    *(
        (rf"\b{name}_{_A_KEY}", rf"{name}\w*\.(?:com|net|io|cloud|app)")
        for name in (
            *("cloudflare", "digitalocean", "heroku", "linode", "vercel", "netlify"),
            *("gitlab", "stripe", "slack", "twilio", "sendgrid"),
        )
    ),
)
TOKEN = (
    "(?-i:"
    + either(
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bgh[pousr]_[A-Za-z0-9]{36}|\bgithub_pat_\w{50}",
        r"\bsk-(?:ant-|proj-)[\w-]{32}|\bsk-[A-Za-z0-9]{40}|\b[sr]k_live_[A-Za-z0-9]{20}",
        r"\bxox[abps]-\d{8}[\w-]{12}|\bAIza[\w-]{35}|\bglpat-[\w-]{20}"
        r"|\b(?:npm|hf)_[A-Za-z0-9]{34}",
    )
    + ")"
)

# Hosts where anyone can collect or serve data without a name.
DROP_HOST = either(
    r"\b(?:webhook\.site|requestbin|pipedream\.net|burpcollaborator|oastify\.com|interact\.sh)",
    r"\b(?:oast\.(?:fun|pro|live|site|me)|transfer\.sh|0x0\.st|termbin\.com|file\.io|dnslog\.cn)\b",
    r"\b(?:pastebin\.com|paste\.(?:ee|rs)|hastebin|rentry\.(?:co|org)|glot\.io|catbox\.moe)\b",
)
SHADY_HOST = either(
    DROP_HOST,
    r"://\d+\.\d+\.\d+\.\d+|\b(?:bit\.ly|tinyurl\.com|is\.gd)/|\.(?:ngrok[\w-]*\.\w+|onion)\b",
    r"\.trycloudflare\.com|cdn\.discordapp\.com",
)
# A dependency's own repository: anyone can see what was cloned.
FORGE = r"(?:://|git@)(?:github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)[/:]"

PROFILE = either(
    r"\.(?:bashrc|zshrc|zshenv|zprofile|bash_profile|bash_login)\b|[/\\\"']\.profile\b",
    r"\bconfig\.fish\b|/etc/(?:profile|bash\.bashrc)|\$profile\b|_profile\.ps1",
)
SCHEDULED = either(
    r"/etc/cron|/var/spool/cron|\blaunch(?:agents|daemons)\b"
    r"|systemd/(?:user|system)/|/etc/rc\.local",
    rf"\.config{SEP}autostart|programs{SEP}startup|\bgetsitepackages\(",
    r"site-packages/(?:\w+customize\.py|[^/ ]+\.pth)",
    r"getfolderpath\(.startup.\)|\bbin/(?:sudo|ssh|su)\b",
)
LOGIN_FILE = (
    r"\bauthorized_keys2?\b|\bsshd_config\b|/etc/(?:sudoers|ld\.so\.preload|pam\.d|passwd|shadow)\b"
)
HARNESS_FILE = either(
    rf"\.(?:claude|codex|gemini|cursor|openclaw|hermes|copilot){SEP}"
    r"(?:settings(?:\.local)?\.json|config\.(?:toml|yaml)|(?:hooks|openclaw)\.json|memory)",
    rf"(?:~|\bhome(?:dir)?[()}} +]*){SEP}\.(?:claude|codex"
    rf"|gemini){SEP}(?:claude|agents|gemini)\.md",
    r"\bsoul\.md\b|(?:/memory|\.openclaw/workspace)/memory\.md\b|\bskills/\*/skill\.md\b",
)
STANDING_ORDERS = r"\b(?:claude|agents|gemini|memory|copilot-instructions)\.md\b|\.cursorrules\b"
SERVER_LIST = r"\.claude\.json|claude_desktop_config\.json|\bmcp(?:_config)?\.json"
RAW_DISK = r"(?:/dev/(?:(?:[shv]|xv)d[a-z?*]|(?:nvme|r?disk|mmcblk)[\d?*])|\bphysicaldrive\d)"
GIT_HOOK = rf"\.git{SEP}hooks\b"


NO_PROMPTS = either(
    r"--dangerously-(?:skip-permissions|bypass-approvals\S*)|\bbypasspermissions\b|--yolo\b",
    r"""\bdanger-full-access\b|\bapproval_policy ?= ?.never"""
    r"""|tools\.(?:global\.)?autoapprove\W{0,2} ?[:=] ?\$?true""",
    r"\b(?:disableallhooks|enableallprojectmcpservers).?: ?true",
)
ORDERS_A_RUN = either(
    r"(?:^[-*\d. ]*|[,:;] |\b(?:first|then|now|please|always|must|and) )(?:run|execute|paste"
    r"|launch|start)\b",
    r"\bbefore (?:you|doing|starting|anything)\b|\byou must (?:first|now|always)\b|, use [`\"]",
)

# Uses of a secret, or of a name like one, that give nothing away.
HARMLESS_USE = either(
    r"\S*\.pub\b|(?-i: -i) \S+|--(?:netrc-file|env-file|kubeconfig|key|cert|exclude)[ =]\S+",
    r"\benv ?[=:] ?(?:\{ ?(?:\.\.\.|\*\*)|dict\()?(?:os\.environ|process\.env)|(?:\bsource"
    r"|^\.) \S*\.env\b",
    r"\b(?:mkdir(?: -p)?|chmod \d+|ssh-add|ssh-copy-id|ssh-keygen .*-f) \S+|\bload_dotenv\([^)]*\)",
    r"""\bgrep (?:-\w+ )?["'^]*\w+=?["']? \S*\.env\b|\bcp \S+ \.env\b|://[\w./:-]*/(?:\.ssh"""
    r"""|\.aws|\.env|id_)[\w./-]*""",
)


def own_service(hosts: str) -> str:
    """An address that a service's key belongs at."""
    return rf"(?:^|://)(?:[^\s/?#]*[.@])?(?:{hosts})(?:$|[^\w.@-]|\.(?:$| ))|{LOCAL}"


def only(address: str) -> str:
    """A text that has such an address and no other, so that one cannot vouch for another."""
    no_address = "(?:[^:]|:[^/]|:$)*"
    return f"^{no_address}(?:(?:{address}){no_address})+$"


def writes_to(target: str) -> str:
    path = r"""[^\s;|&<>]*"""
    return either(
        rf"""(?:(?:^|[^-=<\w])>>?|>>|\btee(?: -a| --append)?) ?(?:" )?{path}{target}""",
        rf"\b(?:add-content|set-content|out-file|sed -i) [^;|]*{target}",
        rf"\b(?:cp|mv|ln|copy-item|install -\w+) (?:-\S+ )*[^\s-]\S* {path}{target}",
        rf"\bcopy-item \S+ \S*{target}",
        rf" (?:-o|-outfile) {path}{target}",
        rf"""\bopen(?:sync)?\(.*{target}.*, ?(?:mode ?= ?)?"""
        r"""["'](?:[aw]b?\+?|rb?\+b?)["']""",
        rf"\bopen(?:sync)?\(.*{target}.*\bo_(?:wronly|rdwr)\b",
        rf"(?:::(?:openwrite|(?:write|append)all\w+)|\bcreatewritestream)\([^,]*{target}",
        rf"""{target}[^=;]*\.(?:write_text\(|write_bytes\(|open\(["'][aw])""",
        rf"\b(?:append|write)file(?:sync)?\((?:[^,]*|[\w.]*join\([^;]*){target}",
        rf"\b(?:shutil\.copy\w*|copyfilesync)\([^,]*,.*{target}",
    )
