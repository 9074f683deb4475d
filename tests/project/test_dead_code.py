"""The product holds nothing that it does not use. The compiler already reports unused static functions."""

import collections
import re

from support.programs import BUILD, ROOT, require_tool, run

FOLDERS = (
    "base",
    "stats",
    "measure",
    "parsers",
    "profile",
    "net",
    "prepare",
    "results",
    "publish",
    "harness",
    "trainer",
    "packaging",
)
SOURCES = [path for folder in FOLDERS for path in sorted((ROOT / folder).rglob("*.[ch]"))]
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.S)
FOUND_BY_THE_LOADER = {"main", "cuda_module", "mpi_module"}
# Used in their own file, and exported so that a test or benchmark can reach them.
SEAMS = {"cpu_create_with", "gate_judge_list", "memory_left_in_group", "model_read", "random_next"}


def object_of(source):
    """None for a module whose toolkit this build lacks."""
    suffix = ".pic.o" if source.is_relative_to(ROOT / "trainer/cuda") else ".o"
    path = BUILD / source.relative_to(ROOT).with_suffix(suffix)
    return path if path.exists() else None


def test_every_exported_name_is_used_by_another_file():
    objects = [path for source in SOURCES if source.suffix == ".c" and (path := object_of(source))]
    listing = run(require_tool("nm"), "--extern-only", "--portability", *objects).stdout
    symbols = re.findall(r"^([a-z]\w*) (\w)", listing, re.M)
    defined = {name for name, kind in symbols if kind in "BDRT"}
    used = {name for name, kind in symbols if kind in "Uvw"}
    assert defined - used - FOUND_BY_THE_LOADER == SEAMS, "make it static, or delete it"


def test_every_macro_and_inline_function_is_used():
    sources = [*SOURCES, *(ROOT / "trainer").rglob("*.cu")]
    code = COMMENT_OR_LITERAL.sub("", "".join(path.read_text() for path in sources))
    mentions = collections.Counter(re.findall(r"\w+", code))
    defined = re.findall(r"^#define (\w+)", code, re.M) + re.findall(r"^static inline .*?(\w+)\(", code, re.M)
    assert defined and [name for name in defined if mentions[name] == 1] == []


def test_no_two_files_call_each_other():
    """Apart from a list of back ends, whose members are data that it names."""
    objects = [path for source in SOURCES if source.suffix == ".c" and (path := object_of(source))]
    listing = run(require_tool("nm"), "--extern-only", "--portability", "--print-file-name", *objects).stdout
    symbols = re.findall(r"^(\S+): (\w+) (\w)", listing, re.M)
    home = {name: path for path, name, kind in symbols if kind == "T"}
    calls = {(path, home[name]) for path, name, kind in symbols if kind == "U" and name in home}
    assert len(calls) > 100
    assert sorted((one, other) for one, other in calls if one < other and (other, one) in calls) == []
