"""Tells the files that hold credentials from code that merely has such a name.

A doubtful file is kept from the seats. It takes more to report one as a finding.
"""

import re
from fnmatch import translate

from durable_debate.masking.scanner import known_keys

SECRET_FOLDERS = frozenset({".secrets", ".ssh", ".aws", ".gnupg", ".kube", ".docker"})
"""Where tools keep a person's logins."""


def _globs(text: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, text.split())))


_CERTAIN = _globs(
    """.env .env.local .env.*.local .env.prod .env.production .dev.vars .netrc _netrc .pypirc
    .pgpass .htpasswd .git-credentials *.p12 *.pfx *.jks *.keystore *.kdbx *.ppk id_rsa id_dsa
    id_ecdsa id_ed25519 *.tfstate *.tfstate.* oauth_creds.json"""
)
"""Names of files that exist to hold credentials."""
_LIKELY = _globs(
    """.env* *.env id_rsa* id_dsa* id_ecdsa* id_ed25519* *.tfvars credentials *credentials.json
    secrets.json secrets.toml secrets.yml secrets.yaml .secrets *.key *.pem"""
)
"""Names of files that are kept back unless they are plainly something else."""
_POSSIBLE = _globs("auth.json token.json .npmrc")
"""Names of files that are kept back if they seem to have a secret value."""
_TEMPLATE = _globs("*.example *.example.* *.sample *.template *.dist *.pub example.* sample.*")
_COMPOSE = _globs("compose*.y*ml docker-compose*.y*ml")
"""They are often kept in `.docker/`. Their passwords are masked."""
_SOURCE = re.compile(
    r"\.(?:py|pyi|[cm]?[jt]sx?|vue|svelte|go|mod|rs|java|kts?|scala|rb|php|pl|lua|r|cs|fs|swift"
    r"|dart|[ch]|[ch]pp|cc|mm?|exs?|erl|hs|clj|sh|bash|zsh|ps1|bat|sql|tf|proto|html|s?css|md|rst)$"
    r"|(?:^|/)(?:dockerfile|makefile)[^/]*$"
)
_TRANSLATIONS = re.compile(r"(?:^|/)(?:i18n|l10n|locales?|langs?|translations?|[a-z]{2})/")

_SECRET_WORD = r"(?:token|secret|pass(?:w(?:or)?d)?|pwd|(?<=[\w-])key|auth)\b"
_SECRET_VALUE = re.compile(
    rf"""(?:{_SECRET_WORD}|(?:token|secret|password)\w{{1,40}}+)["']?[ \t]*+(?:=>|[:=>])[ \t]*+"""
    r"""(?:"([^"\n]++)"|'([^'\n]++)'|([^\s"'<{\[][^\n<]*+))""",
    re.I,
)
_NO_SECRET = re.compile(
    r"[A-Z][^\W\d_A-Z][\D]*|true,?|false,?|null,?|basic|bearer|\$[{(].*|\$[A-Z_]+|[{<\[%].*|.*[^\0-\x7f].*"
)
"""Words for people, switches, and variables."""
_SECRET_COLUMN = re.compile(rf"(?=[^\n]*,)[\w ,\"]{{0,300}}{_SECRET_WORD}[\w ,\"]*+\n", re.I)
_RANDOM = re.compile(r"(?<![\w+-])(?=[\w+-]{0,200}?\d)(?=[\w+-]{0,200}?[A-Za-z])[\w+-]{24}", re.A)
_SETTING = re.compile(
    r"""\s*+(?:#.*|(?:export |set )?\w+ ?= ?(?:"[^"$]*"|'[^']*'|[^\s$(`]*);?)?\s*"""
)
_PUBLIC_BLOCK = re.compile(
    r"-----BEGIN [A-Z ]{0,40}(?:CERTIFICATE|PUBLIC KEY|PARAMETERS)[A-Z ]{0,40}-----[\w+/=\s]*+"
)


def is_source(path: str) -> bool:
    """Whether a file's name is that of code or documentation."""
    return bool(_SOURCE.search(path.lower()))


def is_named_for_credentials(path: str) -> bool:
    """Whether a file's name leaves no doubt, so that it need not be read."""
    name = path.lower().rpartition("/")[2]
    return bool(_CERTAIN.match(name)) and not (is_source(name) or _TEMPLATE.match(name))


def may_hold_credentials(path: str, text: str) -> bool:
    """Whether to keep a file from the seats. Its name makes it suspect, and its text decides."""
    if is_named_for_credentials(path):
        return True
    *folders, name = (path := path.lower()).split("/")
    is_likely = _LIKELY.match(name) or ".secrets" in folders
    is_in_a_suspect_folder = any(each in SECRET_FOLDERS or _LIKELY.match(each) for each in folders)
    is_suspect = is_likely or _POSSIBLE.match(name) or is_in_a_suspect_folder
    if not is_suspect or _TEMPLATE.match(name) or _COMPOSE.match(name):
        return False
    if is_source(name) and not name.startswith(".env"):
        is_only_settings = all(map(_SETTING.fullmatch, text.split("\n")))
        return is_only_settings and _may_have_a_secret(text)
    if name.endswith((".pem", ".key")):
        return "PRIVATE KEY" in text or not _PUBLIC_BLOCK.search(text)
    if _TRANSLATIONS.search(path) and name.endswith(("auth.json", "credentials.json")):
        return has_a_secret(text)  # There, "password" is a word to translate.
    is_no_store = "{{" in text or ".github" in folders  # A chart's template, or a workflow.
    return bool(is_likely and not is_no_store) or _may_have_a_secret(text)


def without_certificates(text: str) -> str:
    """Returns a text of the same length, with spaces for its certificates and public keys."""
    return _PUBLIC_BLOCK.sub(lambda block: " " * len(block[0]), text)


def has_a_secret(text: str) -> bool:
    """Whether a suspect file has a value that is surely one."""
    text = _PUBLIC_BLOCK.sub("", text)
    is_no_word = any(len(v) > 5 and re.search(r"\d|^\S{16}", v) for v in _secret_values(text))
    return is_no_word or bool(_RANDOM.search(text)) or any(known_keys(text))


def _may_have_a_secret(text: str) -> bool:
    is_one_value = re.fullmatch(r"(?=.*\d)[^\s{\[=]+", text.strip())
    return bool(
        has_a_secret(text) or is_one_value or _secret_values(text) or _SECRET_COLUMN.match(text)
    )


def _secret_values(text: str) -> list[str]:
    values = ("".join(spellings).strip() for spellings in _SECRET_VALUE.findall(text))
    return [value for value in values if not _NO_SECRET.fullmatch(value)]
