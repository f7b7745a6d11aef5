"""Tells the files that hold nothing but credentials from code that merely has such a name."""

import re
from fnmatch import translate

SECRET_FOLDERS = frozenset({".secrets", ".ssh", ".aws", ".gnupg", ".kube", ".docker"})
"""Where tools keep a person's logins."""

_GLOBS = """
    .env* *.env .dev.vars .netrc _netrc .pypirc .pgpass .htpasswd .git-credentials
    *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.ppk id_rsa* id_dsa* id_ecdsa* id_ed25519*
    *.tfstate *.tfstate.* *.tfvars credentials *credentials.json oauth_creds.json
    secrets.json secrets.toml secrets.yml secrets.yaml .secrets
""".split()  # noqa: SIM905
_NAMES = re.compile("|".join(map(translate, _GLOBS)))
_AMBIGUOUS_NAMES = re.compile(r"(?:auth\.json|token\.json|\.npmrc|.*\.pem)$")
_AMBIGUOUS_FOLDERS = SECRET_FOLDERS | {"credentials", ".env"}
_TRANSLATIONS = re.compile(r"(?:^|/)(?:i18n|l10n|locales?|langs?|translations?|messages)/")
_CODE = re.compile(
    r"\.(?:py|pyi|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|rb|php|pl|lua|r|cs|fs|swift|dart"
    r"|[ch]|[ch]pp|cc|mm?|exs?|erl|hs|clj|sh|bash|zsh|ps1|bat|sql|tf|proto|html|s?css|md|rst)$"
    r"|^(?:dockerfile|makefile)"
)
_NOT_SECRET = (".example", ".sample", ".template", ".dist", ".pub")

_SECRET_VALUE = re.compile(
    r"""(?:token|secret|passw(?:or)?d|pwd|key|auth|credential)[\w-]{0,40}+["']?\s*+[:=]\s*+"""
    r"""["']?([\x21\x23-\x26\x28-\x7e]{4,}+)["']?\s*+(?:[,}#;]|$)""",
    re.I | re.M,
)
_WORD_OR_VARIABLE = re.compile(r"[A-Z][a-z-]+\W?|true,?|false,?|null,?|[${<\[].*")
_RANDOM = re.compile(r"(?<![\w+-])(?=[\w+-]{0,200}?\d)(?=[\w+-]{0,200}?[A-Za-z])[\w+-]{24}", re.A)
_IN_AN_ADDRESS = re.compile(r"://[^\s/:@]{1,100}:[^\s/@$]{1,100}@")
_CERTIFICATE = re.compile(r"-----BEGIN (?:CERTIFICATE|PUBLIC KEY)-----[A-Za-z0-9+/=\s]*+")


def is_named_for_credentials(path: str) -> bool:
    """Whether a file's name alone is enough to keep it from the seats."""
    name = path.lower().rpartition("/")[2]
    is_translation = name.endswith((".json", ".yml", ".yaml")) and _TRANSLATIONS.search(
        path.lower()
    )
    return bool(_NAMES.match(name)) and not (_is_public(name) or is_translation)


def holds_credentials(path: str, text: str) -> bool:
    """Whether a file is for credentials. Where its name or folder only hints so, its text says."""
    if is_named_for_credentials(path):
        return True
    *folders, name = path.lower().split("/")
    is_suspect = (
        _NAMES.match(name) or _AMBIGUOUS_NAMES.match(name) or _AMBIGUOUS_FOLDERS & {*folders}
    )
    if not is_suspect or _is_public(name) or not text.strip():
        return False
    if name.endswith(".pem"):
        return "PRIVATE KEY" in text or not _CERTIFICATE.search(text)
    text = _CERTIFICATE.sub("", text)
    if _TRANSLATIONS.search(path.lower()):  # There, "password" is a word to translate.
        return bool(_RANDOM.search(text))
    values = [v for v in _SECRET_VALUE.findall(text) if not _WORD_OR_VARIABLE.fullmatch(v)]
    is_one_value = re.fullmatch(r"[^\s{\[=]+", text.strip())
    return bool(values or is_one_value or _RANDOM.search(text) or _IN_AN_ADDRESS.search(text))


def _is_public(name: str) -> bool:
    return bool(_CODE.search(name)) or name.endswith(_NOT_SECRET)
