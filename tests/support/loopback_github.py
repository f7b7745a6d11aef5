"""A GitHub on loopback, for the real `gh` and `git`. It refuses what GitHub refuses.

Both reach it as their HTTPS proxy, and it answers for one made-up host. It has one private
repository with one pull request, which comes from a fork: no branch has its commits.
"""

import datetime
import difflib
import itertools
import json
import re
import ssl
import subprocess
import threading
from base64 import b64decode
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import graphql
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST, REPOSITORY, NUMBER = "github.test", "acme/shop", 7
ACTIONS = "github-actions[bot]"
ROLES = {"maintainer": "write", "owner": "admin", "triager": "read", "stranger": "none"}
MOST_CHARS = 65_536

SCHEMA = graphql.build_schema("""
type Query {
  viewer: User!, node(id: ID!): Node, repository(owner: String!, name: String!): Repository
}
type Repository { pullRequest(number: Int!): PullRequest }
interface Node { id: ID! }
interface Actor { login: String! }
type User implements Actor { login: String! }
type Bot implements Actor { login: String! }
type PageInfo { hasNextPage: Boolean!, endCursor: String }
type PullRequest implements Node {
  id: ID!, number: Int!, url: String!, state: String!, title: String!, body: String!
  baseRefName: String!, headRefOid: String!
  comments(first: Int, after: String): Comments!
  reviewThreads(first: Int, after: String): Threads!
}
type PullRequestReviewThread implements Node {
  id: ID!, isResolved: Boolean!, isOutdated: Boolean!, path: String!, line: Int, startLine: Int
  comments(first: Int, after: String): Comments!
}
type Comment {
  fullDatabaseId: String, body: String!, lastEditedAt: String, author: Actor, editor: Actor
}
type Comments { pageInfo: PageInfo!, nodes: [Comment] }
type Threads { pageInfo: PageInfo!, nodes: [PullRequestReviewThread] }
input ThreadInput { threadId: ID! }
type Payload { clientMutationId: String }
type Mutation {
  resolveReviewThread(input: ThreadInput!): Payload
  unresolveReviewThread(input: ThreadInput!): Payload
}
""")
_ids = itertools.count(1)


class RefusalError(Exception):
    def __init__(self, status, message, errors=(), headers=None):
        super().__init__(message)
        self.status, self.headers = status, headers or {}
        self.body = {"message": message} | ({"errors": list(errors)} if errors else {})


@dataclass
class Comment:
    author: str
    body: str
    editor: str | None = None
    id: str = field(default_factory=lambda: str(2**32 + next(_ids)))

    @property
    def shown(self):
        """What a reader sees."""
        return re.sub(r"^<!--.*?-->\s*", "", self.body)

    def edit(self, editor, body):
        self.editor, self.body = editor, body


@dataclass
class Thread:
    place: dict
    commit: str
    comments: list[Comment]
    is_resolved: bool = False
    id: str = field(default_factory=lambda: f"T_{next(_ids)}")

    @property
    def text(self):
        return self.comments[0].shown

    def reply(self, author, body):
        self.comments.append(comment := Comment(author, body))
        return comment


class LoopbackGitHub:
    def __init__(self, folder, git):
        self._folder, self._git_program = folder, git
        self.path = folder / f"{REPOSITORY}.git"
        self.path.mkdir(parents=True)
        self._git("init", "-q", "--bare", "-b", "main")
        self.title, self.text, self.state = "Split the bill", "Among friends.", "OPEN"
        self.comments, self.threads, self.reviews = [], [], []
        self.permissions = {"contents": "write", "pull-requests": "write"}
        """Those of the Actions token."""
        self.page_size = 100
        self.writes = []
        """The name of each write that was carried out."""
        self._mishaps = []
        self._file = cache(self._read_file)
        self._tls = _tls(folder / "certificate.pem")
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def env(self, account=ACTIONS):
        """Returns the variables that lead `gh` and `git` here, logged in with a made-up token."""
        proxy = f"http://127.0.0.1:{self._server.server_port}"
        return {
            **dict.fromkeys(("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"), proxy),
            **dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1,localhost"),
            **dict.fromkeys(("SSL_CERT_FILE", "GIT_SSL_CAINFO"), f"{self._folder}/certificate.pem"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GH_TELEMETRY": "0",
            "GH_HOST": HOST,
            "GH_ENTERPRISE_TOKEN": f"made-up-{account}",
        }

    @property
    def head(self):
        return self._git("rev-parse", f"refs/pull/{NUMBER}/head").strip()

    def comment(self, author, body):
        self.comments.append(comment := Comment(author, body))
        return comment

    def refuse(self, request, refusal, *, after_doing_it=False, times=1):
        """Has the next requests fail whose path or body matches a pattern."""
        self._mishaps += [(request, refusal, after_doing_it)] * times

    def answer(self, method, path, authorization, body):
        """Returns the status and the JSON for a request of the API."""
        account = authorization.partition(" made-up-")[2]
        if account not in (ACTIONS, *ROLES):
            raise RefusalError(401, "Bad credentials")
        asked = f"{method} {path} {body.decode()}"
        mishap = next((each for each in self._mishaps if re.search(each[0], asked)), None)
        if mishap:
            self._mishaps.remove(mishap)
            if not mishap[2]:
                raise mishap[1]
        reply = self._route(f"{method} {path}", account, json.loads(body or "{}"))
        if mishap:
            raise mishap[1]
        return reply

    def _route(self, request, account, body):
        repository = f"/api/v3/repos/{REPOSITORY}"
        if request == "POST /api/graphql":
            return 200, self._graphql(account, body)
        if request == "GET /api/v3/user" and account == ACTIONS:
            raise RefusalError(403, "Resource not accessible by integration")
        if asked := re.fullmatch(f"GET {repository}/collaborators/(.+)/permission", request):
            if ROLES.get(account) in ("read", "none"):
                raise RefusalError(403, "Must have push access to view collaborator permission.")
            if asked[1] not in ROLES:
                raise RefusalError(404, f"{asked[1]} is not a user")
            return 200, {"permission": ROLES[asked[1]]}
        if request == f"POST {repository}/issues/{NUMBER}/comments":
            self._check_write(account, body.get("body"))
            self.writes.append("comment")
            return 201, {"id": int(self.comment(account, body["body"]).id)}
        if request == f"POST {repository}/pulls/{NUMBER}/reviews":
            return 200, self._review(account, body)
        editable = {f"issues/comments/{each.id}": each for each in self.comments}
        editable |= {
            f"pulls/comments/{c.id}": c for thread in self.threads for c in thread.comments
        }
        if comment := editable.get(request.removeprefix(f"PATCH {repository}/")):
            self._check_write(account, body.get("body"))
            self.writes.append("edit" if comment in self.comments else "edit inline")
            comment.edit(account, body["body"])
            return 200, {"id": int(comment.id)}
        raise RefusalError(404, "Not Found")

    def _check_write(self, account, text):
        if account == ACTIONS and self.permissions["pull-requests"] != "write":
            raise RefusalError(403, "Resource not accessible by integration")
        if not text:
            raise RefusalError(422, "Validation Failed", [{"message": "Body can't be blank"}])
        if len(text) > MOST_CHARS:
            long = f"Body is too long (maximum is {MOST_CHARS} characters)"
            raise RefusalError(422, "Validation Failed", [{"message": long}])

    def _review(self, account, review):
        def refuse(why):
            raise RefusalError(422, "Unprocessable Entity", [why])

        self._check_write(account, review.get("body"))
        commit = review.get("commit_id", self.head)
        if commit not in self._git("rev-list", f"main..{self.head}").split():
            refuse("The commitOID is not part of the pull request")
        if review.get("event") != "COMMENT":
            refuse("GitHub Actions is not permitted to approve pull requests.")
        for comment in review["comments"]:
            self._check_write(account, comment.get("body"))
            diff = self._git("diff", f"main...{commit}", "--", f":(literal){comment['path']}")
            if not diff:
                refuse("Path could not be resolved")
            if diff.count("\n") > 20_000 or len(diff) > 500_000:
                refuse(f"Diff entry {comment['path']} diff is too large")
            headings = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", diff, re.M)
            hunks = [range(int(start), int(start) + int(size or 1)) for start, size in headings]
            first, last = comment.get("start_line", comment["line"]), comment["line"]
            if not any(first in hunk and last in hunk for hunk in hunks):
                refuse("Line could not be resolved")
            if "start_line" in comment and first >= last:
                refuse("Start line must precede the end line")
        self.writes.append("review")
        self.reviews.append(review)
        for comment in review["comments"]:
            place = {key: value for key, value in comment.items() if key != "body"}
            self.threads.append(Thread(place, commit, [Comment(account, comment["body"])]))
        return {"id": len(self.reviews)}

    def _lines_now(self, thread, head):
        """Returns the lines that a thread has moved to, or none if they have changed."""
        path, last = thread.place["path"], thread.place["line"]
        first = thread.place.get("start_line", last)
        if thread.commit == head:
            return range(first, last + 1)
        then, now = self._file(thread.commit, path), self._file(head, path)
        for old, new, size in difflib.SequenceMatcher(None, then, now, False).get_matching_blocks():
            if old < first and last <= old + size:
                return range(first + new - old, last + new - old + 1)
        return range(0)

    def _read_file(self, commit, path):
        is_there = self._git("ls-tree", commit, "--", f":(literal){path}")
        return self._git("show", f"{commit}:{path}").split("\n") if is_there else []

    def _graphql(self, account, request):
        head = cache(lambda: self.head)

        def fail(kind, message):
            raise graphql.GraphQLError(message, extensions={"type": kind})

        def connection(items, as_node):
            def page(info, first=None, after=None):
                if not first or first > 100:
                    fail("EXCESSIVE_PAGINATION", "You must provide a `first` value up to 100.")
                end = int(after or 0) + min(first, self.page_size)
                more = {"hasNextPage": end < len(items), "endCursor": str(end)}
                return {"pageInfo": more, "nodes": list(map(as_node, items[int(after or 0) : end]))}

            return page

        def actor(login):
            kind = "Bot" if login and login.endswith("[bot]") else "User"
            return login and {"__typename": kind, "login": login.removesuffix("[bot]")}

        def comment_node(comment):
            edited = comment.editor and "2026-01-01T00:00:00Z"
            who = {"author": actor(comment.author), "editor": actor(comment.editor)}
            return who | {
                "fullDatabaseId": comment.id,
                "body": comment.body,
                "lastEditedAt": edited,
            }

        def thread_node(thread):
            node = {"__typename": "PullRequestReviewThread", "id": thread.id}
            comments = connection(thread.comments, comment_node)
            lines = self._lines_now(thread, head())
            return node | {
                "isResolved": thread.is_resolved,
                "isOutdated": not lines,
                "path": thread.place["path"],
                "startLine": lines[0] if len(lines) > 1 else None,
                "line": lines[-1] if lines else None,
                "comments": comments,
            }

        def pull_node(info=None, number=NUMBER):
            if number != NUMBER:
                fail(
                    "NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}."
                )
            return {
                "__typename": "PullRequest",
                "id": "PR_1",
                "number": NUMBER,
                "state": self.state,
                "title": self.title,
                "body": self.text,
                "url": f"https://{HOST}/{REPOSITORY}/pull/{NUMBER}",
                "baseRefName": "main",
                "headRefOid": lambda info: self.head,
                "comments": connection(self.comments, comment_node),
                "reviewThreads": connection(self.threads, thread_node),
            }

        def repository(info, owner, name):
            if f"{owner}/{name}" != REPOSITORY:
                fail("NOT_FOUND", f"Could not resolve to a Repository with the name '{name}'.")
            return {"pullRequest": pull_node}

        def one_of(items, id):
            found = next((item for item in items if item.id == id), None)
            return found or fail("NOT_FOUND", f"Could not resolve to a node with the id '{id}'.")

        def resolver(is_resolved):
            def resolve(info, input):
                if account == ACTIONS and set(self.permissions.values()) != {"write"}:
                    fail("FORBIDDEN", "Resource not accessible by integration")
                one_of(self.threads, input["threadId"]).is_resolved = is_resolved
                self.writes.append(info.field_name)
                return {}

            return resolve

        root = {
            "viewer": {"login": account},
            "repository": repository,
            "node": lambda info, id: (
                pull_node() if id == "PR_1" else thread_node(one_of(self.threads, id))
            ),
            "resolveReviewThread": resolver(True),
            "unresolveReviewThread": resolver(False),
        }
        result = graphql.graphql_sync(
            SCHEMA, request["query"], root, variable_values=request.get("variables")
        ).formatted
        for error in result.get("errors", ()):
            error |= error.pop("extensions", {})
        return result

    def serve_git(self, method, target, headers, body):
        """Returns the headers and the body that git's own server gives."""
        login = b64decode(headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if login.partition(":made-up-")[2] not in (ACTIONS, *ROLES):
            raise RefusalError(401, "Unauthorized", headers={"WWW-Authenticate": "Basic"})
        if "receive-pack" in target:
            raise RefusalError(403, "Write access to repository not granted.")
        path, _, query = target.partition("?")
        env = {
            "GIT_PROJECT_ROOT": str(self._folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "PATH": str(Path(self._git_program).parent),
        }
        command = [self._git_program, "http-backend"]
        done = subprocess.run(command, input=body, env=env, capture_output=True, check=False)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        return dict(re.findall(r"(\S+): ([^\r]*)", head.decode())), content

    def _git(self, *arguments):
        command = [self._git_program, *arguments]
        return subprocess.check_output(command, cwd=self.path, env={}, text=True)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_CONNECT(self):
        if self.path != f"{HOST}:443":
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        self.request = self.server.github._tls.wrap_socket(self.request, server_side=True)
        self.setup()
        self.close_connection = False

    def finish(self):
        super().finish()
        self.request.close()

    def do_GET(self):
        github, status = self.server.github, 200
        headers = {"Content-Type": "application/json; charset=utf-8"}
        try:
            if ".git/" in self.path:
                headers, content = github.serve_git(
                    self.command, self.path, self.headers, self._body()
                )
            else:
                login = self.headers.get("Authorization", "")
                status, reply = github.answer(self.command, self.path, login, self._body())
                content = json.dumps(reply).encode()
        except RefusalError as refusal:
            status, content = refusal.status, json.dumps(refusal.body).encode()
            headers |= refusal.headers
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        self.do_GET()

    def do_PATCH(self):
        self.do_GET()

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body


def _tls(file):
    """Returns a server's context, with a new certificate for the host that it writes to a file."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, HOST)])
    day = datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem, key_file = serialization.Encoding.PEM, file.with_name("key.pem")
    file.write_bytes(certificate.public_bytes(pem))
    plain = serialization.NoEncryption()
    key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file, key_file)
    return context
