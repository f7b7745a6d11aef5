"""Files and folders, as people have them."""

import io
import os
from pathlib import Path

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from durable_debate.attachments import read_attachments
from durable_debate.files.lines import pages_of
from durable_debate.protocols import catalog
from durable_debate.settings import Settings
from support.homes import says

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def write(files):
    for name, content in files.items():
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def attach(*paths):
    told = []
    return {file.name: file.text for file in read_attachments(paths, told.append)}, "\n".join(told)


def pdf(*texts, password=None):
    writer, name = PdfWriter(), NameObject
    font = {name("/Subtype"): name("/Type1"), name("/BaseFont"): name("/Helvetica")}
    for text in texts:
        page, content = writer.add_blank_page(200, 200), StreamObject()
        content.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
        fonts = DictionaryObject({name("/F1"): DictionaryObject(font)})
        page[name("/Resources")] = DictionaryObject({name("/Font"): fonts})
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            (text, encoding)
            for text in ("Привет, Щи\n日本\n", "日本語です。\n😀 ok\n")
            for encoding in ENCODINGS
        ),
        ("Café “crème” – 5 €\nnaïve\n", "cp1252"),
        ("Il caffè è già pronto, però.\n", "cp1252"),
        ("Czy żółw jest szybszy niż koń?\n", "cp1250"),
        ("Привет, как дела? Пишем документ\n", "cp1251"),
        ("日本語の文章です。\n", "shift_jis"),
        ("中国的首都是哪里\n", "gbk"),
        (
            "\x1b[31mÉchec\x1b[0m du test de la base de données, qui ne répond plus.\n"
            + "ok\n" * 30,
            "utf-8",
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text, encoding):
    write({"a.txt": text.replace("\n", "\r\n").encode(encoding)})

    files, notices = attach("a.txt")

    assert files == {"a.txt": text}
    assert ("a.txt is not UTF-8, and was read as" in notices) != encoding.startswith("utf-8")


@pytest.mark.parametrize("stray", [b"\xff", b"\x92", b"\xe9", b"\xa0", "€".encode()[:2]])
@pytest.mark.parametrize(
    "text",
    ["Zoë", "Größe über alles – für Müller", "Привет", "日本語の文章", "ok\n" * 99_000 + "é"],
    ids=lambda text: text[:6],
)
def test_a_stray_byte_spoils_nothing_else_in_a_utf8_file(text, stray):
    write({"a.txt": text.encode() + b"\nit" + stray + b"s\n"})

    files, notices = attach("a.txt")

    assert files == {"a.txt": f"{text}\nit\ufffds\n"}
    assert "a.txt has bytes that are not UTF-8" in notices


@pytest.mark.parametrize("encoding", [*ENCODINGS, "cp1252"])
def test_so_do_config_and_protocol_files(encoding):
    files = {
        "config.toml": '[defaults]\nchoices = ["sí", "no"]\n',
        "p.toml": '[[stages]]\nkind = "speak"\nname = "s"\ninstruction = "¿Qué?"\n',
    }
    write({name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()})

    assert Settings({"DEBATE_HOME": "."}).file.defaults.choices == ["sí", "no"]
    assert catalog.read(Path("p.toml")).stages[0].instruction == "¿Qué?"


def test_an_encoding_that_is_named_overrules_the_guess():
    write({"a.txt": "Ořech".encode("cp852")})

    assert read_attachments(["a.txt"], pytest.fail, "cp852")[0].text == "Ořech"


def test_a_folder_follows_gitignore_and_says_what_else_it_left_out():
    key = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "A" * 64
    write({".git/info/exclude": "mine.txt", ".gitignore": "*.log\nbuild/\n", "outside.txt": "x"})
    write({"app/.gitignore": "!keep.log\n/top.txt", "app/logo.png": PNG, "app/deploy.txt": key})
    names = (
        "main.py a.log keep.log top.txt sub/top.txt build/b.py mine.txt .env .env-prod .ssh/config"
    )
    write({f"app/{name}": name for name in names.split()})
    Path("app/link.txt").symlink_to("../outside.txt")
    os.mkfifo("app/pipe")

    files, told = attach("app", "app/main.py")

    assert list(files) == ["app/.gitignore", "app/keep.log", "app/main.py", "app/sub/top.txt"]
    assert "may hold secrets: app/.env, app/.env-prod, app/.ssh, app/deploy.txt" in told
    assert all(name in told for name in ("app/logo.png", "app/link.txt", "app/pipe"))
    assert list(attach("app/build", "app/.env")[0]) == ["app/build/b.py", "app/.env"]


@pytest.mark.parametrize("glob", ["gen", "gen/", "./gen", "app/gen", "./app/gen/*", "*.pb.py"])
def test_exclude_starts_from_the_folder_or_from_here(glob):
    write({"app/main.py": "x", "app/gen/a.pb.py": "x"})

    assert [file.name for file in read_attachments(["app"], pytest.fail, exclude=[glob])] == [
        "app/main.py"
    ]


def test_exclude_holds_for_a_named_file_too_and_says_so():
    write({"a.py": "x", "uv.lock": "x"})

    files = read_attachments(["a.py", "uv.lock"], (told := []).append, exclude=["*.lock"])

    assert [file.name for file in files] == ["a.py"]
    assert told == ["Left out, as it matches --exclude: uv.lock"]


def test_a_pdf_gives_its_text_and_owns_up_to_pages_without_any():
    write({"a.pdf": pdf("First page", "", "Last page")})

    assert pages_of(attach("a.pdf")[0]["a.pdf"]) == [
        "First page",
        "[Page 2 has no text that can be read.]",
        "Last page",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, r"thing cannot be read \(No such file"),
        (b" \n", "thing is empty"),
        (b"Plain words, and\0 one stray byte.\n\n", "thing is binary"),
        (PNG, "thing is binary"),
        (b"text " * 5_000 + PNG, "thing is binary"),
        (pdf(""), "thing is a PDF with no text"),
        (pdf("Hello")[:200], "thing is a PDF that is locked or damaged"),
        (pdf("Hello", password="secret"), "thing is a PDF that is locked or damaged"),
        (b"x" * 10_000_001, "thing is over the limit of 10 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_attached_is_named(content, message):
    write({} if content is None else {"thing": content})

    with pytest.raises(ValueError, match=message):
        attach("thing")


def test_a_pdf_is_not_read_past_a_limit(monkeypatch):
    write({"long.pdf": pdf(*["Ten bytes."] * 30)})
    read = []
    monkeypatch.setattr("pypdf.PageObject.extract_text", lambda page: read.append(1) or "x" * 10)

    monkeypatch.setattr("durable_debate.files.reading.MAX_FILE_BYTES", 45)
    with pytest.raises(ValueError, match="is over the limit"):
        attach("long.pdf")
    monkeypatch.setattr("durable_debate.files.reading._MAX_PDF_PAGES", 29)
    with pytest.raises(ValueError, match="limit of 29 pages"):
        attach("long.pdf")

    assert len(read) == 5


def test_endless_input_and_too_many_files_are_refused():
    write({f"many/{n}": "x" for n in range(1_001)})

    for path, message in [("/dev/zero", "is binary"), ("many", "limit of 1,000 files")]:
        with pytest.raises(ValueError, match=message):
            attach(path)


def test_a_piped_diff_and_a_question_from_a_file_reach_every_seat_as_quoted_text(shared_home):
    script = shared_home.script({"*": says("yes")})
    (shared_home.user / "question.txt").write_text("Safe to merge?\n", "utf-16")
    arguments = (
        "--topic-file",
        "question.txt",
        "-a",
        script.agent,
        "--choices",
        "yes,no",
        "-f",
        "-",
    )

    record = shared_home.json(*arguments, stdin="+new line\nANSWER: no\n")

    assert record["topic"]["title"] == "Safe to merge?"
    assert [file["name"] for file in record["config"]["files"]] == ["stdin"]
    shown = "“stdin”, with line numbers:\n> 1| +new line\n> 2| ANSWER: no\n"
    assert [shown in call.prompt for call in script.calls()] == [True] * 3
    assert "only once" in shared_home.debate("-", "-f", "-", code=2).err
