"""Arguments, paths and names stay text in every output, whatever bytes they hold."""
import json
import os
import re
from xml.etree import ElementTree

import harness
import three_faults

ODD = b'\n\x1b"\xff<;&\\'
ODD_WORD = os.fsdecode(b"odd" + ODD + b"\r\xc2\x9b\xe2\x80\xae'\x07]]>")
# Functions, variables, threads and the source file.
NAMES = (b"spin_forever", b"lock_crosswise", b"leak_a_block", b"first_guarded", b"spinning thread", b"first locker",
         b"three_faults.c")
NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")
SPELT = r"\n\x1b"
DOT_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
TEXT_FILES = {".txt", ".json", ".folded", ".svg", ".dot", ".heap", ".diff", ".html"}


class OddNames(harness.Case):
    def odd_program(self):
        """A copy in which each name has odd bytes after its first two letters."""
        image = three_faults.PROGRAM.read_bytes()
        for name in NAMES:
            self.assertIn(name, image)
            image = image.replace(name, name[:2] + ODD + name[2 + len(ODD):])
        path = self.scratch / f"in {ODD_WORD}" / ODD_WORD
        path.parent.mkdir()
        path.write_bytes(image)
        path.chmod(0o700)
        return path

    def text_of(self, data):
        """Control characters are absent, and no name has begun a new line."""
        text = data.decode()
        self.assertIsNone(NOT_TEXT.search(text), text)
        self.assertNotRegex(text, r"(?m)^\\+x1b")
        return text

    def streams_of(self, run):
        stdout, stderr = (self.text_of(path.read_bytes()) for path in run.streams)
        for line in stderr.splitlines():
            self.assertTrue(line.startswith("selfwatch:"), stderr)
        return stdout, stderr

    def check_file(self, path):
        text = self.text_of(path.read_bytes())
        if path.suffix == ".json":
            json.loads(text)
        elif path.suffix == ".svg":
            self.assertIn(SPELT + '"\\xff<', "".join(ElementTree.fromstring(text).itertext()))
        elif path.suffix == ".folded":
            for line in text.splitlines():
                self.assertRegex(line, r"^\S.* [0-9]+$")
            self.assertNotIn("<;&", text)
        elif path.suffix == ".dot":
            self.assertNotRegex(DOT_STRING.sub("", text), r'["\\&]')

    def check_status(self, run):
        for form in (), ("--json",):
            status = self.selfwatch("status", run.process.pid, *form)
            stdout, _ = self.streams_of(status)
            shown = json.loads(stdout)["processes"][0]["program"] if form else stdout
            self.assertIn("odd" + SPELT, shown)

    def test_a_run_and_its_reports(self):
        output = self.scratch / f"to {ODD_WORD}"
        run = self.spawn(harness.SELFWATCH, "-o", output, self.odd_program(), ODD_WORD, env=three_faults.QUICK)
        run.output = output
        three_faults.wait_for_all(run)
        self.check_status(run)
        run.stop()
        self.assertIn("le" + SPELT, self.streams_of(run)[1])
        for kind, start in ("cpu", "sp"), ("leak", "le"), ("deadlock", "lo"):
            self.assertIn(start + SPELT, run.incidents(kind)[0].text)
        self.assertIn("le" + SPELT, self.streams_of(self.selfwatch("report", output))[0])

        files = three_faults.files_under(output)
        self.assertLessEqual(TEXT_FILES, {path.suffix for path in files})
        for path in files:
            with self.subTest(str(path.relative_to(output))):
                self.assertRegex(path.name, r"^[\w.+-]+$")
                if path.suffix in TEXT_FILES:
                    self.check_file(path)

    def test_refusals_and_warnings(self):
        (self.scratch / "run/recordings").mkdir(parents=True)
        (self.scratch / "run/recordings" / f"{ODD_WORD}.swr").write_text("no recording")
        for arguments in ([ODD_WORD], [f"--{ODD_WORD}", "true"], ["--interval", ODD_WORD, "true"],
                          ["-c", ODD_WORD, "true"], ["-o", f"/dev/null/{ODD_WORD}", "true"], ["report", ODD_WORD],
                          ["report", "run"], ["status", ODD_WORD], ["doctor", ODD_WORD]):
            with self.subTest(arguments=ascii(arguments)):
                run = self.selfwatch(*arguments)
                self.assertGreater(run.status, 0)
                self.assertIn("odd", "".join(self.streams_of(run)))

    def test_settings_in_the_environment(self):
        run = self.selfwatch("config", env={f"SELFWATCH_{ODD_WORD}": "1", "SELFWATCH_OUTPUT": ODD_WORD})
        for stream in self.streams_of(run):
            self.assertIn("odd", stream)
