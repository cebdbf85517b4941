"""selfwatch.h finds the agent however a program is built, and does nothing without it."""
# side: agent
import itertools
import re
import shutil
import subprocess

import harness

SOURCES = harness.SOURCE / "tests/programs/header"
HEADER = harness.BUILD / "include/selfwatch.h"
STRICT = ["-O2", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Werror"]
C89, CPP98 = ["-std=c89", "-Wstrict-prototypes"], ["-x", "c++", "-std=c++98"]
LINKERS = ("bfd", "gold") if harness.QUICK_SUITE else ("bfd", "gold", "lld")
EXPECTED = {"constructed": 1, "gauge": 1.5, "span": 2, "elsewhere": 1}


def at_hand(*ways):
    """Each way begins with a compiler. The quick suite has only GCC."""
    return [way for way in ways if way[0] in ("gcc", "g++") or not harness.QUICK_SUITE]


class Header(harness.Case):
    def build(self, name, *command):
        built = subprocess.run([*map(str, command), "-o", self.scratch / name], capture_output=True, text=True)
        self.assertEqual((built.returncode, built.stderr), (0, ""), command)
        return self.scratch / name

    def objects(self, compiler, *flags, names=("main", "other"), include=HEADER.parent):
        return [self.build(f"{name}.o", compiler, *STRICT, "-I", include, *flags, "-c", SOURCES / f"{name}.c")
                for name in names]

    def meters(self, *command):
        self.assertEqual(subprocess.run(command, env=harness.environment()).returncode, 0)
        run = self.watch(*command)
        self.assertEqual(run.status, 0, run.stderr)
        meters = run.summary["processes"][0].get("meters", {})
        return {name: meter.get("value", meter.get("count")) for name, meter in meters.items()}

    def test_every_compiler_linker_and_kind_of_executable(self):
        kinds = [("-fPIE", "-pie"), ("-fno-pic", "-no-pie"), ("-fPIC", "-no-pie")]
        for compiler, (code, kind) in itertools.product(harness.COMPILERS, kinds):
            library = self.objects(compiler, *C89, "-fPIC", names=["library"])
            objects = self.objects(compiler, *C89, code)
            for linker in LINKERS:
                with self.subTest(compiler=compiler, code=code, linker=linker):
                    link = [compiler, f"-fuse-ld={linker}"]
                    linked = self.build("linked.so", *link, "-shared", "-Wl,-z,defs", *library)
                    plugin = shutil.copy(linked, self.scratch / "plugin.so")
                    program = self.build("program", *link, kind, *objects, "-Wl,--no-as-needed", linked)
                    self.assertEqual(self.meters(program, plugin), EXPECTED | {"loaded": 3})

    def test_cpp_and_its_scope_guard(self):
        for compiler, flags in at_hand(("g++", CPP98), ("clang++", CPP98),
                                       ("g++", ["-x", "c++", "-std=c++20", "-O0", "-flto"])):
            with self.subTest(compiler=compiler, flags=flags):
                program = self.build("program", compiler, *self.objects(compiler, *flags))
                self.assertEqual(self.meters(program), EXPECTED | {"scope": 1})

    def test_a_static_program_links_and_runs(self):
        ways = [("gcc", "-fno-pic", "-static"), ("clang", "-fPIC", "-static-pie"), ("musl-gcc", "-fPIE", "-static")]
        for compiler, code, kind in at_hand(*ways):
            with self.subTest(compiler=compiler):
                program = self.build("program", compiler, kind, *self.objects(compiler, *C89, code, "-DSTATIC"))
                self.assertEqual(subprocess.run(program).returncode, 0)

    def test_disabled_it_leaves_nothing(self):
        for compiler, flags in at_hand(("gcc", C89), ("clang++", CPP98)):
            program = self.build("program", compiler, *self.objects(compiler, *flags, "-DSELFWATCH_DISABLE"))
            self.assertNotRegex(program.read_bytes(), b"confstr|selfwatch_|constructed")
            self.assertEqual(self.meters(program), {})

    def test_a_call_that_the_agent_lacks_does_nothing(self):
        """A later header is this one with a member beyond the end of the agent's table."""
        member = "    void (*gauge_add)(const char *name, double amount);\n"
        before, after = HEADER.read_text().split(member)
        later = before + "    void (*unused)(void);\n" + after.replace("};\n", member + "};\n", 1)
        (self.scratch / "selfwatch.h").write_text(later)
        program = self.build("program", "gcc", *self.objects("gcc", include=self.scratch))
        self.assertEqual(self.meters(program), EXPECTED | {"gauge": 1})

    def test_the_manual_compiles_and_names_every_call(self):
        manual = (harness.SOURCE / "docs/api.md").read_text()
        snippets = re.findall(r"```c\n(.*?)```", manual, re.S)
        self.assertGreaterEqual(len(snippets), 5)
        ways = at_hand(("gcc", *C89), ("clang++", *CPP98), ("gcc", *C89, "-DSELFWATCH_DISABLE"))
        for snippet, way in itertools.product(snippets, ways):
            source = self.scratch / "snippet.c"
            source.write_text(snippet)
            self.build("snippet.o", *way, *STRICT, "-I", HEADER.parent, "-c", source)
        calls = set(re.findall(r"\b(selfwatch_(?!internal|agent)\w+)\(", HEADER.read_text()))
        self.assertEqual({call for call in calls if call not in manual}, set())

    def test_confstr_still_answers(self):
        self.assertEqual(self.watch("/usr/bin/python3", "-c", "import os; print(os.confstr('CS_PATH'))").stdout,
                         subprocess.check_output(["getconf", "PATH"], text=True))
