"""What `plaxium check` says about a faulty file."""

import pytest

from tests.authoring.samples import SMALL, bitmap, drawing, edited, line_of, with_picture

RATE_AGAIN = '\n[[blocks]]\nkind = "rate"\nitems = "tiny"\n'


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("boxes = 4", "boxs = 4", "`boxs` is not a key here: did you mean `boxes`?"),
        ("positions = 4", "postions = 4", "did you mean `positions`?"),
        ('kind = "sample"', 'kind = "sampel"', "did you mean `sample`?"),
        ('display = "boxes"', 'display = "Boxes"', "did you mean `boxes`?"),
        ("boxes = 4", 'when.fraem = "category"', "did you mean `frame`?"),
        ("boxes = 4", 'when.frame = "propety"', "did you mean `property`?"),
        ("positive = { tiny = 3 }", "positive = { tinny = 3 }", "did you mean `tiny`?"),
        ("right.by_frame = { category = 1, property = 2 }", "right.by_frame = { category = 1 }", "level `property`"),
        ("positions = 4", "positions.by_frame = { category = 4, property = 5 }", "the same in every cell"),
        ("positions = 4", "minutes = 5", "move it to the top"),
        ('answer = "choice"', 'wait_s = 2\nanswer = "choice"', "above any [[blocks.questions]]"),
        ('title = "The beach"', "boxes = 4", "it goes with sample blocks"),
        ("boxes = 4", "wait_s = 601", "at most 600"),
        ("boxes = 4", "boxes = 2.5", "whole number"),
        ('name = "hand"', 'name = "which hand"', "no spaces"),
        ('name = "hand"', 'name = "Rating"', "a name that Plaxium uses"),
        # As people type
        ('title = "The beach"', "title = “The beach”", "the quotes are curly"),
        ('title = "The beach"', 'title = "The beach”', "closing quote"),
        ('title = "The beach"', "title = The beach", "text needs straight quotes"),
        ('title = "The beach"', 'title = "The "big" beach"', 'write a quote as \\"'),
        ('title = "The beach"', 'title\N{NO-BREAK SPACE}= "The beach"', "no-break space"),
        ('title = "The beach"', 'title: "The beach"', "not a colon"),
        ('title = "The beach"', 'pictures = "pictures\\shell.png"', "Write a folder with /"),
        ('title = "The beach"', 'pictures = "pictures\\beach.png"', "Write a folder with /"),
        ('title = "The beach"', 'pictures = "pictures\\tide.png"', "Write a folder with /"),
        ("[[blocks]]", "[[blocks]", "write a heading as"),
        ('title = "Shells"', "```toml", "backticks"),
        ("boxes = 4", "wait_s = 0,5", "with a point"),
        ("boxes = 4", "shuffle = False", "small letters"),
        ("boxes = 4", 'display = "cards"', "stands twice"),
        # Impossible designs
        ("boxes = 4", "boxes = 2", "more draws (3) than boxes (2)"),
        ("right.by_frame = { category = 1, property = 2 }", "right = 3", "no right answer"),
        ('back_to = "start"', 'back_to = "strat"', "did you mean `start`?"),
        ('population = "beach"', 'pictures = "rocks.svg"', "was not found. Did you mean `rock.svg`?"),
        ("boxes = 4", "negative = { huge = 1 }", "add quota = true to this block"),
        ("scale = { min = 1, max = 7 }", "scale = { min = 7, max = 1 }", "`min` below `max`"),
        ('title = "Does it hold a pearl?"', "within.sample_size = 6", "sample_size 6, but 3 draws"),
        ("medium = { position = 2,", "medium = { position = 5,", "`positions` is 4"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_fix(check, old, new, advice):
    message = check(edited(old, new), fails=True)
    assert message.startswith(f"Error: shells.toml, line {line_of(old, SMALL)}")
    assert advice in message
    assert len(message.splitlines()) == 1


def test_an_error_in_one_cell_names_that_cell_and_its_line(check):
    text = edited("boxes = 4", "boxes.by_frame.category = 4\nboxes.by_frame.property = 1")
    message = check(text, fails=True)
    assert f"line {line_of('boxes.by_frame.property', text)}," in message
    assert "(In the cell property.)" in message


def test_a_misspelt_within_factor_is_noticed(check, plaxium, folder):
    plaxium("new", "copy", "--from", "sodor-e2")
    text = edited("within.sample_size = 6", "within.samle_size = 6", (folder / "copy.toml").read_text("utf-8"))
    assert "did you mean `sample_size`?" in check(text, fails=True)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "the file is empty"),
        (edited('"tiny", count = 3', '"tiny", count = 0'), "tiny cannot be drawn, since the population beach has none"),
        (edited("positions = 4", "positions = 4\nparameters.roh = 1"), "did you mean `rho`?"),
        (edited("positions = 4", "positions = 4\nparameters.rho = -1"), "rho cannot be negative"),
        (edited('"May we ask you about shells?"', '"""May we?'), 'lacks its closing """'),
        (SMALL + RATE_AGAIN, "`tiny` stands twice"),
        (SMALL + '[[blocks]]\ninclude = "SHELLS.toml"', "loop"),
        (SMALL.encode("utf-16"), "choose plain text with the encoding UTF-8"),
        (SMALL.encode("utf-16-le"), "choose plain text with the encoding UTF-8"),
        (edited("The beach", "Plage d'été").encode("cp1252"), f"line {line_of('The beach', SMALL)}: the file is not"),
        (SMALL + "#" * 500_000, "at most 500 kB"),
        ("a" + ".a" * 200_000 + " = 1", "nested at most"),
        ("a = " + "[" * 200_000, "nested at most"),
        (edited("[factors]", "[factors]\n" + "".join(f"f{n} = [1, 2, 3]\n" for n in range(5))), "486 cells"),
        (SMALL + '[[blocks]]\nkind = "page"\n' * 500, "at most 500 blocks"),
    ],
    ids=lambda value: value[-24:] if len(value) < 70 else "",
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(check, text, advice):
    assert advice in check(text, fails=True)


def test_an_error_in_an_included_file_is_placed_there(check, folder):
    (folder / "a.toml").write_text('[debrief]\ntxet = "Bye"\n')
    assert "a.toml, line 2: `debrief.txet`" in check(SMALL + '[[blocks]]\ninclude = "a.toml"', fails=True)
    (folder / "a.toml").write_text('[[blocks]]\ninclude = "b.toml"\n')
    (folder / "b.toml").write_text('[[blocks]]\ninclude = "./a.toml"\n')
    assert "shells.toml → a.toml → b.toml → ./a.toml" in check(SMALL + '[[blocks]]\ninclude = "a.toml"', fails=True)


@pytest.mark.parametrize("saved", [SMALL.replace("\n", "\r\n").encode("utf-8-sig"), SMALL.replace("\n", "\r")], ids=len)
def test_a_file_saved_by_another_editor_reads_alike(check, saved):
    assert check(saved) == check(SMALL)


@pytest.mark.parametrize("written", ["pictures\\été.png", "./PICTURES/Été.png", "Pictures/e\u0301te\u0301.PNG"])
def test_a_picture_is_found_however_its_name_is_typed(check, folder, written):
    (folder / "Pictures").mkdir()
    (folder / "Pictures" / "Été.PNG").write_bytes(bitmap(kind="JPEG"))
    assert "No errors" in check(with_picture(written))


def test_a_study_reads_nothing_outside_its_folder(check, folder):
    secret = folder.parent / "secret.png"
    secret.write_bytes(bitmap())
    (folder.parent / "secret.toml").write_text('[debrief]\ntext = "Private"')
    (folder / "link.png").symlink_to(secret)
    for name in (secret, "../secret.png", "..\\secret.png", "link.png"):
        assert "folder" in check(with_picture(name), fails=True)
    assert "only the files in its own folder" in check(SMALL + '[[blocks]]\ninclude = "../secret.toml"', fails=True)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.png", b"<html>", "not a PNG"),
        ("a.png", bitmap(size=(300, 300))[:200], "damaged"),
        ("a.png", bitmap(0, size=(9000, 9000), mode="1"), "million pixels"),
        ("a.png", bytes(50_000_001), "larger than 50 MB"),
        ("a.heic", b"\0\0\0\x18ftypheic", "HEIC photograph"),
        ("a.jpg", b"\0\0\0\x18ftypheic", "HEIC photograph"),
        ("a.tiff", bitmap(kind="TIFF"), "must be one of"),
        ("a.svg", bitmap(), "not an SVG"),
        ("a.svg", b"<svg/>", "xmlns"),
        ("a.svg", drawing("<script>alert(1)</script>"), "holds a script"),
        ("a.svg", drawing('<g onload="alert(1)"/>'), "holds a script"),
        ("a.svg", drawing('<image href="photo.png"/>'), "links to another file"),
        ("a.svg", b'<!DOCTYPE svg [<!ENTITY e SYSTEM "shells.toml">]>' + drawing("&e;"), "not an SVG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_picture_that_a_browser_would_not_show_safely_is_refused(check, folder, name, content, advice):
    (folder / name).write_bytes(content)
    assert advice in check(with_picture(name), fails=True)


def test_a_new_level_is_asked_for_wherever_it_is_missing(check):
    text = edited('title = "The beach"', 'title.by_frame = { category = "A", property = "B" }')
    message = check(edited('"category", "property"]', '"category", "property", "random"]', text), fails=True)
    assert all(f"`{key}.by_frame` has nothing for the level `random`" in message for key in ("title", "text", "right"))
