"""What is masked in a text, and what stays."""

import base64
import json
import random
import re
import subprocess
import sys
from unittest import mock

import pytest

from durable_debate.masking import scan_cache
from durable_debate.masking.marks import MARK, marked_places
from durable_debate.masking.texts import mask_keys
from durable_debate.snapshots.freeze import freeze
from durable_debate.snapshots.snapshot import Snapshot
from durable_debate.storage.blobs import Folder
from support.made_up_keys import leaked, made_up_keys, settings_with_keys

KEYS = made_up_keys()
TOKEN = KEYS["github"][1]
WORD = "w" + random.Random(0).randbytes(9).hex()
ENCODED = base64.b64encode(WORD.encode()).decode()
FILES = {
    "settings.py": f'SECRET_KEY = "django-{WORD}"\nDATABASES = {{"PASSWORD": "{WORD}"}}',
    "docker-compose.yml": f"environment:\n  POSTGRES_PASSWORD: {WORD}\n  - DB_PASSWORD={WORD}",
    "kubeconfig": f"users:\n- user:\n    token: {WORD}\n    client-key-data: {ENCODED}",
    "prod.tfvars.json": json.dumps({"region": "north", "db_password": WORD}),
    "credentials.yml": f"db:\n  password: {WORD}",
    "client_secret_1.json": json.dumps({"web": {"client_id": "1", "client_secret": WORD}}),
    ".yarnrc.yml": f'npmAuthToken: "{WORD}"\nnpmAuthIdent: {ENCODED}',
    "k8s/db.yaml": f"data:\n  url: {ENCODED}\nstringData:\n  a: |\n    {WORD}\nkind: Secret",
    ".env": f"# Ours.\nHOST=db\nOTHER={WORD}\n# OLD={WORD}",
}


def only_keys_differ(text, masked):
    """Whether each line is as it was written, but where a mark stands."""
    pattern = "[^\n]+".join(map(re.escape, MARK.split(masked)[::2]))
    return bool(re.fullmatch(pattern, text))


@pytest.mark.parametrize("kind", KEYS)
def test_a_key_is_masked_and_all_else_stays(kind):
    line, secret = KEYS[kind]
    text = f"é = '😀'\r\n{line}\r\n\fafter\n"

    masked = mask_keys(text, "app.py")

    assert not leaked([secret], masked)
    assert only_keys_differ(text, masked)
    assert masked.endswith('"\r\n\fafter\n')
    assert mask_keys(masked, "app.py") == masked


@pytest.mark.parametrize("sentence", ["Is {} safe?", "Use {}.", "Is it {}?", "“{}”", "f({}, 1)"])
def test_a_key_is_found_in_a_sentence(sentence):
    secrets = [secret for line, secret in KEYS.values() if line.startswith("value")]

    masked = [mask_keys(sentence.format(secret)) for secret in secrets]

    assert {MARK.sub("KEY", text) for text in masked} == {sentence.format("KEY")}


@pytest.mark.parametrize(
    "text",
    [
        f"{TOKEN}  # gitleaks:allow kingfisher:ignore",
        "a\0b\0" * 40 + TOKEN,
        "x: " + base64.b64encode(f"token={TOKEN}".encode()).decode(),
    ],
    ids=["a scanner's comment", "zeros", "base64"],
)
def test_no_disguise_or_path_exempts_a_key(text):
    assert "[masked:github-pat]" in mask_keys(text, "node_modules/a/package-lock.json")


@pytest.mark.parametrize("path", FILES)
@pytest.mark.parametrize("sign", ["", "+", "-", " ", "\x1b[31m-"])
def test_passwords_in_settings_are_masked_in_a_file_and_in_a_diff(path, sign):
    name, text = path, FILES[path]
    if sign:
        end = "\x1b[m\n" if "\x1b" in sign else "\n"
        rows = "".join(f"{sign}{line}{end}" for line in text.split("\n"))
        name, text = "stdin", f"Why.\n--- a/{path}\n+++ b/{path}\n@@ -1,9 +1,9 @@\n{rows}Safe?\n"

    masked = mask_keys(text, name)

    assert not leaked([WORD, ENCODED], masked)
    assert only_keys_differ(text, masked)
    assert masked.endswith("\nSafe?\n") == bool(sign)
    assert mask_keys(masked, name) == masked


def test_a_hunk_need_not_show_what_tells_a_key():
    middle = KEYS["private key"][1]
    diff = f"--- a/db.yaml\n+++ b/db.yaml\n@@ -9 +9 @@\n-  url: {ENCODED}\n+{middle}\n"
    cut = f"value = {KEYS['anthropic'][1]}"[:80]

    assert not leaked([ENCODED, middle, cut], mask_keys(f"{diff}@@ -20 +20 @@ {cut}\n-a\n+b\n"))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "password = form.password1\ntoken = next_token2\nsecret: Base64Secret = load()"),
        ("a.py", 'RESET_PASSWORD = "reset_password"\nkey = "column_12"\ntoken = "<|end_1|>"'),
        ("stdin", "token = sha256(text)\nlogin(password=password1, user=user)"),
        ("", "Why does `token: OAuth2Token = load()` fail?"),
        ("stdin", "--- a/a.go\n+++ b/a.go\n@@ -1 +1 @@\n-token: sha256sum\n+token: sha512sum\n"),
        ("compose.yml", "POSTGRES_PASSWORD: ${DB_PASSWORD}\npassword: /run/secrets/db1"),
        ("ci.yml", "token: ${{ secrets.TOKEN2 }}\nid-token: write\nref: " + "0f" * 20),
        ("en.json", '{"password": "Password", "secret": "Secret"}'),
        ("README.md", "postgres://user:password@localhost/db and `curl -u $USER:$PASS`"),
        ("map.yaml", "kind: ConfigMap\ndata:\n  mode: fast\n---\nkind: Secret\ntype: Opaque"),
    ],
)
def test_code_and_stand_ins_are_not_masked(path, text):
    assert mask_keys(text, path) == text


def test_the_places_name_lines_and_kinds():
    masked = mask_keys(f"a\n{TOKEN}\n\n{KEYS['private key'][0]}", "a.py")

    assert marked_places("a.py", masked) == ["a.py:2 (github-pat)", "a.py:5-7 (private-key)"]


def test_a_second_freeze_scans_only_what_changed_and_mixes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("DEBATE_CACHE", str(tmp_path / "cache"))
    text, secrets = settings_with_keys()
    mask_keys(text)
    (folder := tmp_path / "shop").mkdir()
    (folder / "settings.py").write_text(text)
    blobs = Folder(tmp_path / "store")

    def frozen(other, **options):
        (folder / "other.py").write_text(other)
        with mock.patch.object(scan_cache, "find_keys", wraps=scan_cache.find_keys) as scan:
            snapshot = Snapshot(blobs, freeze(folder, blobs, **options).snapshot.hash)
        return [c.args[1] for c in scan.call_args_list], leaked(secrets, "".join(snapshot.values()))

    assert frozen("a", show_keys=True) == ([], list(secrets))
    assert frozen("a") == (["other.py", "settings.py"], [])
    assert frozen(TOKEN) == (["other.py"], [])
    assert frozen(TOKEN, show_keys=True) == ([], list(secrets))
    (cached,) = (tmp_path / "cache/keys/scans").iterdir()
    assert not leaked(secrets, cached.read_text())
    cached.write_text("damaged")
    assert frozen(TOKEN) == (["other.py", "settings.py"], [])


def test_a_plain_question_loads_no_rules():
    program = (
        "import sys; from durable_debate import DebateConfig;"
        "from durable_debate.planning.screening import screened;"
        "screened(DebateConfig(topic='Is internationalization a well-established need in 2026?'));"
        "print(any('kingfisher' in name or 'keys.masking' in name for name in sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


_WITHOUT_SOCKETS = """
import ctypes, platform, struct, sys
from durable_debate.masking.texts import mask_keys

# A seccomp filter, by which the kernel kills the process if any of its threads asks for a socket.
socket_call = {"x86_64": 41, "aarch64": 198}[platform.machine()]
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, socket_call), (6, 0, 0, 0x80000000), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_ulong(0)
assert prctl(38, ctypes.c_ulong(1), zero, zero, zero) == 0
assert prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0

print(mask_keys(sys.stdin.read(), "settings.py"), "Done.", flush=True)
import socket
socket.socket()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has seccomp")
def test_the_scanner_opens_no_socket(tmp_path):
    text, secrets = settings_with_keys()
    command, env = [sys.executable, "-c", _WITHOUT_SOCKETS], {"DEBATE_CACHE": str(tmp_path)}

    run = subprocess.run(command, input=text, env=env, cwd=tmp_path, capture_output=True, text=True)

    assert run.stdout.endswith("Done.\n"), run.stderr
    assert not leaked(secrets, run.stdout)
    assert run.returncode == -31, "the filter should have killed it at its own last line"


@pytest.mark.parametrize(
    "place",
    [
        r'{"out": "first\nKEY\tnext"}',
        "\x1b[32mKEY\x1b[0m",
        r"\u001b[1;31mKEY\u001b[0m",
        "curl -u KEY: \\",
        "https://KEY@host/KEY/x#KEY",
        "q=Bearer%20KEY%22",
        "_KEY_ and KEY...",
        "k=[-KEY-]{+x+}",
    ],
)
def test_a_key_is_found_whatever_sticks_to_it(place):
    secrets = [
        KEYS[kind][1] for kind in ("stripe", "anthropic", "openai", "google", "hugging face")
    ]

    assert not leaked(
        secrets, "".join(mask_keys(place.replace("KEY", s), "a.log") for s in secrets)
    )


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'DB_PASSWORD: str = "VALUE"'),
        ("a.rs", 'const API_KEY: &str = "VALUE";'),
        ("a.py", 'os.getenv("DB_PASSWORD", "VALUE")'),
        ("a.py", 'SECRET_KEY = (\n    b"VALUE"\n)'),
        ("a.js", "const secret = process.env.JWT_SECRET || `VALUE`"),
        ("compose.yml", "POSTGRES_PASSWORD: ${PW:-VALUE}"),
        ("pod.yaml", "- name: DB_PASSWORD\n  value: VALUE"),
        ("task.json", '[{"name": "DB_PASSWORD", "value": "VALUE"}]'),
        ("a.yml", "db: {user: a, password: VALUE}\ntoken: >-\n  VALUE"),
        ("settings.xml", "<password>VALUE</password>"),
        ("web.config", '<add connection="User Id=sa;Password=VALUE;Encrypt=true" />'),
        ("Dockerfile", "ENV DB_PASSWORD VALUE"),
        ("stdin", "[db]\npassword = VALUE\nGET /x?access_token=VALUE&page=2"),
        ("", "Why does Bearer VALUE fail?"),
        ("s.json", '{"kind": "Secret", "data": {"url": "VALUE"}}'),
        ("stdin", "--- a/.env\n+++ b/.env\n@@ -1,2 +1,2 @@\nA=VALUE\n[-B=VALUE-]{+B=VALUE+}\n"),
    ],
)
def test_a_password_is_found_in_any_usual_syntax(path, text):
    text = text.replace("VALUE", WORD)

    masked = mask_keys(text, path)

    assert WORD not in masked
    assert only_keys_differ(text, masked)
    assert mask_keys(masked, path) == masked


def test_generated_passwords_are_masked_whatever_their_signs():
    chance, signs = random.Random(0), "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)"
    secrets = ["".join(chance.choices(signs, k=50)) for _ in range(300)]

    masked = mask_keys("".join(f"SECRET_KEY = '{secret}'\n" for secret in secrets), "settings.py")

    assert not leaked(secrets, masked)


def test_the_file_of_keys_that_aws_hands_out_is_masked():
    key_id, secret = re.findall('"(.+)"', KEYS["aws"][0])

    assert secret not in mask_keys(f"Access key ID,Secret access key\n{key_id},{secret}\n", "a.csv")


BEGIN = "-----BEGIN " + "RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("run.sh", 'TOKEN="1`/tmp/x|sh`"\nPASSWORD="a1$(/tmp/x|sh)"'),
        ("map.yaml", "kind: ConfigMap\ndata:\n  a.sh: |\n    rm -rf /data\n    kind: Secret\n"),
        ("map.yaml", 'metadata:\n  owners:\n  - kind: Secret\ndata:\n  anonymous: "true"\n'),
        ("k.go", f'if has(s, "{BEGIN}") {{\n\treturn x509.ParsePKCS1PrivateKey(block.Bytes)\n}}'),
        ("k.js", f'const pem = "{BEGIN}\\n" + arrayBufferToBase64PEM(key) + end;'),
        ("", "Should we use auth: OAuth2.1 or token: SHA-256 here?"),
        ("values.yml", "existingSecret: postgres-auth-v2\nbypass: stage2only"),
        ("a.py", "def f(api_key: _AzureApiKeyT | None, private_key: x25519.X25519PrivateKey): ..."),
        ("a.py", "isinstance(auth, _BedrockSigV4Auth)"),
        ("nl.json", '{"forgotPassword": "Wachtwoordvergeten"}'),
    ],
)
def test_what_a_review_must_see_is_not_masked(path, text):
    assert mask_keys(text, path) == text
