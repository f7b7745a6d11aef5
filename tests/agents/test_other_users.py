"""What another user of the machine can see while the real CLIs work on a question."""

from support import forked, real_clis
from support.homes import says
from support.other_user import OtherUser

_LOOK = "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ; find /tmp/debate-* -type f -exec cat {} +"


def test_no_word_of_a_debate_is_on_a_command_line_or_in_an_open_temporary_file(home, api):
    real_clis.install(home, api)
    home.env[forked.UNFORKED_SERVICE] = "1"
    (home.user / "notes.txt").write_text("zqpeek attached")
    seen = []
    with OtherUser() as other:

        def answer(request):
            seen.append(other.run("/bin/sh", "-c", f"({_LOOK}) | tr -cd '[:print:]'").stdout)
            return says("zqpeek yes")

        api.answer = answer
        seats = ("-a", "claude", "-a", "gemini", "-a", "codex", "--rounds", "0")
        # The fixture forks the command, so its own arguments are on no command line.
        record = home.json("zqpeek?", *seats, "-f", "notes.txt", "--choices", "zqpeek yes,no")

    assert record["status"] == "completed"
    assert all(flag in "".join(seen) for flag in ("--system-prompt-file", "--acp", "--ephemeral"))
    assert ["zqpeek" in text for text in seen] == [False] * len(seen)
