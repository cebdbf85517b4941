"""Dependencies go one way: between the rooms of the source tree, in includes and in the objects' symbols.

Run by hand with prefixes, `python3 test_layers.py agent/core`, it prints the faults of those folders.
"""
# schedule: sleeps
# side: build
import collections
import functools
import json
import re
import shlex
import subprocess
import sys
import unittest
from pathlib import Path

import harness


def rooms(tree, names):
    return [f"{tree}/{name}".rstrip("/.") for name in names.split()]


# A room is a folder. It may use the rooms before it in its own list, and the lists that its list builds on.
SHARED = rooms("agent", "arch abi api settings") + ["analyzers/detect"]
CORE = rooms("agent/core", "base glibc state stacks threads calls heap locks program .")
HOOKS = ["hooks"]
WATCH = rooms("agent/watch", "inspect process record cpu heap locks io totals cases rules .")
ANALYZERS = rooms("analyzers", "base read/arch read/elf read profile draw blame diagnose diagnose/kinds diagnose/render run library "
                               "formats/import formats formats/export page report")
INJECTOR = ["injector"]
ATTACH = ["injector/attach"]
INSPECTION = ["agent/core/base", "agent/core/glibc", "agent/core/stacks", "agent/watch/inspect"]
ORDERS = [(SHARED, []), (CORE, SHARED), (HOOKS, SHARED + CORE), (WATCH, SHARED + CORE), (ANALYZERS, SHARED),
          (INJECTOR, SHARED + ANALYZERS), (ATTACH, SHARED + ANALYZERS + INJECTOR + INSPECTION)]
MAY_USE = {room: set(order[:place + 1] + beneath) for order, beneath in ORDERS for place, room in enumerate(order)}

# The one table of commands names attach, and top's helper unwinds as attach does.
EXCEPTIONS = {("injector/commands.c", "injector/attach"), ("injector/top/threads.c", "injector/attach")}

MAX_C_FILES = 25
GLIBC_INSIDES = r"\b__data\.|\b__libc_\w+|\b__nptl_\w+"
PROCESSOR = r"\b(REG_R[A-Z0-9]+|UNW_X86_64_\w+|PERF_REG_X86_\w+|R_X86_64_\w+|AUDIT_ARCH_\w+|Zydis\w+|__builtin_ia32_\w+)\b|%%?r[a-ds][xip]\b"


def room_of(path):
    return max((room for room in MAY_USE if path.startswith(room + "/")), key=len, default=None)


def may_use(path, other):
    return room_of(other) in MAY_USE[room_of(path)] or (path, room_of(other)) in EXCEPTIONS


@functools.cache
def sources():
    """The text of each of the product's files, without comments."""
    files = [file for top in ("agent", "hooks", "analyzers", "injector") for file in (harness.SOURCE / top).rglob("*.[ch]")]
    return {str(file.relative_to(harness.SOURCE)): re.sub(r"/\*.*?\*/", "", file.read_text(), flags=re.S)
            for file in sorted(files)}


@functools.cache
def symbols():
    """The external names that each source file's object defines, and those that it needs."""
    objects = {}
    for entry in json.loads((harness.BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        path = str(Path(entry["file"]).resolve()).removeprefix(f"{harness.SOURCE}/")
        built = Path(entry["directory"], words[words.index("-o") + 1])
        if path in sources() and built.exists():
            objects[str(built)] = path
    defined, needed = collections.defaultdict(set), collections.defaultdict(set)
    for line in subprocess.check_output(["nm", "--extern-only", "--portability", "-A", *objects], text=True).splitlines():
        built, rest = line.rsplit(": ", 1)
        name, kind = rest.split()[:2]
        if name.startswith("sw_"):
            (needed if kind in "Uwv" else defined)[objects[built]].add(name)
    return defined, needed


def wrong_includes(texts):
    for path, text in texts.items():
        quoted = re.findall(r'^\s*#\s*include\s*"([^"]+)"', text, re.M)
        angled = [name for name in re.findall(r"^\s*#\s*include\s*<([^>]+)>", text, re.M) if room_of(name)]
        yield from (f"{path} includes {name}" for name in quoted + angled if ".." in name or not may_use(path, name))


def wrong_references(defined, needed):
    home = {name: path for path, names in defined.items() for name in names}
    for path, names in sorted(needed.items()):
        yield from (f"{path} uses {name} of {home[name]}" for name in sorted(names)
                    if name in home and not may_use(path, home[name]))


def defined_twice(names_by_path):
    homes = collections.defaultdict(list)
    for path, names in sorted(names_by_path.items()):
        for name in names:
            homes[name].append(path)
    for name, paths in sorted(homes.items()):
        if len(paths) > 1:
            yield from (f"{path} defines {name}, as do {len(paths) - 1} more of {' '.join(paths)}" for path in paths)


def tags(texts):
    """Tags without the prefix are private to one C file, as static functions are."""
    found = {path: set(re.findall(r"\b(?:struct|union|enum)\s+(\w+)\s*{", text)) for path, text in texts.items()}
    return {path: {tag for tag in names if path.endswith(".h") or tag.startswith("sw_")} for path, names in found.items()}


def misplaced(texts, pattern, folder):
    for path, text in texts.items():
        if folder not in path and (match := re.search(pattern, text)):
            yield f"{path} has {match[0]}, which belongs in a folder named {folder}"


def crowded_folders():
    counts = collections.Counter(str(Path(path).parent) for path in sources() if path.endswith(".c"))
    return [f"{folder}/ has {count} C files" for folder, count in counts.items() if count > MAX_C_FILES]


def all_faults():
    defined, needed = symbols()
    return [*wrong_includes(sources()), *wrong_references(defined, needed), *defined_twice(defined),
            *defined_twice(tags(sources())), *misplaced(sources(), GLIBC_INSIDES, "/glibc/"),
            *misplaced(sources(), PROCESSOR, "/arch/"), *crowded_folders()]


class Rooms(unittest.TestCase):
    maxDiff = None

    def test_every_file_is_in_a_room(self):
        self.assertGreater(len(sources()), 100)
        self.assertEqual([path for path in sources() if not room_of(path)], [])

    def test_the_tree_has_no_fault(self):
        self.assertGreater(len(symbols()[0]), 100)
        self.assertEqual(all_faults(), [])

    def test_every_exception_is_still_needed(self):
        defined, needed = symbols()
        for path, room in EXCEPTIONS:
            offered = {name for other, names in defined.items() if room_of(other) == room for name in names}
            self.assertTrue(needed[path] & offered, path)


class Checks(unittest.TestCase):
    def test_a_wrong_include_is_noticed(self):
        text = '#include "agent/abi/ring.h"\n#include "analyzers/read/x.h"\n#include "y.h"\n#include <injector/z.h>\n'
        self.assertEqual([fault.split()[-1] for fault in wrong_includes({"hooks/alloc.c": text})],
                         ["analyzers/read/x.h", "y.h", "injector/z.h"])

    def test_a_reference_to_a_later_room_is_noticed(self):
        defined = {"agent/core/base/a.c": {"sw_a"}, "agent/core/heap/b.c": {"sw_b"}}
        needed = {"agent/core/base/a.c": {"sw_b"}, "agent/core/heap/b.c": {"sw_a"}}
        self.assertEqual(list(wrong_references(defined, needed)), ["agent/core/base/a.c uses sw_b of agent/core/heap/b.c"])

    def test_a_second_definition_of_a_tag_is_noticed(self):
        texts = {"a.h": "struct sw_x { int a; };", "b.c": "enum sw_x {A};", "c.c": "struct sw_x *p; struct own {};"}
        self.assertEqual([fault.split()[0] for fault in defined_twice(tags(texts))], ["a.h", "b.c"])

    def test_a_lock_field_outside_its_folder_is_noticed(self):
        texts = {"hooks/a.c": "m->__data.__owner", "agent/core/glibc/b.c": "m->__data.__owner"}
        self.assertEqual([fault.split()[0] for fault in misplaced(texts, GLIBC_INSIDES, "/glibc/")], ["hooks/a.c"])


if __name__ == "__main__":
    print(*(fault for fault in all_faults() if fault.startswith(tuple(sys.argv[1:] or [""]))), sep="\n")
