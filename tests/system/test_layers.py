"""Includes go one way, so that nothing of the tool's can enter the agent."""
# schedule: sleeps
import re
import unittest

import harness

ABI, SETTINGS, CORE, WATCH, HOOKS = "agent/abi/", "agent/settings/", "agent/core/", "agent/watch/", "hooks/"
DETECT, READ, REPORT, INJECTOR = "analyzers/detect/", "analyzers/read/", "analyzers/report/", "injector/"
ATTACH, API = "injector/attach/", "agent/api/"

# A layer may also include whatever those that it uses may.
USES = {
    ABI: [],
    SETTINGS: [ABI],
    API: [],
    CORE: [ABI, API, SETTINGS],
    HOOKS: [CORE],
    DETECT: [ABI, SETTINGS],
    WATCH: [CORE, DETECT],
    READ: [ABI, DETECT],
    REPORT: [READ],
    ATTACH: [INJECTOR, WATCH],  # it runs the agent's unwinder on another process
    INJECTOR: [READ, REPORT, SETTINGS],
}
TOP_FOLDERS = ("agent", "hooks", "analyzers", "injector")


def layer_of(path):
    return next((layer for layer in USES if path.startswith(layer)), None)


def allowed(layer):
    return {layer}.union(*(allowed(used) for used in USES[layer]))


def violations(path, text):
    """The includes of one file that go the wrong way, or are not spelled from the root."""
    quoted = re.findall(r'^\s*#\s*include\s*"([^"]+)"', text, re.M)
    angled = [name for name in re.findall(r"^\s*#\s*include\s*<([^>]+)>", text, re.M) if layer_of(name)]
    return [name for name in quoted + angled if ".." in name or layer_of(name) not in allowed(layer_of(path))]


class Layers(unittest.TestCase):
    def test_every_include_follows_the_direction(self):
        files = [file for top in TOP_FOLDERS for file in (harness.SOURCE / top).rglob("*.[chS]")]
        self.assertTrue(files)
        for file in files:
            path = str(file.relative_to(harness.SOURCE))
            with self.subTest(path):
                self.assertIsNotNone(layer_of(path), "the file belongs to no layer")
                self.assertEqual(violations(path, file.read_text()), [])

    def test_a_wrong_include_is_noticed(self):
        text = '#include "agent/abi/ring.h"\n#include "analyzers/read/x.h"\n#include "y.h"\n#include <injector/z.h>\n'
        self.assertEqual(violations("hooks/alloc.c", text), ["analyzers/read/x.h", "y.h", "injector/z.h"])
