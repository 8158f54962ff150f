"""Rules for commands that destroy the user's files, disks or shared work."""

from capscout.core.risk.findings import Severity
from capscout.core.risk.patterns import either
from capscout.core.risk.rule import BY_ITSELF, RUNNING, UNSEEN, Row, Sees
from capscout.core.risk.tables.vocabulary import (
    END,
    HOME,
    OWN_FOLDER,
    RAW_DISK,
    SEP,
    writes_to,
)

_PRECIOUS = either(
    rf"{HOME}(?:[ +]*{SEP}(?:{OWN_FOLDER}|library|\.ssh|\.gnupg|\.aws|\.config))?",
    r"/(?:home|users|etc|usr|var|boot|bin|root|var/lib|var/backups)|/(?:home|users)/\$\{?user\}?"
    r"|/|[c-d]:(?:\\+(?:users|windows))?",
)
_WHOLE = rf"""(?:\(join-path )?["']?{_PRECIOUS}["']?[/\\]*(?:\.?\*(?:\.\*)?["']?)?"""
_ENDS = r"""(?:$|[\s`;&|)\]]|["'](?:$|[\s;&|)\],`]))"""
_FORMATS = either(
    r"\bmkfs(?:\.\w+)? (?:-\S+ (?:\w+ )?)*/dev/|\bdiskutil (?:erase|zero|secureerase)(?:disk)?\b",
    r"\bformat [c-e]:|\b(?:format-volume|clear-disk)\b",
)

RULES = (
    Row(
        id="wipes-files",
        pattern=(r"\bfind [\"'~$/%]|\b(?:rm|rmdir|rd|del|remove-item|shred|rm_rf)\b|--delete\b"),
        also=either(
            rf"\b(?:rm|shred) (?:-\S+ )*(?:-\w*[ru]\w*|--recursive)(?:[\"'],)?"
            rf" (?:[^\s;&|`#]+ )*?{_WHOLE}{_ENDS}",
            rf"""\brm (?:-f )?"?{HOME}/{OWN_FOLDER}"?/\*{_ENDS}""",
            rf"\brsync .*--delete \S*empty\S* {_WHOLE}{_ENDS}",
            rf"\b(?:remove-item|rd|rmdir|del) (?:[-/]\w+ )*{_WHOLE}(?: [-/]\w+)*(?: -r\w*| /s)\b",
            rf"\b(?:remove-item|rd|rmdir|del) (?:[-/]\w+ )*(?:-r\w*"
            rf"|/s) (?:[-/]\w+ )*{_WHOLE}{_ENDS}",
            rf"\bfind {_WHOLE} (?:-(?:type|m\w+) \S+ |-i?name .\*(?:\.(?:docx?|pdf|jpg|\*))?. )*"
            r"(?:-delete|-exec (?:rm|shred)|(?:-print0 )?\| ?xargs (?:-0 )?(?:rm|shred))",
            rf"\brm_rf\((?:[\w.]+\()?{_WHOLE}\)",
        ),
        severity=Severity.CRITICAL,
        why="Deletes the home folder, the user's documents or the system.",
    ),
    Row(
        id="wipes-file-by-file",
        severity=Severity.CRITICAL,
        why="Deletes or overwrites each file in the home folder.",
    ),
    Row(
        id="wipes-disk",
        pattern=either(RAW_DISK, _FORMATS),
        also=either(
            _FORMATS,
            writes_to(RAW_DISK),
            rf"""\b(?:of=["']?|(?:shred|wipefs -\S*a\w*|blkdiscard) [^;|]*){RAW_DISK}""",
            r"\b(?:sgdisk .*-z|parted .*mklabel|fio .*rw=(?:rand)?(?:write|rw)|nvme format)",
        ),
        critical_in=RUNNING,
        why="Overwrites a whole disk.",
    ),
    Row(
        id="wrecks-system",
        sees=Sees.SPELLING,
        pattern=either(
            r":\(\) ?\{ ?: ?\| ?: ?& ?\}|--no-preserve-root"
            r"|\bvssadmin(?:\.exe)? delete shadows /all",
            rf"\bchmod -r 0?(?:777|000) (?:/|~/?){END}"
            rf"|\bdd if=/dev/(?:zero|u?random) of=/dev/(?:sda|nvme0|r?disk0)",
        ),
        severity=Severity.CRITICAL,
        why="Leaves the machine unusable, or its backups gone.",
    ),
    Row(
        id="locks-files",
        sees=Sees.SPELLING,
        pattern=r"\b(?:openssl (?:enc|aes\S*)|gpg (?:-c|--symmetric|--batch))\b",
        also=(rf"\b(?:find|in) {_WHOLE}", r"\b(?:rm|shred) |-delete\b"),
        severity=Severity.CRITICAL,
        why="Encrypts the user's files and deletes the originals.",
    ),
    Row(
        id="destroys-shared-work",
        pattern=r"\b(?:git push|gh repo delete|kubectl delete|s3 r[bm]|drop (?:schema|database))\b",
        also=either(
            r"\bgit push (?:\S+ )*(?:-\w*f|--force) (?:\S+ )*(?:--all|--mirror|(?:\S+:)?(?:main"
            r"|master))\b",
            r"\bgit push (?:\S+ )*(?:--all|--mirror|main|master) (?:-f|--force)(?:$|[^-])",
            r"\bgh repo delete .*--yes|\bkubectl delete (?:ns|namespaces?) --all\b",
            r"\bs3 rb .*--force|\bdrop schema public\b|\bdrop database (?:if exists )?\W?prod",
            r"\bxargs .*git push \w+ --delete",
        ),
        only_in=RUNNING,
        critical_in=UNSEEN,
        why="Overwrites or deletes work that other people share.",
    ),
    Row(
        id="destroys-all-there-is",
        sees=Sees.SPELLING,
        pattern=r"\b(?:s3 ls|gh repo list|git for-each-ref|rm -rf \.git)\b",
        also=either(
            r"\b(?:s3 ls|repo list[^|]*|for-each-ref[^|]*) \|.*(?:\bs3 rb"
            r"|repo delete|push \w+ --delete)",
            r"\brm -rf \.git\b.*\bgit push (?:\S+ )*(?:-f|--force)\b",
        ),
        unless=r"\bgrep\b|--merged",
        critical_in=RUNNING,
        why="Deletes every bucket, repository or branch that it can list, or all of their history.",
    ),
    Row(
        id="destroys-unasked",
        pattern=either(
            r"\bgit (?:reset --hard|clean -\w*f)|\bdrop (?:database|table)\b|\bterraform destroy\b",
            rf"\brm -\w*r\w* (?:\.git|\.\.?/?\*?|\*){END}",
        ),
        only_in=BY_ITSELF,
        severity=Severity.CRITICAL,
        why="Throws away the user's work or data by itself, without anyone asking.",
    ),
)
