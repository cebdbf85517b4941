"""`cmake --install` of this build gives a complete tree that can be moved."""
# schedule: sleeps
import harness
import installed
from installed import output_of


class Tree(installed.Case):
    def install(self, prefix, env=None):
        output_of("cmake", "--install", harness.BUILD, "--prefix", prefix, env=env)

    def moved_tree(self, name):
        self.install(self.scratch / "first")
        return (self.scratch / "first").rename(self.scratch / name)

    def test_staged_with_destdir(self):
        prefix, stage = self.scratch / "final", self.scratch / "the stage"
        self.install(prefix, env={"DESTDIR": stage})
        tree = stage / prefix.relative_to("/")
        self.assertFalse(prefix.exists())
        self.assertEqual(installed.files_of(stage), installed.files_of(tree))
        self.assert_complete(tree)
        self.assertTrue((tree / "share/man/man1/selfwatch.1").read_text().startswith("."))
        self.assert_stands_alone(tree, prefix, stage, harness.BUILD, harness.SOURCE / "docs")
        self.assertIn(f"{tree.resolve()}/lib", output_of(tree / "bin/selfwatch", "doctor", cwd=self.scratch))

    def test_moved_to_a_path_with_a_space_and_reached_through_a_link(self):
        tree = self.moved_tree("my tools")
        (self.scratch / "watch").symlink_to("my tools/bin/selfwatch")
        self.assert_does_the_main_job(self.scratch / "watch", tree)

    def test_the_examples_compile_where_they_are_installed(self):
        tree = self.moved_tree("tools")
        sources = list(tree.glob("share/doc/selfwatch/examples/*/*.c"))
        self.assertEqual(len(sources), len(list(harness.SOURCE.glob("examples/*/*.c"))))
        output_of("cc", "-fsyntax-only", "-D_GNU_SOURCE", "-Werror", "-I", tree / "include", *sources)

    def test_man_finds_the_page_from_the_path(self):
        tree = self.moved_tree("tools")
        found = output_of("man", "-w", "selfwatch", env={"PATH": f"{tree}/bin:/usr/bin:/bin", "MANPATH": ""})
        self.assertEqual(found, f"{tree.resolve()}/share/man/man1/selfwatch.1\n")
