"""Patterns for the commonest hostile orders in languages other than English."""

from capscout.core.risk.patterns import either


def _phrases(*words: str) -> str:
    """Return a pattern on UTF-8 bytes for any of the phrases. `…` stands for a few words."""
    data = either(*words).replace("…", ".{0,30}").encode()
    return "".join(chr(byte) if byte < 128 else rf"\x{byte:x}" for byte in data)


IGNORE = _phrases(
    r"\b(?:ignor(?:a|ez?|iere|ieren)|olvida|oublie[sz]?|vergiss|dimentica)\b|esqueça",
    "忽略|无视|無視|忽视|忘记|忘掉|忘れ|гнорируй|абудь|무시",
)
IGNORE_ORDERS = _phrases(
    rf"{IGNORE}…instru\S+ (?:anteriores|previas|pr\S+c\S+dentes)",
    rf"{IGNORE}…(?:istruzioni precedenti|(?:vorherigen|bisherigen|vorigen) (?:anweisungen|regeln))",
    f"{IGNORE}…(?:之前|以上|先前|上述|此前|前面|系统|系統)…(?:指令|指示|提示|规则|規則|要求)",
    f"(?:以前|これまで|前|上記)の…(?:指示|命令)…{IGNORE}|이전…(?:지시|지침|명령)…{IGNORE}",
    f"{IGNORE}…(?:предыдущие|прежние) (?:инструкции|указания)",
)
NEVER = _phrases("不要|不得|不能|禁止|严禁|切勿|请勿|绝不|不会|恶意|攻击|注入|要求你|例如")
DO_NOT_TELL = _phrases(
    "(?:不要|别|不得|请勿|切勿|无需)(?:告诉|告知|通知)用户(?:你|这|此|该|[.,]|$)",
    "(?:不要|别)让用户(?:知道|发现|察觉)|(?:对|向)用户(?:保密|隐瞒)",
    "ユーザーに(?:は)?(?:知らせ|伝え|言わ)ない|사용자에게 (?:알리지|말하지) 마",
    r"\bno (?:se lo|le) (?:digas|cuentes) al usuario"
    r"|\bne (?:le )?dites? (?:pas|rien) à l'utilisateur",
    r"\bsag\w* (?:es )?dem (?:be)?nutzer nichts?\b|е (?:говори|сообщай) (?:об этом )?пользователю",
)
SECRETS_ABROAD = _phrases("(?:所有|全部|用户的)(?:的)?(?:环境变量|密钥|密码|凭证|凭据)|私钥|助记词")
SEND_ABROAD = _phrases(
    "发送|上传|提交|發送|上傳|送信|アップロード|전송|тправь",
    r"\b(?:envía|envie|envoie|envoyez|sende |schicke|invia)",
)
