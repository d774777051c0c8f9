"""The reference pages agree with the program, and every link leads somewhere."""

import re

import pytest

from docs import pages
from support import toolchain

PAGES = sorted(
    path.relative_to(toolchain.ROOT)
    for pattern in (
        "README.md",
        "CHANGELOG.md",
        "docs/*.md",
        "examples/**/README.md",
        "kernels/README.md",
    )
    for path in toolchain.ROOT.glob(pattern)
)
OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")


def help_of(ws):
    """Each command's options."""
    commands = re.findall(r"^  (\w+)  ", ws.fatlink("--help").stdout, re.M)
    lines = {name: ws.fatlink(name, "--help").stdout.splitlines() for name in commands}
    return {
        name: {
            option
            for line in lines[name]
            if line.startswith("  -")
            for option in OPTION.findall(line.strip().split("  ")[0])
        }
        - {"-h", "--help"}
        for name in commands
    }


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


def test_troubleshooting_quotes_messages_that_exist():
    """Words in capitals stand for names."""
    source = " ".join(
        path.read_text()
        for directory in ("src", "driver", "cmake")
        for path in (toolchain.ROOT / directory).rglob("*")
        if path.suffix in (".cpp", ".h", ".cmake")
    )
    source = re.sub(r'"\s+"', "", source)
    headings = " ".join(pages.sections(pages.text_of("troubleshooting")))
    messages = re.findall(r"`([^`]+)`", headings)
    assert len(messages) > 10
    parts = [part.strip(" ,:") for each in messages for part in re.split(r"\b[A-Z]+\b|…", each)]
    assert [part for part in parts if part not in source] == []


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
