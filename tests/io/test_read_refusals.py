"""A refusal's message suits the app, and its full text tells a script the keyword and the flag."""

import ast
import re

import pytest
from support import ROOT

from cfdna_core import InputError, read_record
from cfdna_core.frontend import Reading
from cfdna_core.io.readers import UnreadFile, read_files
from cfdna_core.readers import InputFile

GOOD = InputFile("good.csv", b"sample_id,100,101\nS1,4,5\n")
FOR_SCRIPTS = re.compile(r"(?<![\w!])--[a-z]|\w=(True|False|\W)|skip_unreadable|InputFile")


@pytest.mark.parametrize(
    ("text", "remedy", "keyword"),
    [
        ("sample_id,domain,condition\nS1,old,control\n", "sample sheet, load it", "samples"),
        ("chr,start,end,gc\n1,1,90,0.4\n", "load it as annotation", "blacklist"),
        ("fixedStep chrom=1 start=1 step=9\n-1\n0.4\n", "Load it as annotation", "gc"),
        ("motif,count,share\nAA,1,0.25\nAC,3,0.75\n", "Choose the column", "column"),
    ],
)
def test_keywords_and_flags_stay_out_of_the_message(text, remedy, keyword):
    files = [GOOD, InputFile("bad.txt", text.encode())]
    with pytest.raises(InputError) as raised:
        read_record(files)
    refusal = raised.value
    assert remedy in refusal.message and "leave out" in refusal.message
    assert f"{keyword}= (--{keyword})" in str(refusal)
    assert "skip_unreadable=True (--skip-unreadable)" in str(refusal)
    (unread,) = read_files(files).problems
    notes = read_record(files, skip_unreadable=True).notes
    assert not any(map(FOR_SCRIPTS.search, [refusal.message, unread.message, *notes]))


def test_no_message_in_the_source_holds_a_keyword_or_a_flag():
    messages = [
        ast.unparse(node.args[0])
        for path in (ROOT / "cfdna_core/io").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("InputError", "question")
    ]
    assert len(messages) > 50
    assert not list(filter(FOR_SCRIPTS.search, messages))


def test_an_unread_file_needs_only_a_name_and_a_message():
    with pytest.raises(InputError, match=r"^Copy it again\.$") as raised:
        Reading(None, [UnreadFile("a.zip", "Copy it again.")]).record()
    assert raised.value.code == "input"
