"""Settings from flags, the environment and ini files, and the pages that list them."""
# schedule: sleeps
import configparser
import os
import re
import unittest

import harness


class Config(harness.Case):
    def ini(self, content, name="test.ini"):
        path = self.scratch / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(0o644)
        return path

    def effective(self, *arguments, **how):
        run = self.selfwatch("config", *arguments, **how)
        self.assertEqual(run.status, 0, run.stderr)
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(run.stdout)
        return {section: dict(parser[section]) for section in parser.sections()}

    def assert_refused(self, arguments, *words, **how):
        run = self.selfwatch(*arguments, "--", "touch", "ran", **how)
        self.assertEqual(run.status, 125, run.stderr)
        self.assertFalse((self.scratch / "ran").exists())
        self.assertEqual(list(self.scratch.glob("selfwatch-*")), [])
        self.assertRegex(run.stderr, r"\A(selfwatch: [^\x1b\n]*\n)+\Z")
        for word in words:
            self.assertIn(word, run.stderr)

    def test_flag_beats_environment_beats_file(self):
        self.ini("[cpu]\nhz = 1\nfor = 1s\nthreshold = 10%\n", "selfwatch.ini")
        how = dict(env={"SELFWATCH_CPU_HZ": 2, "SELFWATCH_CPU_FOR": "2s"})
        cpu = self.effective("--cpu-hz=3", **how)["cpu"]
        self.assertEqual([cpu[key] for key in ("hz", "for", "threshold", "timer")], ["3", "2s", "10%", "auto"])
        text = self.selfwatch("config", "--cpu-hz", "3", **how).stdout
        for origin in ("--cpu-hz\nhz", "SELFWATCH_CPU_FOR\nfor", "selfwatch.ini:4\nthreshold", "default\ntimer"):
            self.assertIn(origin, text)

    def test_which_file_is_read(self):
        for hz, name in enumerate(("selfwatch.ini", "variable.ini", "flag.ini"), 1):
            self.ini(f"[cpu]\nhz = {hz}\n", name)
        named = {"SELFWATCH_CONFIG": "variable.ini"}
        self.assertEqual(self.effective(env=named)["cpu"]["hz"], "2")
        self.assertEqual(self.effective("-c", "flag.ini", env=named)["cpu"]["hz"], "3")
        self.assert_refused(["-c", "absent.ini"], "absent.ini", "No such file")

    def test_a_file_that_others_could_have_written_is_not_read(self):
        path = self.ini("[cpu]\nhz = 1\n", "selfwatch.ini")
        path.chmod(0o646)
        self.assertEqual(self.effective()["cpu"]["hz"], "999")
        self.assertIn("others can write it", self.selfwatch("config").stderr)
        if os.geteuid() == 0:
            path.chmod(0o644)
            os.chown(path, 12345, 12345)
            self.assertIn("belongs to another user", self.selfwatch("config").stderr)

    def test_files_read_the_same_however_they_are_typed(self):
        plain = "[watch]\nmax_disk = 64MiB\noutput = a#b\n[cpu]\nthreshold = 90%\nfor = 1.5s\n"
        expected = self.effective("--max-disk", "64M", "-o", "a#b", "--cpu-threshold", "90", "--cpu-for", "1500ms")
        for text in (plain, "\ufeff" + plain, plain.replace("\n", "\r\n"), plain.replace("\n", "\r"),
                     plain.replace("\n", "\n\t "), plain.replace(" = ", ": "), plain.rstrip(),
                     plain.replace("\n", " # a = b; c\n"), plain.replace("\n", "\t; note\n"),
                     plain.replace("90%", "90%;note"), plain.upper().replace("A#B", "a#b"),
                     re.sub("= (.*)", r'= "\1" # "x"', plain), re.sub("= (.*)", r"='\1'", plain),
                     plain.replace("=", " " * 9000 + "="), "#" * 9000 + "\n" + plain,
                     plain.replace("[cpu]", "[ cpu ]"), plain.replace("max_disk", "max-disk"),
                     plain.replace("[watch]\n", ""), plain + "[cpu]\nfor = 1500 ms\n"):
            with self.subTest(text=text[-200:]):
                self.assertEqual(self.effective("-c", self.ini(text)), expected)

    def test_faults_in_a_file_are_refused_with_their_line(self):
        for text, *words in (
                ("[cpu]\n\ntreshold = 9%\n", "test.ini:3", '"treshold"', '"threshold" in [cpu]'),
                ("[cpu]\ngrowth = 9M\n", "test.ini:2", '"growth" in [leak]'),
                ("\r\n[leaks]\r\n", "test.ini:2", "[leaks]", "[leak]"),
                ("[cpu]\nhz = 1\n[cpu]\nHZ = 2\n", "test.ini:4", "repeated", "line 2"),
                ("[cpu]\nfor = 1,5s\n", "test.ini:2", "comma", "from 0s to 1d"),
                ("[cpu]\nhz 5\n", "test.ini:2", "key = value"),
                ("[cpu] hz = 5\n", "test.ini:1"),
                ("[cpu]\nhz =\n", "test.ini:2", "from 1 to 10000"),
                ('output = "a\n', "test.ini:1", "quote"),
                ("output = " + "a" * 2000, "test.ini:1", "too long"),
                ("[\x1b[2J]\n", "test.ini:1"),
                ("[cpu]\nhz = 5\n".encode("utf-16"), "UTF-16", "UTF-8"),
                ("#" * (2 << 20), "1 MiB")):
            with self.subTest(text=text[:80]):
                self.assert_refused(["-c", self.ini(text)], *words)

    def test_bad_flags_and_variables_are_named(self):
        self.assert_refused(["--cpu-hz", "0"], "--cpu-hz", "from 1 to 10000")
        self.assert_refused(["--cpu-treshold=5%"], "--cpu-treshold", "--cpu-threshold")
        self.assert_refused(["--exec=yes"], "--exec takes no value")
        self.assert_refused([], "SELFWATCH_CHILDREN", "yes or no", env={"SELFWATCH_CHILDREN": "maybe"})

    def test_an_unknown_variable_gets_a_warning(self):
        run = self.selfwatch("config", env={"SELFWATCH_INTERVALL": "1s"})
        self.assertEqual(run.status, 0)
        self.assertRegex(run.stderr, "SELFWATCH_INTERVALL.* SELFWATCH_INTERVAL\n")

    def test_what_config_prints_reads_back(self):
        flags = ["-o", ' odd "name" ; é\n', "--leak-cooldown", "90s", "--profile", "heap,cpu"]
        printed = self.ini(self.selfwatch("config", *flags).stdout)
        self.assertEqual(self.effective("-c", printed), self.effective(*flags))

    def test_a_command_is_kept_as_it_was_typed(self):
        commands = ['curl -d "a=$SELFWATCH_PID # 100%" http://localhost/#x ; echo \'b;c\' # the shell\'s', '"$HOME/my tool" -v',
                    '"$A" ; "$B"', "echo " + "x" * 9000, "[ -f a ] && b: c"]
        for command in commands:
            printed = self.selfwatch("config", "-c", self.ini(f"[leak]\ncommand = {command}\n")).stdout
            self.assertIn(f"\ncommand = {command}\n", printed)
        self.assertEqual(self.effective("-c", self.ini('command = "a ; b"  ; why\n'))["watch"]["command"], "a ; b")

    def test_a_rule_has_three_spellings_and_reads_back(self):
        ini = self.ini('[rule]\ncooldown = 1m\n[ Rule "Slow-Requests" ]\ncounter = request.p99\nabove = 1s\nfor = 1s\n')
        given = ("-c", ini, "--rule-slow-requests-above", "250ms", "--rule-b-counter=threads", "--rule-b-below", "2")
        how = dict(env={"SELFWATCH_RULE_SLOW_REQUESTS_FOR": "3s", "SELFWATCH_RULE_B_SIGNAL": "sigusr1"})
        settings = self.effective(*given, **how)
        self.assertEqual(settings["rule Slow-Requests"],
                         {"counter": "request.p99", "above": "250ms", "below": "", "for": "3s", "event": "auto"})
        self.assertEqual(settings["rule b"]["signal"], "USR1")
        self.assertEqual(self.effective("-c", self.ini(self.selfwatch("config", *given, **how).stdout, "again.ini")), settings)
        variables = dict(line.split("=", 1) for line in self.selfwatch("config", "--env", *given, **how).stdout.splitlines()[1:])
        self.assertEqual(self.effective(env=variables | {"SELFWATCH_RULE_B_SIGNAL": "USR1"}), settings)

    def test_faults_in_a_rule_are_refused_with_their_place(self):
        many = "".join(f"[rule r{n}]\ncounter = threads\nabove = 1\n" for n in range(17))
        for text, *words in (("\n[rule a]\nabove = 1\n", "test.ini:2: [rule a]: it has no counter"),
                             ("[rule a]\ncounter = x\n", ":1:", "neither above nor below"),
                             ("[rule a]\ncounter = x\nabove = 1\nbelow = 2\n", ":4:", "both above and below"),
                             ("[rule a]\ncounter = live_bytes\nabove = 5ms\n", ":3:", "such as 64MiB"),
                             ("[rule a]\ncounter = threads\nabove = 5/s\n", ":3:", "it is a rate"),
                             ("[rule a]\nabove = lots\n", ":2: [rule a] above", "not a number"),
                             ("[rule a]\nevent = cpu,heap\n", "one event"),
                             ("[rule a]\nabov = 1\n", 'the nearest is "above" in [rule a]'),
                             ("[rule]\ncounter = x\n", '"counter" in [rule NAME]'),
                             ("[rule a/b]\n", ":1:", "a rule's name"), (f"[rule {'n' * 48}]\n", "at most 47"),
                             (many, ":49:", "too many rules")):
            with self.subTest(text=text):
                self.assert_refused(["-c", self.ini(text)], *words)
        self.assert_refused(["--rule-a-above", "1"], "--rule-a-above: [rule a]: it has no counter")
        self.assert_refused(["--rule-above", "1"], "--rule-NAME-above")
        self.assert_refused(["--rule-a-abve", "1"], "the nearest is --rule-a-above")

    def test_a_shell_reads_the_variables(self):
        variables = self.selfwatch("config", "--env", "-o", "it's $here", "--cpu-for", "0.5").stdout
        run = self.spawn("sh", "-c", variables + 'echo "${LD_PRELOAD##*/} $SELFWATCH_OUTPUT $SELFWATCH_CPU_FOR"')
        run.wait()
        self.assertEqual(run.stdout, "libselfwatch.so it's $here 500ms\n")

    def test_every_command_has_help_and_is_in_the_manual(self):
        overview = self.selfwatch("--help").stdout
        manual = (harness.SOURCE / "docs/commands.md").read_text()
        commands = re.findall(r"^  (\w+)", overview.split("Commands:")[1].split("\n\n")[0], re.M)
        self.assertIn("run", commands)
        for command in commands:
            self.assertIn(f"Usage: selfwatch {command} ", self.selfwatch(command, "--help").stdout)
            self.assertIn(f"## {command}\n", manual)
        self.assertRegex(self.selfwatch("--version").stdout, r"^selfwatch \d+\.\d+\.\d+\n$")
        self.assertEqual(self.selfwatch().status, 125)

    def test_the_manual_lists_the_current_settings(self):
        run = self.spawn(harness.SOURCE / "scripts/document-settings", "--check", harness.SELFWATCH)
        self.assertEqual(run.wait(), 0, run.stderr)


if __name__ == "__main__":
    unittest.main()
