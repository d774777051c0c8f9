"""`fatlink report`, without a browser."""

import json
import re

import pytest

from support import inspection


def data_of(page):
    (text,) = re.findall(r'<script id="data"[^>]*>(.*?)</script>', page.read_text(), re.S)
    return json.loads(text)


def test_the_page_holds_what_inspect_prints_and_refers_to_no_other_file(ws, library):
    ws.fatlink("report", library.image, "-o", "page.html")
    (arch,) = data_of(ws / "page.html")["code"]["architectures"]
    assert arch == inspection.architectures(ws, library.image)[library.arch]
    assert not re.search(r"\b(src|href)=|url\(|@import|\{\{", (ws / "page.html").read_text())


def test_no_text_can_end_the_script_that_holds_it(ws, library):
    title = "</script><!-- {{page.css}} f<a,b>"
    ws.fatlink("report", library.image, f"--title={title}", "-o", "page.html")
    assert data_of(ws / "page.html")["title"] == title


def test_the_page_holds_each_step_of_the_build_and_the_sources_of_a_batch(ws, library):
    for name in "ab":
        ws.write(f"{name}.cu", f"__attribute__((device)) int {name}() {{ return 1; }}")
    ws.write("list.txt", "a.cu a\nb.cu b\n")
    options = ["--manifest=list.txt", "--batch-size=2", "--build-dir=work"]
    ws.fatlink("build", f"--arch={library.arch}", *options, library.objects[1], "-o", "all.o")
    for _ in range(2):
        ws.fatlink("report", "all.o", "--work-dir=work", "-o", "page.html")
    steps = data_of(ws / "page.html")["steps"]
    assert [step["step"] for step in steps] == ["compile", "link", "bundle", "embed"]
    assert steps[0]["members"] == ["a.cu", "b.cu"]
    assert 0 == steps[0]["start"] < steps[0]["wall"] <= steps[1]["start"]


@pytest.mark.parametrize("option", ["--specialisations=other.json", "--work-dir=absent"])
def test_a_wrong_input_is_an_error_and_leaves_the_last_page(ws, library_for, option):
    ws.write("other.json", "[]")
    ws.write("page.html", "the last one")
    error = ws.fatlink_fails("report", library_for("sm_90").image, option, "-o", "page.html")
    assert option.split("=")[1] in error
    assert (ws / "page.html").read_text() == "the last one"
