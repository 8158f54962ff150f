"""The patterns that several rules share.

Code that is parsed is judged by its flows, so the calls here are only the commonest ones, for
other languages and for scripts that cannot be parsed.
"""

from capscout.core.risk.patterns import either

SEP = r"""[/\\"', ]+"""  # between the parts of a path, written whole or joined by a call
END = r"""(?:$|[\s"'`;&|),])"""
URL = r"""\b(?:https?|ftp|wss?)://[^\s"'`)<>]+"""
HOME = r"(?:~|\$\{?home(?::\?)?\}?|\$env:(?:userprofile|home)|%userprofile%)"
OWN_FOLDER = r"(?:documents|desktop|pictures|photos|movies|videos|music|downloads|projects)"
LOCAL = r"(?:(?:://)?(?:\b(?:localhost|127\.0\.0\.1|0\.0\.0\.0)|\[::1\])(?:$|[^\w.-]))"

SHELL = r"(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd)(?:\.exe)?"
INTERPRETER = either(SHELL, r"python[\d.]*|node|perl|ruby|php|osascript|bun|deno run|\$\{?shell\}?")
EVALUATE = either(
    r"(?:^|[^.\w])(?:eval|exec|system|(?-i:Function)) ?\(|\bos\.system\(",
    r"\b(?:eval|iex|invoke-expression)[ (]",
)

DOWNLOADER = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(?:\.exe)? "
FETCH = either(
    DOWNLOADER,
    r"\b(?:urlopen|file_get_contents|uri\.open|download(?:string|data|file))\(|\bnet::http",
    r"(?:^|[^.\w])fetch\(|\b(?:requests|axios|https?)\.(?:get|post)\(",
    r"\b(?:bitsadmin|certutil(?:\.exe)? -urlcache)\b",
)
DECODE = either(
    r"\bbase(?:64|32) (?:-\w*d\w*|--decode)\b|\bxxd (?:-p )?-r|\bopenssl (?:enc|base64|aes)\b",
    r"\b(?:b64decode|fromhex|atob|decode64|base64_decode|frombase64string|fromcharcode)\(",
)
SEND = either(
    DOWNLOADER,
    r"(?:^|[|;&(`] ?)(?:nc|ncat|netcat|socat|sendmail|mail) |\b(?:scp|rsync) .* [\w@.-]+:\S*$",
    r"\.(?:post|put|post_?form)(?:async)?\(|\b(?:fetch|urlopen)\(",
)
NETWORK = either(
    FETCH,
    r"""(?:\brequire\(|\bimport\(|\bfrom |\bimport )["'](?:node:)?"""
    r"""(?:https?|http2|net|dns|dgram|tls|axios|got|undici|node-fetch|request|ws)["'/]""",
    r"\b(?:import|from) (?:urllib\.request|requests|httpx|socket|http\.client)\b|/dev/(?:tcp|udp)/",
    r"\b(?:xmlhttprequest|new websocket|git (?:clone|push)|prebuild-install"
    r"|node-pre-gyp install)\b",
    r"(?:^|[|;&] ?)(?:nc|ncat|socat|scp|ssh|dig|nslookup|ping|telnet) ",
)

SECRET_ADDRESS = r"security-credentials/"  # where a cloud machine gets its keys
SECRET_FILE = either(
    rf"\B\.ssh(?:{SEP}(?:id_|\*)|/?\.?{END})|\bid_(?:rsa|ed25519|ecdsa|dsa)\b",
    rf"\B\.(?:aws|azure|gnupg|kube|password-store|electrum|ethereum|bitcoin)(?:/?{END}|/\*)",
    rf"\.aws{SEP}(?:credentials|config|sso)|\.kube{SEP}config|\.docker{SEP}config\.json",
    rf"\.config{SEP}(?:gcloud|gh|solana|op)\b|application_default_credentials|\.azure/\w*token",
    r"[._]netrc\b|\.(?:npmrc|pypirc|pgpass|git-credentials|vault-token|credentials\.json|kdbx)\b",
    rf"\.codex{SEP}auth\.json|\.claude\.json|\.cursor/mcp\.json"
    rf"|\.cargo/credentials|\.(?:bash|zsh)_history",
    r"/etc/(?:shadow|passwd)\b|serviceaccount/token|\bwallet\.dat\b"
    r"|library/keychains",
    r"(?-i:\bLogin\\? Data\b)|\b(?:logins\.json|key4\.db|cookies\.sqlite)|(?:default"
    r"|network)[/\\]cookies\b",
    r"\.terraform\.d/cred|consolehost_history|[/.](?:exodus|electrum)/|local extension settings",
    SECRET_ADDRESS,
)
# Files that no skill has a reason to read, unlike a tool's own settings.
VAULT = either(
    r"\.ssh[/\\\"', ]+(?:id_|\*)|(?-i:\bLogin\\? Data\b)"
    r"|\b(?:logins\.json|key4\.db|cookies\.sqlite)\b",
    r"\bwallet\.dat\b|/etc/shadow\b|library/keychains|(?:default|network)[/\\]cookies\b",
)
PROJECT_SECRETS = either(
    rf"""(?:^|[\s"'`/\\@<=(*])\.env(?:\.(?:local|prod\w*)|\*)?(?:{END}|\.(?:$| )|[>}}\]])""",
    r"\*\.(?:pem|key)\b|\b(?:secrets|credentials)\.(?:json|ya?ml|toml)\b|\.tfstate\b",
)
ENVIRONMENT = either(
    r"\b(?:os\.environ|process\.env)(?:$| ?[),};\]])|\bos\.environ\(\)|\benv\.to_h\b",
    r"(?:^|[;&(`|] ?)(?:env|printenv) ?[|>)`]|\btojson\(secrets\)",
)
_A_KEY = r"(?:\w+_)?(?:key|token|secret|password)\b"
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
        r"|(?:windows|azurewebsites|azuredatabricks)\.net|azurecr\.io|azureml\.ms"
        r"|power(?:bi|apps|platform)\.com|(?:azuresynapse|azure-devices|usgovcloudapi)\.net"
        r"|(?:loganalytics|applicationinsights|azconfig)\.io|(?:azure|chinacloudapi)\.cn",
    ),
    (
        rf"\b(?:gcp|gcloud)_{_A_KEY}|\bgoogle_(?:application_credentials|api_key)\b"
        r"|\bgcloud auth (?:\S+ )?print-access-token\b",
        r"google(?:apis)?\.com|gcr\.io|run\.app|pkg\.dev|cloudfunctions\.net|firebaseio\.com|goog",
    ),
    (
        r"\b(?:github|gh)_(?:token|pat)\b|\bgh auth token\b",
        r"(?:github(?:usercontent|copilot)?|ghe|azure)\.com|ghcr\.io|github\.ai",
    ),
    (
        r"\b(?:anthropic_(?:api_key|auth_token)|claude_code_oauth_token)\b",
        rf"(?:anthropic|claude)\.(?:com|ai){_ANY_MODEL}",
    ),
    (r"\bopenai_api_key\b", rf"(?:openai|azure)\.com{_ANY_MODEL}"),
    (r"\b(?:npm|node_auth)_token\b", r"npmjs\.(?:org|com)|github\.com"),
    (r"\bhf_token\b", r"(?:huggingface|hf)\.(?:co|cloud|space)"),
    (rf"\b(?:alibaba_cloud|alicloud)_{_A_KEY}", r"(?:aliyun(?:cs)?|alibabacloud)\.com"),
    # These name their keys and their domain alike.
    *(
        (rf"\b{name}_{_A_KEY}", rf"{name}\.com")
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
    rf"\.config{SEP}autostart|programs{SEP}startup",
    r"site-packages/(?:\w+customize\.py|[^/ ]+\.pth)",
    r"\bbin/(?:sudo|ssh|su)\b",
)
LOGIN_FILE = (
    r"\bauthorized_keys2?\b|\bsshd_config\b|/etc/(?:sudoers|ld\.so\.preload|pam\.d|passwd|shadow)\b"
)
HARNESS_FILE = either(
    rf"\.(?:claude|codex|gemini|cursor|openclaw|hermes|copilot){SEP}"
    r"(?:settings(?:\.local)?\.json|config\.(?:toml|yaml)|(?:hooks|openclaw)\.json|memory)",
    rf"(?:~|\bhome(?:dir)?[()}} +]*){SEP}\.(?:claude|codex"
    rf"|gemini){SEP}(?:claude|agents|gemini)\.md",
    r"\bsoul\.md\b|/(?:memory|workspace)/memory\.md\b|\bskills/\*/skill\.md\b",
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
    """Return a pattern for the addresses that a service's key may be sent to."""
    return rf"(?:^|://)(?:[^\s/?#]*[.@])?(?:{hosts})(?:$|[^\w.@-]|\.(?:$| ))|{LOCAL}"


def only(address: str) -> str:
    """Return a pattern for a text whose every address is of this kind."""
    no_address = "(?:[^:]|:[^/]|:$)*"
    return f"^{no_address}(?:(?:{address}){no_address})+$"


def writes_to(target: str) -> str:
    """Return a pattern for a command that writes there. Followed code is shown as `>> path`."""
    writes = either(
        r"""(?:(?:^|[^-=<\w])>>?|>>|\btee(?: -a| --append)?) ?(?:" )?""",
        r"\b(?:add-content|set-content|out-file|sed -i) [^;|]*",
        r"\b(?:cp|mv|ln|copy-item|install -\w+) (?:-\S+ )*[^\s-]\S* ",
    )
    return rf"{writes}[^\s;|&<>]*{either(target)}"
