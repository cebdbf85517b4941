"""The way of a new user: clone, build, install or package. The installed copies are tried once the clone is gone."""
# suite: slow
# side: build
import re
import shutil
import tempfile
from pathlib import Path

import harness
import installed
from installed import output_of

README_BUILD = "cmake -S . -B build && cmake --build build"
# The other tests cover the optimised build. Without optimisation or debug information this one costs a third
# less, and the agent is optimised all the same.
CHEAP = {"CMAKE_BUILD_TYPE": "None", "MAKEFLAGS": ""}
PLAIN_GIT = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": 1}
NEW_FLAG = '{"--brand-new", 0, "up|down", "it\'s new [and a\\\\b: odd]"},'


def publish(repository):
    """Commits the working tree, which may have no .git or have changes, to a new repository."""
    git = ["git", "--git-dir", repository, "--work-tree", harness.SOURCE, "-c", "user.name=test", "-c", "user.email="]
    output_of("git", "init", "--bare", repository, env=PLAIN_GIT)
    (repository / "info").mkdir(exist_ok=True)
    if harness.SOURCE in harness.BUILD.parents:
        (repository / "info/exclude").write_text(f"/{harness.BUILD.relative_to(harness.SOURCE)}/\n")
    output_of(*git, "add", "--all", cwd=harness.SOURCE, env=PLAIN_GIT)
    output_of(*git, "commit", "-m", "The working tree", cwd=harness.SOURCE, env=PLAIN_GIT)


def owner_of(library):
    return output_of("dpkg-query", "--search", f"*/x86_64-linux-gnu/{library}").split(":")[0]


class FromAClone(installed.Case):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(tempfile.mkdtemp(prefix="selfwatch-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.home)
        cls.home.chmod(0o755)
        cls.clone = cls.home / "my clone"
        build = cls.clone / "build"
        publish(cls.home / "origin.git")
        output_of("git", "clone", (cls.home / "origin.git").as_uri(), cls.clone, env=PLAIN_GIT)
        output_of("sh", "-c", README_BUILD, cwd=cls.clone, env=CHEAP)
        output_of("cmake", "--install", "build", "--prefix", cls.home / "prefix", cwd=cls.clone, umask=0o022)
        output_of("cpack", cwd=build, umask=0o077)

        (made,) = build.glob("selfwatch_*_amd64.deb")
        cls.deb, cls.unpacked = made.rename(cls.home / made.name), cls.home / "unpacked"
        output_of("dpkg-deb", "-x", cls.deb, cls.unpacked, umask=0o022)
        cls.tree = (cls.home / "prefix").rename(cls.home / "moved tree")
        cls.hidden = cls.clone.rename(cls.home / "hidden")

    def restore_the_clone(self):
        self.hidden.rename(self.clone)
        self.addCleanup(self.clone.rename, self.hidden)

    def field(self, name):
        """The packages that a field of the control file names."""
        return set(re.findall(r"(?:^|[,|] )([^\s,]+)", output_of("dpkg-deb", "--field", self.deb, name)))

    def test_the_build_does_the_main_job(self):
        self.restore_the_clone()
        self.assertIn(README_BUILD, (self.clone / "README.md").read_text())
        self.assert_does_the_main_job(self.clone / "build/selfwatch", self.clone)
        self.assertEqual(output_of("git", "status", "--porcelain", cwd=self.clone, env=PLAIN_GIT), "")

    def test_the_moved_tree_does_the_main_job(self):
        self.ordinary_user = True
        self.assert_does_the_main_job(self.tree / "bin/selfwatch", self.tree)
        self.assert_headers_work(self.tree)

    def test_the_package_does_the_main_job(self):
        self.ordinary_user = True
        self.assert_does_the_main_job(self.unpacked / "usr/bin/selfwatch", self.unpacked)
        self.assert_headers_work(self.unpacked / "usr")

    def test_the_package_is_complete_and_laid_out_for_debian(self):
        usr = self.unpacked / "usr"
        self.assert_complete(usr)
        self.assert_stands_alone(usr, self.home)
        self.assertTrue((usr / "share/man/man1/selfwatch.1.gz").exists())
        self.assertTrue((usr / "share/zsh/vendor-completions/_selfwatch").exists())
        self.assertEqual(output_of("dpkg-deb", "--info", self.deb, "triggers"), "activate-noawait ldconfig\n")
        for row in output_of("dpkg-deb", "--contents", self.deb).splitlines():
            self.assertRegex(row, r"^(drwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root .* \./usr/(?!local|bin/.)"
                                  r"|^-rwxr-xr-x root/root .* \./usr/bin/")

    def test_the_package_depends_on_what_is_linked_or_loaded(self):
        binaries = installed.binaries_of(self.unpacked)
        named = {name.decode() for path in binaries
                 for name in re.findall(rb"(?<=\0)lib[\w+-]+\.so\.[\d.]+(?=\0)", path.read_bytes())}
        self.assertLessEqual({"libdw.so.1", "libunwind-x86_64.so.8", "libmimalloc.so.2", "libmicrohttpd.so.12"}, named)
        for library in named:
            if library.startswith(("libselfwatch", "libdebuginfod", "libmimalloc")):
                continue
            self.assertIn(owner_of(library), self.field("Depends"), library)
        self.assertIn(owner_of("libmimalloc.so.[23]"), self.field("Depends"))
        self.assertIn(owner_of("libdebuginfod.so.1"), self.field("Suggests"))
        self.assertEqual([name for name in self.field("Depends") if name.endswith("-dev")], [])

    def test_a_new_row_reaches_the_generated_files_by_itself(self):
        self.restore_the_clone()
        source = self.clone / "injector/commands/status.c"
        original = source.read_text()
        self.addCleanup(source.write_text, original)
        source.write_text(original.replace("\n    {0},\n", f"\n    {NEW_FLAG}\n    {{0}},\n", 1))
        output_of("cmake", "--build", "build", "--target", "sw_generated", cwd=self.clone, env=CHEAP)
        made = self.clone / "build/packaging"
        self.assertRegex(output_of("man", "-E", "ascii", "-l", made / "selfwatch.1"),
                         r"--brand-new up\|down\s+it's new \[and a\\b: odd\]")
        for shell in ("bash", "zsh"):
            self.assertRegex((made / f"selfwatch.{shell}").read_text(), r"--brand-new.*one up down")
            output_of(shell, "-n", made / f"selfwatch.{shell}")
