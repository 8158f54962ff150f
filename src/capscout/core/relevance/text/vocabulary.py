"""Word lists that the text analysis uses: stop words, abbreviations and classes of verbs."""

from collections.abc import Mapping

_ENGLISH = """
    a about above after again against all almost along already also although always am among an and
    another any anybody anyone anything anyway are aren around as at be because been before being
    below between both but by can cannot could couldn did didn do does doesn doing don done during
    each eg either else etc even ever every few for from further goes going had hadn has hasn have
    haven having he hello her here hers herself hey hi him himself his how however ie if in into is
    isn it its itself just kindly let ll may maybe me might mine more most much must my myself need
    needed needs neither no nor not of off ok okay on once only onto or other others our ours
    ourselves out over own per perhaps please pls plz quite rather re really same shall she should
    shouldn since so some somebody somehow someone something such than thank thanks that the
    their theirs them themselves then there these they this those though through thus to too
    under until up upon us ve very via want wanted wants was wasn we were weren what
    whatever when whenever where whether which while who whom whose why will with within without
    won would wouldn yes yet you your yours yourself
"""
# French, German, Spanish and Portuguese, without accents, except those that are English terms.
_OTHERS = """
    au aux avec ce ces cette dans des du elle est et je la le les ma mes moi mon ne nous pas pour
    que qui sont sur un une vous
    auf aus bei bitte das dem den der die ein eine einem einen einer fur ich im ist mein meine mir
    mit nach nicht oder sie und von wie zu zum zur
    como con de del el en es esta este las los mi mis para por se su una
    ao da em meu minha na nao um uma
"""
STOP_WORDS = frozenset((_ENGLISH + _OTHERS).split())

# These are expanded in both tasks and candidates, so either may use either form.
ABBREVIATIONS: Mapping[str, str] = {
    "2fa": "two factor authentication",
    "a11y": "accessibility",
    "adr": "architecture decision record",
    "app": "application",
    "auth": "authentication",
    "authn": "authentication",
    "authz": "authorization",
    "config": "configuration",
    "cpp": "c++",
    "crypto": "cryptocurrency",
    "csharp": "c#",
    "db": "database",
    "dep": "dependency",
    "dev": "development",
    "dir": "directory",
    "doc": "document",
    "docx": "docx word",
    "e2e": "end to end",
    "env": "environment",
    "eval": "evaluation",
    "fsharp": "f#",
    "gcp": "google cloud",
    "gh": "github",
    "golang": "go",
    "i18n": "internationalization",
    "iac": "infrastructure as code",
    "img": "image",
    "info": "information",
    "infra": "infrastructure",
    "jpg": "jpeg",
    "ipynb": "jupyter notebook",
    "js": "javascript",
    "k8s": "kubernetes",
    "kube": "kubernetes",
    "l10n": "localization",
    "lib": "library",
    "md": "markdown",
    "ml": "machine learning",
    "mongo": "mongodb",
    "msg": "message",
    "nlp": "natural language processing",
    "o11y": "observability",
    "oom": "out of memory",
    "otel": "opentelemetry",
    "pentest": "penetration test",
    "perf": "performance",
    "pg": "postgresql",
    "pic": "picture",
    "pkg": "package",
    "postgres": "postgresql",
    "powerbi": "power bi",
    "ppt": "powerpoint",
    "pptx": "powerpoint",
    "pr": "pull request",
    "prod": "production",
    "psql": "postgresql",
    "py": "python",
    "regexp": "regex",
    "repo": "repository",
    "spec": "specification",
    "stats": "statistics",
    "stt": "speech to text",
    "tdd": "test driven development",
    "ts": "typescript",
    "tts": "text to speech",
    "vuln": "vulnerability",
    "xls": "excel",
    "xlsx": "excel",
    "yml": "yaml",
    # The stemmer does not know these inflections.
    "analyses": "analyze",
    "analysis": "analyze",
    "analyzer": "analyze",
    "children": "child",
    "indices": "index",
    "matrices": "matrix",
}

_PREPOSITIONS = """
    about across after against around as at before between by during for from in inside into of on
    onto over per through to under using via with within without
"""
_DETERMINERS = """
    a all an any each every her his it its me my our some that the their them these this those us
    your
"""
PREPOSITIONS, DETERMINERS = frozenset(_PREPOSITIONS.split()), frozenset(_DETERMINERS.split())

# Common verbs, by the effect that they have on their object.
EFFECTS: Mapping[str, str] = {
    "read": "get fetch retrieve list query search find lookup look read show view display count "
    "check see tell suggest recommend provide give know",
    "create": "create add insert register generate make write build draft produce",
    "update": "update edit modify change rename replace set",
    "delete": "delete remove erase purge cancel clear drop destroy teardown wipe",
    "send": "send publish upload notify post",
    "convert": "convert translate transcribe transform migrate port turn rewrite",
    "buy": "buy purchase book reserve pay order",
    "merge": "merge combine join deduplicate",
    "set up": "setup configure provision initialize bootstrap scaffold",
    "mend": "fix debug repair troubleshoot diagnose",
    "block": "block ban disable deactivate",
    "enable": "enable activate",
}
