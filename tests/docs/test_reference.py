"""The reference pages agree with the program, and every link leads somewhere."""

import functools
import re

import pytest

from docs import pages
from docs.options import OPTION, help_of
from support import toolchain

PAGES = sorted(
    path.relative_to(toolchain.ROOT)
    for pattern in (
        "README.md",
        "CHANGELOG.md",
        "docs/*.md",
        "examples/**/README.md",
    )
    for path in toolchain.ROOT.glob(pattern)
)
READ_BY_LIBCURL = {"http_proxy", "https_proxy", "no_proxy"}


def test_the_command_line_page_lists_each_commands_options_and_no_others(ws):
    """A row is for the commands in its second cell, or else for those that its heading names."""
    actual = help_of(ws)
    listed = {name: set() for name in actual}
    for heading, text in pages.sections(pages.text_of("cli")).items():
        for row in re.findall(r"^\| (`-.*) \|$", text, re.M):
            options, *middle, _ = row.split(" | ")
            for name in set(re.findall(r"\w+", middle[0] if middle else heading)) & set(actual):
                listed[name] |= set(OPTION.findall(options))
    assert listed == actual


def test_the_cmake_page_lists_every_argument():
    source = (toolchain.ROOT / "cmake/AddLibrary.cmake").read_text()
    lists = re.findall(r"set\((?:switches|values|budgets|lists|keywords) ([^)]*)\)", source)
    arguments = set(re.findall(r"[A-Z_]{3,}", " ".join(lists)))
    assert len(arguments) > 10
    assert arguments <= set(re.findall(r"`([A-Z_]+)", pages.text_of("cmake")))


@functools.cache
def product_source():
    return " ".join(
        path.read_text()
        for directory in ("src", "driver", "cmake")
        for path in (toolchain.ROOT / directory).rglob("*")
        if path.suffix in (".cpp", ".h", ".cmake")
    )


def test_the_table_of_variables_has_those_that_the_code_reads_and_no_others():
    """A variable counts as read if it is one of fatlink's, or is named where one is looked up."""
    source = product_source()
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", pages.text_of("variables"), re.M))
    listed = set(re.findall(r"`(\w+)`", first_cells))
    read = set(re.findall(r'"((?:FATLINK|AWS)_\w*[A-Z])"', source))
    lookups = "environmentVariable|trimmedVariable|isSwitchedOn|getenv"
    read -= {"FATLINK_ARCHS"}  # A property in CMake.
    read |= set(re.findall(rf'(?:{lookups})\("(\w+)"\)', source))
    assert read - listed == set()
    assert {name for name in listed if f'"{name}"' not in source} == READ_BY_LIBCURL


def test_no_other_page_has_a_table_of_variables():
    """CMake's own variables and those of the tests are not the program's."""
    row = re.compile(r"^\| `(FATLINK_(?!TEST_|PREFIX)|AWS_)[^ ]*( `\w+`,?)* \|", re.M)
    with_rows = [page.name for page in PAGES if row.search((toolchain.ROOT / page).read_text())]
    assert with_rows == ["variables.md"]


def test_the_changelog_opens_with_this_version(ws):
    version = ws.fatlink("--version").stdout.split()[1]
    headings = list(pages.sections((toolchain.ROOT / "CHANGELOG.md").read_text()))
    assert next(each for each in headings if each[0].isdigit()) == version


def test_troubleshooting_quotes_messages_that_exist():
    """Words in capitals stand for names."""
    source = re.sub(r'"\s+"', "", product_source())
    headings = " ".join(pages.sections(pages.text_of("troubleshooting")))
    messages = re.findall(r"`([^`]+)`", headings)
    assert len(messages) > 10
    parts = [part.strip(" ,:") for each in messages for part in re.split(r"\b[A-Z]+\b|…", each)]
    assert [part for part in parts if part not in source] == []


def test_the_rebuilds_page_quotes_explanations_that_exist():
    section = pages.sections(pages.text_of("rebuilds"))["Read the explanation"]
    quoted = re.findall(r"^\| `([^`]+)`", section, re.M)
    assert len(quoted) > 5
    assert [words for words in quoted if words not in product_source()] == []


def anchors(path):
    headings = pages.sections(path.read_text())
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_lead_somewhere(page):
    path = toolchain.ROOT / page
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", pages.prose(path.read_text())):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
