"""A repository's tools, on files that are only in memory."""

from durable_debate.tools.toolbox import Toolbox


class Files(dict):
    """As much of a snapshot as listing and reading need."""

    def size(self, path):
        return len(self[path])


def toolbox_of(files, **limits):
    return Toolbox(Files(files), **limits)
