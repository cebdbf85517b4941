"""Names for a stripped program whose file is gone, and for one in another mount namespace."""
import contextlib
import http.server
import re
import shutil
import subprocess
import threading
from pathlib import Path

import harness

PROFILED = ["--profile", "cpu", "--interval", "20ms"]
FULL = harness.program("takes_turns")


def is_named(run):
    return harness.folded_share(run.output / "profile/cpu.folded", "burn") > 0.5


def children_hold(pid, name):
    """Whether a child of the process has a file of this name open."""
    with contextlib.suppress(OSError):
        return any(link.readlink().name == name for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                   for link in Path(f"/proc/{child}/fd").iterdir())


class DebugFiles(harness.Case):
    def record_stripped(self):
        stripped = self.scratch / "app"
        subprocess.run(["strip", "-o", stripped, FULL], check=True)
        run = self.watch(stripped, options=PROFILED)
        stripped.unlink()
        self.assertFalse(is_named(run))
        self.build_id = re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", FULL], text=True))[1]
        return run

    def test_a_debug_dir_of_any_layout(self):
        run = self.record_stripped()
        tree = f".build-id/{self.build_id[:2]}/{self.build_id[2:]}.debug"
        for folder, path, command, named in [("tree", tree, ["objcopy", "--only-keep-debug", FULL], True),
                                             ("plain", "a/b/renamed", ["cp", FULL], True),
                                             ("split", "c/x.dbg", ["objcopy", "--only-keep-debug", FULL], True),
                                             ("other", "app", ["cp", harness.SELFWATCH], False)]:
            with self.subTest(folder):
                file = self.scratch / folder / path
                file.parent.mkdir(parents=True)
                subprocess.run([*command, file], check=True)
                (run.output / "recordings/names.tsv").unlink()
                self.assertEqual(self.selfwatch("report", run.output, "--debug-dir", folder).status, 0)
                self.assertEqual(is_named(run), named)

    def test_names_from_a_debug_dir_are_kept(self):
        run = self.record_stripped()
        for options in ["--debug-dir", self.copy_of_full("symbols").parent], []:
            self.assertEqual(self.selfwatch("report", run.output, *options).status, 0)
            self.assertTrue(is_named(run), options)

    def copy_of_full(self, folder):
        (self.scratch / folder).mkdir()
        return Path(shutil.copy(FULL, self.scratch / folder / "app"))

    def test_names_outlast_a_rebuild_and_a_copy_of_the_directory(self):
        program = self.copy_of_full("build")
        run = self.watch(program, options=PROFILED)
        shutil.copy(harness.SELFWATCH, program)
        copy = self.scratch / "copy"
        shutil.copytree(run.output / "recordings", copy / "recordings")
        self.assertEqual(self.selfwatch("report", copy).status, 0)
        self.assertEqual(harness.read_folded(copy / "profile/cpu.folded"),
                         harness.read_folded(run.output / "profile/cpu.folded"))
        self.assertIn("burn", (copy / "index.html").read_text())

    def test_damaged_kept_names_are_passed_over(self):
        program = self.copy_of_full("build")
        run = self.watch(program, options=PROFILED)
        program.unlink()
        file = run.output / "recordings/names.tsv"
        whole = file.read_bytes()
        for damaged in b"", whole[:25], whole.replace(b"\tburn\t", b"\tburn"), whole.replace(b"\t", b"\t" * 200), whole[::-1]:
            file.write_bytes(damaged)
            self.assertEqual(self.selfwatch("report", run.output).status, 0)
            self.assertFalse(is_named(run))

    def test_debuginfod_is_asked_only_if_configured(self):
        run = self.record_stripped()
        wanted, asked = f"/buildid/{self.build_id}/debuginfo", []

        class Server(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                body = FULL.read_bytes() if self.path == wanted else b""
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Server))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(server.shutdown)
        env = {"DEBUGINFOD_CACHE_PATH": self.scratch / "cache", "no_proxy": "127.0.0.1"}
        self.selfwatch("report", run.output, env=env)
        self.assertEqual((is_named(run), asked), (False, []))
        self.selfwatch("report", run.output, env=env | {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"})
        self.assertTrue(is_named(run), asked)

    def test_a_program_that_only_its_mount_namespace_has(self):
        private = self.scratch / "private"
        private.mkdir()
        unshare = [shutil.which("unshare"), "--user", "--map-root-user", "--mount"]
        if subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", private], capture_output=True).returncode:
            self.skipTest("mount namespaces are not permitted")
        script = 'mount -t tmpfs none "$1" && cp "$2" "$1/app" && exec "$1/app"'
        run = self.start(*unshare, "sh", "-c", script, "sh", private, FULL, options=PROFILED)
        harness.poll(lambda: children_hold(run.process.pid, "app"), "the reporter to open the program", 15)
        self.assertEqual((run.wait(), list(private.iterdir())), (0, []))
        self.assertTrue(is_named(run), run.stderr)
