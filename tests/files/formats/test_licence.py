import pytest
from identify.vendor.licenses import LICENSES

from capscout import inspect
from capscout.files.formats.licence import licence_in
from tests.inspection.world import PDF, write

TEXTS = dict(LICENSES)
MIT = TEXTS["MIT"].replace("[year] [fullname]", "2026 Ann")


def read(text):
    return licence_in({"LICENSE": text.encode()})


@pytest.mark.parametrize("name", TEXTS)
def test_each_text_is_its_own_licence_however_it_was_saved(name):
    assert read("\ufeff" + TEXTS[name].replace("\n", "\r\n")) == name


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (TEXTS["Apache-2.0"].partition("APPENDIX")[0], "Apache-2.0"),
        (TEXTS["Apache-2.0"].rpartition("third-party archives.")[2], "Apache-2.0"),
        ("# The MIT License (MIT)\n" + MIT, "MIT"),
        ("SPDX-License-Identifier: MPL-2.0", "MPL-2.0"),
        ("MIT License\n\nCopyright (c) 2026 Ann", "MIT"),
    ],
)
def test_the_usual_short_forms_are_known(text, name):
    assert read(text) == name


@pytest.mark.parametrize(
    "text",
    [
        "This is NOT under the MIT License.",
        "Not for commercial use.\n" + MIT,
        MIT + TEXTS["GPL-3.0"],
        "",
    ],
)
def test_in_doubt_it_is_unknown(text):
    assert read(text) == "see LICENSE"


async def test_a_skill_takes_the_licence_of_its_repository_and_of_no_folder_above(tmp_path):
    write(tmp_path, {"LICENSE": MIT, "repo/skills/pdf/SKILL.md": PDF, "repo/.git/HEAD": ""})
    assert (await inspect(tmp_path / "repo/skills/pdf")).candidate.license is None
    write(tmp_path, {"repo/LICENSE.md": TEXTS["MPL-2.0"]})
    assert (await inspect(tmp_path / "repo/skills/pdf")).candidate.license == "MPL-2.0"
