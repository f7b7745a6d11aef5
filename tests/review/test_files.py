"""Every changed file is reviewed, or left out for a reason that the change cannot bring about."""

import base64
import json
import random

import pytest

from durable_debate import ReviewRequest
from durable_debate.masking.texts import mask_keys
from durable_debate.models.left_out import needs_no_review
from durable_debate.review.change.diff_secrets import DiffSecrets
from durable_debate.review.change.diffs import parse_diff
from durable_debate.review.planning.request import review_config
from support.reviewing import checks, finding, quiet, read_change

BUG = "ratio = hits / 0"
FILLER = "".join(f"step_{number} = {number}\n" for number in range(20))
PICTURE = b"\x89PNG\r\n\0" + random.Random(0).randbytes(500)


def key_lines(seed=0):
    body = base64.b64encode(random.Random(seed).randbytes(590)).decode()
    return [body[start : start + 64] for start in range(0, len(body), 64)]


def pem(seed=0):
    begin, end = (f"-----{word} {'RSA PRIVATE'} KEY-----" for word in ("BEGIN", "END"))
    return [begin, *key_lines(seed), end]


def shown(change):
    return {file.path: file.new_lines for file in parse_diff(change.diff)}


def gaps(skipped):
    return sorted(path for path, why in skipped.items() if not needs_no_review(why))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("credentials/rotate.py", BUG),
        ("src/.secrets/loader.go", BUG),
        (".docker/Dockerfile", BUG),
        ("node_modules/left-pad/index.js", BUG),
        ("credentials/schema.json", '{"fields": ["user", "password"]}'),
        ("i18n/en/auth.json", '{"password": "password", "token": "Your token"}'),
        ("locales/de/credentials.json", '{"password": "Passwort"}'),
        ("routes/auth.json", '{"login": "/login", "passwordLabel": "Password"}'),
        (".npmrc", "save-exact=true\n_authToken=${NPM_TOKEN}"),
        (".env.example", "TOKEN=changeme"),
        ("credentials/go.mod", "require x v0.0.0-20220715151400-c0bba94af5f8"),
        ("credentials/limits.py", "RETRIES = 0"),
        ("credentials/login.py", 'password = form["password1"]\ncheck(password)'),
        (".docker/compose.yml", "environment:\n  POSTGRES_HOST_AUTH_METHOD: trust"),
        ("chart/templates/secrets.yaml", "password: {{ .Values.password }}"),
        (".github/workflows/secrets.yml", "on: push"),
        ("dhparam.pem", "-----BEGIN DH PARAMETERS-----\nMIIB\n-----END DH PARAMETERS-----"),
        ("paths.yml", '"/var/lib/service/releases/current/public/assets/images/thumbnails"'),
    ],
)
def test_a_name_that_only_sounds_secret_is_reviewed(repo, path, text):
    repo.commit({"README": "x\n"})
    repo.write({path: f"{text}\n"})

    change = read_change(repo.path)

    assert (change.skipped, change.secrets) == ({}, [])
    assert "\n".join(shown(change)[path].values()) == text


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".env", "DEBUG=hidden"),
        ("auth.json", '{"http-basic": {"username": "a", "password": "hidden1"}}'),
        ("credentials/prod.yml", "db:\n  pass: hidden 2 horse"),
        ("credentials/url.txt", "postgres://app:hidden@db/shop is the address"),
        (".env.production/db", "DB_PASSWORD=hidden1"),
        (".secrets/prod.sh", "export DB_PASSWORD=hidden1"),
        (".env.local.php", "<?php return ['APP_SECRET' => 'hidden1'];"),
        ("credentials/db.xml", "<db><password>$hidden1</password></db>"),
        ("services/messages/secrets.yml", "db_password: hidden1"),
        (".npmrc", "_authToken=hidden1"),
        ("i18n/auth.json", '{"x": "hidden0123456789abcdefghijkl"}'),
        ("deploy.txt", "\n".join(pem()).replace(key_lines()[1][:6], "hidden")),
    ],
)
def test_a_credential_file_is_left_out_and_gets_a_finding(repo, path, text):
    repo.commit({".gitignore": f"{path}\n"})
    repo.write({path: f"{text}\n"})
    repo.git("add", "--force", path)
    given = review_config(ReviewRequest(diff=repo.git("diff", "HEAD")))

    change = read_change(repo.path)

    assert "hidden" not in repr(change) + given.model_dump_json()
    for scope in (change, given.review_scope):
        assert [(claim.path, claim.severity) for claim in scope.secrets] == [(path, "high")]
        assert gaps(scope.skipped) == [path]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".envrc", "use hidden"),
        ("prod.tfvars", 'region = "hidden"'),
        (".secrets/db", "hidden"),
        ("credentials/users.csv", "user,password\nadmin,hidden"),
        ("credentials/db.yml", "password: hidden"),
    ],
)
def test_a_doubtful_file_is_a_gap_but_no_finding_and_its_deletion_is_neither(repo, path, text):
    repo.commit({"README": "x\n"})
    repo.write({path: f"{text}\n"})
    added = read_change(repo.path)
    repo.commit({})
    (repo.path / path).unlink()

    deleted = read_change(repo.path)

    assert (added.diff, added.secrets, gaps(added.skipped)) == ("", [], [path])
    assert (deleted.diff, deleted.secrets, gaps(deleted.skipped)) == ("", [], [])


def test_a_secret_that_is_added_to_a_tracked_file_gets_a_finding(repo):
    repo.commit({".env.test": "A=1\n"})
    repo.write({".env.test": "A=1\nDB_PASSWORD=hunter22\n"})

    assert [(c.path, c.start_line) for c in read_change(repo.path).secrets] == [(".env.test", 2)]


def test_another_key_store_is_another_finding(repo):
    repo.commit({"README": "x\n"})
    digests = set()
    for content in (PICTURE, PICTURE * 2):
        repo.write({"store.p12": content})
        digests |= {claim.file_digest for claim in read_change(repo.path).secrets}

    assert len(digests) == 2


FORMS = {
    "for .NET": lambda lines: json.dumps("\n".join(lines)).replace("+", "\\u002B"),
    "narrow": lambda lines: "\n".join(
        f"  {n}" for line in lines[1:-1] for n in (line[:32], line[32:])
    ).join([f"{lines[0]}\n", f"\n{lines[-1]}"]),
    "echoed": lambda lines: "\n".join(f'echo "{line}" >> key' for line in lines),
    "safe for an address": lambda lines: "\n".join(lines).replace("+", "-").replace("/", "_"),
    "a block": lambda lines: 'KEY = """' + "\n".join(lines) + '"""',
    "one line": lambda lines: f"KEY = {json.dumps(chr(10).join(lines))}",
    "joined": lambda lines: "KEY = " + " +\n    ".join(f'"{line}\\n"' for line in lines),
    "appended": lambda lines: "\n".join(f'key.append("{line}")' for line in lines),
    "indented": lambda lines: "key: |\n" + "\n".join(f"  {line}" for line in lines),
    "encrypted": lambda lines: "\n".join([lines[0], "Proc-Type: 4,ENCRYPTED", "", *lines[1:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_key_is_masked_and_the_lines_keep_their_numbers(form):
    text = f"before\n{FORMS[form](pem())}\n{BUG}\n"

    masked = mask_keys(text)

    body = "".join(key_lines())
    assert not any(body[at : at + 6] in masked for at in range(len(body) - 6))
    assert masked.split("\n").index(BUG) == text.split("\n").index(BUG)


def test_code_that_names_the_markers_is_not_masked():
    begin, *_, end = pem()
    text = f'if text.startswith("{begin}"):\n    readPrivateKeyFromPkcs8EncodedPem(text)\n'
    text += f'{"/" * 60}\n# See https://example.com/docs/security/certificates/import\ncut("{end}")'

    assert mask_keys(text) == text


@pytest.mark.parametrize("replaced", [0, 5, 11])
def test_a_hunk_within_a_key_shows_none_of_it(repo, replaced):
    old = pem()
    new = [
        line if number != replaced + 1 else key_lines(1)[replaced]
        for number, line in enumerate(old)
    ]
    repo.commit({"tls.py": FORMS["a block"](old) + f"\n{FILLER}"})
    repo.write({"tls.py": FORMS["a block"](new) + f"\n{FILLER}{BUG}\n"})
    given = review_config(ReviewRequest(diff=repo.git("diff")))

    change = read_change(repo.path)

    for diff in (change.diff, given.files[0].text):
        assert BUG in diff
        assert not any(line[:12] in diff for line in key_lines() + key_lines(1))
    assert [claim.start_line for claim in change.secrets] == [replaced + 2]


async def test_a_source_file_with_a_key_is_reviewed_and_a_new_key_fails_the_gate(reviews, repo):
    def seats(call):
        if call.stage == "check":
            return checks(call, "refute", quote="step_1 = 1")
        return {"findings": [finding("tls.py", BUG)]} if call.stage == "find" else None

    repo.commit({"tls.py": FILLER})
    repo.write({"tls.py": f"{FORMS['a block'](pem())}\n{BUG}\n{FILLER}"})
    first = await reviews(seats)
    dismissed = await reviews(quiet, *first.since, "--dismiss=F1", "--dismiss=F4")
    repo.write({"tls.py": f"{FORMS['a block'](pem(1))}\n{BUG}\n{FILLER}"})
    another = await reviews(quiet, *dismissed.since)
    repo.write({"tls.py": f"{BUG}\n{FILLER}"})
    removed = await reviews(quiet, *another.since)

    assert (first.standing, first.gaps) == ([("F1", "tls.py", 16), ("F4", "tls.py", 2)], [])
    assert key_lines()[3] not in first.sent
    assert [review.code for review in (first, dismissed, another, removed)] == [4, 0, 4, 0]
    assert [finding.id for finding in removed.record.fixed] == ["F5"]


async def test_a_dismissed_key_stays_dismissed_if_its_title_is_reworded(reviews, repo, monkeypatch):
    repo.commit({"tls.py": FILLER})
    repo.write({"tls.py": f"{FORMS['a block'](pem())}\n{FILLER}"})
    dismissed = await reviews(quiet, *(await reviews(quiet)).since, "--dismiss=F1")
    claim = DiffSecrets._claim
    monkeypatch.setattr(DiffSecrets, "_claim", lambda self, _, *rest: claim(self, "New", *rest))

    again = await reviews(quiet, *dismissed.since)

    assert (again.code, [(f.id, f.title) for f in again.record.findings]) == (0, [("F1", "New")])


async def test_dismissing_a_credential_file_closes_its_gap(reviews, repo):
    repo.commit({"a.py": "1\n"})
    repo.write({".env": "PORT=8000\n"})

    first = await reviews(quiet)
    second = await reviews(quiet, *first.since, "--dismiss", "F1")

    assert (first.code, first.gaps, second.code) == (4, [("file", ".env")], 0)


def test_a_key_that_was_there_before_is_no_finding(repo):
    repo.commit({"tls.py": f"{FORMS['a block'](pem())}\n"})
    repo.write({"tls.py": f"{FORMS['joined'](pem())}\n{BUG}\n"})

    change = read_change(repo.path)

    assert (change.secrets, BUG in change.diff) == ([], True)


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize(
    "rules",
    [
        {".gitattributes": "*.py -diff\n"},
        {".gitattributes": "* binary\n"},
        {".gitattributes": "*.py filter=lfs diff=lfs -text\n"},
        {".gitattributes": "* linguist-generated\n"},
        {"src/.gitattributes": "*.py -diff linguist-generated\n"},
        {".gitignore": "*.py\n"},
    ],
)
def test_no_rule_that_a_change_adds_hides_its_code(repo, rules, staged):
    repo.commit({"src/pay.py": FILLER, "src/gone.py": "guard()\n"})
    repo.write({"src/pay.py": f"{FILLER}{BUG}\n", 'src/né "w".py': f"{BUG}\n", "a.png": PICTURE})
    (repo.path / "src/gone.py").unlink()
    repo.git("add", "-A")
    repo.write(rules)
    repo.git("add", *rules)
    repo.git("config", "filter.lfs.clean", "false")

    change = read_change(repo.path, staged=staged)

    assert (shown(change)["src/pay.py"][21], shown(change)['src/né "w".py'][1]) == (BUG, BUG)
    assert ("-guard()" in change.diff, change.skipped) == (True, {"a.png": "is binary"})


def test_a_file_that_git_stores_as_a_new_pointer_is_read_from_the_working_tree_or_is_a_gap(repo):
    pointer = "version https://git-lfs.github.com/spec/v1\\noid sha256:1\\nsize 1\\n"
    base = repo.commit({"pay.py": "pass\n"})
    repo.git("config", "filter.lfs.clean", f"printf '{pointer}'")
    repo.commit({"pay.py": f"{BUG}\n", ".gitattributes": "*.py filter=lfs\n"})

    assert shown(read_change(repo.path, base))["pay.py"] == {1: BUG}
    assert gaps(read_change(repo.clone().path, base).skipped) == ["pay.py"]


def test_a_picture_outside_a_sparse_checkout_is_no_gap(repo):
    base = repo.commit({"src/a.py": "1\n"})
    repo.commit({"art/a.png": PICTURE})
    repo.git("sparse-checkout", "set", "src")

    assert read_change(repo.path, base).skipped == {"art/a.png": "is binary"}


def test_the_bases_attributes_hold_even_if_the_change_edits_them(repo):
    repo.commit({".gitattributes": "made/** linguist-generated\n", "made/a.py": "1\n"})
    repo.write({".gitattributes": "* linguist-generated\n", "made/a.py": "2\n", "b.py": "1\n"})

    change = read_change(repo.path)

    assert (list(shown(change)), gaps(change.skipped)) == ([".gitattributes", "b.py"], [])


@pytest.mark.parametrize(
    "content",
    [f"// \0\n{BUG}\n".encode(), f"\ufeff// é\r\n{BUG}\r\n".encode("utf-16-le"), f'"\r"\n{BUG}\n'],
)
def test_a_text_that_git_takes_for_binary_is_reviewed(repo, content):
    repo.commit({"a.js": "x\n"})
    repo.write({"a.js": content})

    assert shown(read_change(repo.path))["a.js"][2] == BUG


def test_what_cannot_be_shown_is_a_gap(repo):
    repo.commit({"was.js": "x\n", "a.png": PICTURE, "b.png": PICTURE[:200], ".env": "A=1\n"})
    repo.write({"was.js": f"/*{chr(0) * 99}*/{BUG}", "a.png": PICTURE * 2, ".env": "A=2\n"})
    repo.write({"new.js": f"/*{chr(0) * 9}*/{BUG}"})
    repo.write({"long.py": f"{BUG}\n" * 700_000, "two\nlines.py": BUG})
    (repo.path / "b.png").unlink()
    repo.git("init", "-q", "nested")

    change = read_change(repo.path)

    assert gaps(change.skipped) == [
        r"'two\nlines.py'",
        ".env",
        "long.py",
        "nested",
        "new.js",
        "was.js",
    ]
    assert (change.diff, change.secrets) == ("", [])


@pytest.mark.parametrize(("old", "new"), [("vendor/a.py", "a.py"), ("a.py", "vendor/a.py")])
def test_a_rename_takes_no_code_past_the_review(repo, old, new):
    repo.commit({old: f"{BUG}\n{FILLER}", "vendor/keep": "x\n"})
    repo.git("mv", old, new)
    given = review_config(ReviewRequest(diff=repo.git("diff", "HEAD"), exclude=["vendor/"]))

    change = read_change(repo.path, exclude=["vendor/"])

    assert (list(shown(change)), BUG in change.diff, gaps(change.skipped)) == (["a.py"], True, [])
    assert gaps(given.review_scope.skipped) == ["a.py"]


def test_a_given_diff_that_withholds_a_text_file_has_a_gap(repo):
    repo.commit({"pay.py": "pass\n", "logo.png": PICTURE, "blob": PICTURE})
    repo.write({"pay.py": BUG, "logo.png": PICTURE * 2, "blob": PICTURE * 2})
    repo.write({".gitattributes": "*.py -diff\n"})
    request = ReviewRequest(diff=repo.git("diff") + "\nOnly in new: added.py\n")

    alone, beside = (review_config(request, folder=f).review_scope for f in (None, repo.path))

    assert gaps(alone.skipped) == ["blob", "new/added.py", "pay.py"]
    assert gaps(beside.skipped) == ["new/added.py", "pay.py"]
