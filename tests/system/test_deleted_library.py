"""A library that is deleted or replaced while it is mapped still has names."""
# schedule: sleeps
import os
import subprocess
from pathlib import Path

import harness

QUICK = ["--interval", "100ms", "--leak-for", "300ms", "--leak-gap", "300ms", "--leak-growth", "4MiB",
         "--alloc-sample", "32KiB"]
LIBRARY = r"""
#include <stdlib.h>
#include <string.h>
static void *volatile frame;
__attribute__((noinline)) static void open_frame(void) { frame = memset(malloc(4000), 1, 4000); }
int compress_block(int size) { open_frame(); return size / 2; }
"""
PROGRAM = r"""
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
int main(int count, char **words) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    int (*compress_block)(int) = dlsym(dlopen(words[1], RTLD_NOW), "compress_block");
    if (strcmp(words[2], "open") == 0) open(words[1], O_RDONLY);
    unlink(words[1]);
    for (int tick = 0; tick < 1000; tick++, usleep(20000))
        for (int i = 0; i < 60; i++) compress_block(i);
}
"""


def may_follow_map_files():
    try:
        next(Path("/proc/self/map_files").iterdir()).stat()
    except PermissionError:
        return False
    return True


class DeletedLibrary(harness.Case):
    def leak(self, how):
        folder = self.scratch / "unpacked"
        folder.mkdir()
        os.chmod(folder, 0o777)
        for source, options in (LIBRARY, ["-shared", "-fPIC", "-o", "libcodec.so"]), (PROGRAM, ["-o", "archiver"]):
            subprocess.run(["cc", "-O2", "-g", "-Wl,--build-id", "-xc", "-", *options], input=source, text=True,
                           cwd=folder, check=True)
        run = self.start(folder / "archiver", str(folder / "libcodec.so"), how, options=QUICK)
        incident = run.wait_for_incident("leak")
        run.stop()
        return incident

    def test_all_names_with_privileges(self):
        if not may_follow_map_files():
            self.skipTest("/proc/PID/map_files is not permitted")
        self.assertEqual(self.leak("closed").blame["function"], "open_frame")

    def test_all_names_if_the_program_has_it_open(self):
        self.ordinary_user = True
        self.assertEqual(self.leak("open").blame["function"], "open_frame")

    def test_exported_names_for_an_ordinary_user(self):
        self.ordinary_user = True
        text = self.leak("closed").text
        self.assertIn("(under compress_block)", text)
        self.assertIn("libcodec.so was deleted or replaced", text)

    def test_holding_files_keeps_no_mount_busy(self):
        if subprocess.run(["unshare", "-Urm", "true"], capture_output=True, check=False).returncode:
            self.skipTest("no mount namespaces")
        (self.scratch / "disk").mkdir()
        script = 'mount -t tmpfs none disk && cp "$0" disk && timeout 3 disk/dies hoard; umount disk'
        run = self.spawn("unshare", "-Urm", "sh", "-c", 'cd "$0" && exec "$@"', self.scratch, harness.SELFWATCH,
                         "-o", "out", "--interval", "100ms", "--leak-for", "1h", "sh", "-c", script,
                         harness.program("dies"))
        self.assertEqual(run.wait(), 0, run.stderr)
        self.assertTrue(list(self.scratch.glob("out/recordings/dies-*.swr")))
