"""What must hold of selfwatch wherever it has been put."""
import os
import re
import shlex
import subprocess
from pathlib import Path

import harness
from three_faults import QUICK

HOARDER = """\
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *volatile newest;

__attribute__((noinline)) void hoard_a_block(void)
{
    newest = malloc(65536); /* never freed */
    memset(newest, 1, 65536);
}

int main(void)
{
    for (alarm(60);; usleep(5000))
        hoard_a_block();
}
"""
LEAKING_LINE = 9

# As patterns under the prefix. The Debian package compresses one and moves another.
CONTENTS = ("bin/selfwatch", "lib*/**/libselfwatch.so", "include/selfwatch.h",
            "include/selfwatch-reader.h", "lib*/**/libselfwatch-reader.so.1", "lib*/**/pkgconfig/selfwatch-reader.pc",
            "share/man/man1/selfwatch.1*",
            "share/bash-completion/completions/selfwatch", "share/zsh/*/_selfwatch", "share/selfwatch/selfwatch.ini",
            "include/selfwatch-reader.h", "lib*/**/libselfwatch-reader.so.1", "lib*/**/pkgconfig/selfwatch-reader.pc",
            "share/selfwatch/prometheus/*.yml", "share/doc/selfwatch/README.md", "share/doc/selfwatch/docs/settings.md")


def output_of(*command, env=None, **how):
    """Runs a step that must succeed."""
    done = subprocess.run([str(word) for word in command], env=harness.environment(env), text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, **how)
    if done.returncode:
        raise AssertionError(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def files_of(tree):
    return [path for path in tree.rglob("*") if path.is_file() and not path.is_symlink()]


def binaries_of(tree):
    return [path for path in files_of(tree) if path.read_bytes().startswith(b"\x7fELF")]


class Case(harness.Case):
    def assert_does_the_main_job(self, tool, home):
        """`tool` diagnoses a program that it has never seen, with an agent from under `home`."""
        (self.scratch / "hoarder.c").write_text(HOARDER)
        output_of("cc", "-O2", "-g", "-o", "hoarder", "hoarder.c", cwd=self.scratch)
        output = self.scratch / "reports"
        run = self.spawn(tool, "-o", output, "./hoarder", env=QUICK | {"XDG_RUNTIME_DIR": self.scratch})
        run.output = output
        leak = run.wait_for_incident("leak")
        mapped = Path(f"/proc/{leak.report['pid']}/maps").read_text()
        run.stop()

        self.assertEqual((leak.blame["function"], leak.blame["line"]), ("hoard_a_block", LEAKING_LINE), leak)
        self.assertGreater(leak.share("main"), 0.9, "the stack needs libunwind")
        (agent,) = set(re.findall(r" (/.*/libselfwatch\.so)$", mapped, re.M))
        self.assertTrue(Path(agent).is_relative_to(home.resolve()), agent)
        page = (output / "index.html").read_text()
        for part in (" in hoarder ", "hoard_a_block", "never freed", "<style", "<script"):
            self.assertTrue(part in page, f"{part!r} is not in the page")

    def assert_headers_work(self, prefix):
        """An installed example builds with both headers, and reads a recording."""
        (pc,) = prefix.glob("lib*/**/selfwatch-reader.pc")
        flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", "selfwatch-reader",
                                      env={"PKG_CONFIG_LIBDIR": pc.parent}))
        example = prefix / "share/doc/selfwatch/examples/reader/count_io.c"
        output_of("cc", "-include", "selfwatch.h", "-o", "count_io", example, *flags, cwd=self.scratch)
        output_of(prefix / "bin/selfwatch", "--profile", "io", "-o", "io", "head", "/etc/passwd", cwd=self.scratch,
                  env={"XDG_RUNTIME_DIR": self.scratch})
        counted = output_of("./count_io", "io", cwd=self.scratch, env={"LD_LIBRARY_PATH": pc.parents[1]})
        self.assertRegex(counted, r"([1-9]\d*) +\1 +head")

    def assert_complete(self, prefix):
        self.assertEqual([pattern for pattern in CONTENTS if not any(prefix.glob(pattern))], [])

    def assert_stands_alone(self, prefix, *elsewhere):
        """No link, search path or text leads to one of those places. Debug information may name the sources."""
        binaries = binaries_of(prefix)
        self.assertGreaterEqual(len(binaries), 2)
        for path in binaries:
            for places in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", output_of("readelf", "-d", path)):
                self.assertTrue(all(place.startswith("$ORIGIN") for place in places.split(":")), path)
        for path in prefix.rglob("*"):
            if path.is_symlink():
                self.assertTrue(path.exists() and not os.path.isabs(os.readlink(path)), path)
        for path in set(files_of(prefix)) - set(binaries):
            for place in elsewhere:
                self.assertNotRegex(path.read_text(errors="replace"), rf"(?<![\w./-]){re.escape(str(place))}\b", path)
