"""`export`, `show`, `replay` and `report` replace only what jaxevo wrote, and never an input."""

import io
import shutil
from pathlib import Path

import pytest
from PIL import Image

from jaxevo import config
from jaxevo.core.checks import InputError
from jaxevo.reporting import output
from jaxevo.runs import evolve
from jaxevo.runs.store import signature
from tests.programs import FILL
from tests.support import ROOT, assert_refused, command, contents

RELEASED = ROOT / "tests" / "released"
WRITERS = [("export", "a.c"), ("export", "a.PY"), ("export", "a.dot"), ("show", "a.svg"), ("show", "a.pdf")]
PAINTERS = [("replay", "a.png"), ("replay", "a.gif"), ("replay", "a.svg")]
PAGE = f'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n{output.MARK}\n</head>\n</html>'


def write(name, target):
    Path("fill.txt").write_text(FILL)
    return command(name, "program=fill.txt", f"to={target}", *["task=fill", "input=01"] * (name == "replay"))


@pytest.mark.parametrize(("name", "target"), WRITERS + PAINTERS)
def test_a_file_is_replaced_only_as_jaxevo_left_it(name, target, here):
    assert write(name, target).returncode == 0
    signature.check_replaceable(here / target)
    ours = (here / target).read_bytes()
    edits = ours[:40] + b"!" + ours[41:], ours + b"# Mine.\n"
    for content, mention in (*((edit, "has changed") for edit in edits), (b"mine", "mark"), (b"", "mark")):
        (here / target).write_bytes(content)
        before = contents(here)
        assert_refused(write(name, target), target, mention)
        assert contents(here) == before


@pytest.mark.parametrize("form", ["png", "gif"])
def test_a_signed_picture_is_the_same_picture(form):
    plain, frames = io.BytesIO(), [Image.new("L", (3, 2), shade) for shade in (0, 200)]
    frames[0].save(plain, form, save_all=True, append_images=frames[1:])
    content = signature.signed(plain.getvalue(), f".{form}")
    Image.open(io.BytesIO(content)).verify()
    (picture := Image.open(io.BytesIO(content))).seek(1)
    assert (picture.n_frames, picture.convert("L").getpixel((0, 0))) == (2, 200)


@pytest.mark.parametrize("file", sorted((RELEASED / "exports").iterdir()), ids=lambda file: file.name)
def test_what_the_first_release_wrote_is_replaced(file, here):
    shutil.copy(file, here)
    assert write("show" if file.suffix in (".svg", ".pdf") else "export", file.name).returncode == 0
    assert (here / file.name).read_bytes() != file.read_bytes()


def test_a_link_stays_and_a_picture_from_standard_output_is_ours(here):
    write("export", "a.c")
    (here / "link.c").symlink_to("a.c")
    assert command("export", "program=fill.txt", "to=link.c", "name=other").returncode == 0
    assert (here / "link.c").is_symlink() and "other_next" in (here / "a.c").read_text()
    (here / "a.svg").write_text(command("show", "program=fill.txt").stdout)
    assert write("show", "a.svg").returncode == 0


def test_a_task_keeps_its_file_and_the_export_that_it_imports(here):
    write("export", "teacher.py")
    (here / "lamps.py").write_text((RELEASED / "lamps.py").read_text() + "import teacher\n")
    (here / "best.txt").write_text("fsa\nstate 1\nalways -> 1 toggle")
    (here / "config.yaml").write_text("task: {name: lamps.py}")
    before = contents(here)
    assert_refused(command("export", "run=.", "to=lamps.py"), "overwrite")
    assert_refused(command("export", "run=.", "to=teacher.py"), "overwrite an input")
    assert contents(here) == before


def test_what_a_run_has_read_is_kept_by_a_command_that_does_not_read_it(here):
    write("show", "map.svg")
    (here / "lamps.py").write_text((RELEASED / "lamps.py").read_text() + "open('map.svg').close()\n")
    evolve.save(here / "run", config.compose({"task": "lamps.py"}))
    (here / "run/best.txt").write_text(FILL)
    assert_refused(command("show", "run=run", "to=map.svg"), "overwrite an input")


def test_a_report_keeps_its_files_once_they_are_edited(here):
    page, files = here / "report.html", here / "report-files"
    output.write(page, PAGE, {"a.csv": b"1", "b.csv": b"2", "c.csv": b"3"})
    (files / "a.csv").write_text("mine")
    before = contents(here)
    with pytest.raises(InputError, match=r"a\.csv has changed"):
        output.write(page, PAGE, {"a.csv": b"4"})
    assert contents(here) == before
    output.write(page, PAGE, {"b.csv": b"5"})
    assert {path.name: path.read_text() for path in files.glob("*.csv")} == {"a.csv": "mine", "b.csv": "5"}
    page.write_text(page.read_text().replace("<head>", "<head><title>Mine</title>"))
    with pytest.raises(InputError, match="has changed"):
        output.check(page)


def test_a_report_of_the_first_release_is_replaced(here):
    (here / "report.html").write_text(PAGE)
    (files := here / "report-files").mkdir()
    for name, text in {".jaxevo-report": "a.csv\nb.csv", "a.csv": "1", "b.csv": "2"}.items():
        (files / name).write_text(text)
    output.write(here / "report.html", PAGE, {"a.csv": b"3"})
    assert [path.read_text() for path in files.glob("*.csv")] == ["3"]
