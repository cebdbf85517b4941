"""The manual page and the sample ini file follow the tool's tables."""
# schedule: sleeps
import re
import subprocess

import harness
import listings
from listings import GENERATED

SAMPLE = GENERATED / "selfwatch.ini"


def render(width):
    return subprocess.run(["man", "--warnings=w", "-E", "UTF-8", "-l", GENERATED / "selfwatch.1"], text=True, check=True,
                          capture_output=True, env={"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8", "MANWIDTH": str(width)})


def parts(text, indent):
    """The text under each heading that is indented by this much."""
    pieces = re.split(rf"^ {{{indent}}}(\S.*)\n", text, flags=re.M)
    return dict(zip(pieces[1::2], pieces[2::2]))


class Manual(harness.Case):
    @classmethod
    def setUpClass(cls):
        cls.sections = parts(render(1000).stdout, 0)

    def test_renders_without_a_warning(self):
        page = render(80)
        self.assertEqual(page.stderr, "")
        self.assertIn(listings.printed("--version").strip(), page.stdout)
        self.assertLessEqual({"NAME", "SYNOPSIS", "EXIT STATUS", "ENVIRONMENT", "FILES", "EXAMPLES"}, set(self.sections))

    def test_each_command_has_its_flags(self):
        commands = parts(self.sections["COMMANDS"], 3)
        self.assertCountEqual(commands, listings.listed("Commands"))
        for name, text in commands.items():
            self.assertIn(f"selfwatch {name} [OPTIONS]", self.sections["SYNOPSIS"])
            text += self.sections["COMMANDS"].split("\n   run\n")[0]
            text += "".join(self.sections[other] for other in ("SETTINGS", "PROFILE OPTIONS") if other in text)
            self.assertEqual(listings.flags(name) - set(re.findall(r"--[a-z-]+", text)), set(), name)

    def test_each_setting_has_its_spellings(self):
        sections = parts(self.sections["SETTINGS"], 3)
        inherited = re.search(r"also has the keys (.*?)\.", self.sections["SETTINGS"])[1].split(", ")
        for section, key, inherits in listings.settings():
            if inherits:
                self.assertIn(key, inherited)
            else:
                self.assertIn(", ".join([key, *listings.spellings(section, key)]), sections[f"[{section}]"])
        self.assertEqual(re.findall(r"^ {7}([a-z]+) [A-Z]+$", sections["[rule NAME]"], re.M), listings.rule_keys())

    def test_lists_the_kinds_and_the_events(self):
        for ours, theirs in (("INCIDENTS", "Kinds of incident"), ("PROFILE EVENTS", "Events")):
            self.assertEqual(re.findall(r"^ +([a-z_]+)  +\S", self.sections[ours], re.M), listings.listed(theirs))


class Sample(harness.Case):
    def in_force(self, text):
        (self.scratch / "my.ini").write_text(text)
        run = self.selfwatch("config", "-c", "my.ini")
        self.assertEqual((run.status, run.stderr), (0, ""))
        return run.stdout

    def test_changes_nothing_as_shipped(self):
        self.assertEqual(self.in_force(SAMPLE.read_text()), self.in_force(""))

    def test_each_setting_can_be_uncommented_and_shows_its_default(self):
        given = self.in_force(re.sub(r"^#(?=\w+ =)", "", SAMPLE.read_text(), flags=re.M))
        self.assertEqual(given.count("# from: my.ini:"), len(listings.settings()))
        values = re.compile(r"^(?:# )?(\w+ =.*|\[\w+\])$", re.M)
        self.assertEqual(values.findall(given), values.findall(self.in_force("")))

    def test_describes_the_keys_of_a_named_rule(self):
        keys = re.findall(r"^#   (\w+) ", SAMPLE.read_text(), re.M)
        self.assertCountEqual(["name", *keys], listings.rule_keys())


class Generator(harness.Case):
    def generate(self, template):
        (self.scratch / "in").write_text(template)
        run = self.spawn(GENERATED / "sw_generate", "in", "out")
        run.wait()
        return run

    def test_describes_the_commands_that_the_template_leaves_out(self):
        self.assertEqual(self.generate("@command top@\n@other-commands@\n").status, 0)
        self.assertCountEqual(re.findall(r"^\.SS (\w+)", (self.scratch / "out").read_text(), re.M),
                              listings.listed("Commands"))

    def test_a_mistake_in_a_template_stops_the_build(self):
        for line in ("@sectons@", "@command gone@", "@command@", "@kinds run@"):
            run = self.generate(f"text\n{line}\n")
            self.assertEqual(run.status, 1, line)
            self.assertIn("in:2: ", run.stderr)
            self.assertFalse((self.scratch / "out").exists())
