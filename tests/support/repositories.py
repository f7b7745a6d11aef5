"""A git repository for a test to fill."""

import subprocess


class Repository:
    def __init__(self, path, program):
        self.path, self.program = path, program
        path.mkdir(exist_ok=True)

    def git(self, *arguments):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        command = [self.program, *who, *arguments]
        return subprocess.check_output(command, cwd=self.path, text=True).strip()

    def write(self, files):
        for name, content in files.items():
            (file := self.path / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")
        return self.git("rev-parse", "HEAD")

    def clone(self, *options):
        copy = Repository(self.path.with_name("clone"), self.program)
        copy.git("clone", "-q", *options, self.path.as_uri(), ".")
        return copy
