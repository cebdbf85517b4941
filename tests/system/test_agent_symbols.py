"""What the agent brings into a program, and what it asks of it."""
# schedule: sleeps
# side: agent
import collections
import re
import subprocess
import unittest

import harness

# Add a name only if it neither allocates on the watcher or in a hook, nor touches a stdio stream.
MAY_IMPORT = set("""
    _ITM_deregisterTMCloneTable _ITM_registerTMCloneTable __cxa_finalize __gmon_start__
    __environ environ __errno_location __libc_stack_end __progname program_invocation_short_name
    __register_atfork __clone on_exit getauxval clock_gettime
    __libc_single_threaded __sbrk __tsan_init crosscall2 dladdr1 dlerror dlopen dlsym
    gnu_get_libc_version dl_iterate_phdr
    pthread_attr_destroy pthread_attr_getstacksize pthread_attr_init pthread_attr_setstacksize
    pthread_attr_getdetachstate pthread_attr_setdetachstate pthread_self pthread_key_create pthread_setcancelstate pthread_setspecific
    basename bcmp memchr memcmp memcpy memmove mempcpy memset stpcpy strchr strcmp strcpy strcspn
    strlen strncmp strnlen strpbrk strrchr strspn strstr vsnprintf
""".split())


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def symbols(path, which):
    return {line.split()[-1].split("@")[0] for line in output_of("nm", "-D", which, path).splitlines()}


def exported(path):
    """What another module can bind to."""
    rows = (line.split() for line in output_of("readelf", "-W", "--dyn-syms", path).splitlines())
    return {row[7].split("@")[0] for row in rows
            if len(row) > 7 and row[4] in ("GLOBAL", "WEAK") and row[5] != "HIDDEN" and row[6] != "UND"}


def definitions(path):
    """The address of each version of each function, as {name: {version: address}}."""
    found = collections.defaultdict(dict)
    for address, name, version in re.findall(r"^(\w+) [TWi] (\w+)@*(\S*)", output_of("nm", "-D", path), re.M):
        found[name][version] = address
    return found


def release(version):
    return tuple(int(part) for part in version.removeprefix("GLIBC_").split("."))


def own_libc():
    return re.search(r"libc\.so\.6 => (\S+)", output_of("ldd", harness.AGENT))[1]


def newer_than_own_libc():
    """The hooks that no program built here can call."""
    newest = max(release(version) for versions in definitions(own_libc()).values() for version in versions
                 if re.fullmatch(r"GLIBC_[\d.]+", version))
    return {name for name, versions in definitions(harness.AGENT).items()
            if all(version and release(version) > newest for version in versions)}


class AgentSymbols(unittest.TestCase):
    def test_needs_no_version_above_the_oldest_glibc_that_it_must_load_on(self):
        """It watches from 2.28 on, but on 2.17 the loader must not refuse the program either."""
        needs = output_of("readelf", "-VW", harness.AGENT).split("Version needs section")[1]
        versions = re.findall(r"Name: (\S+)", needs)
        self.assertIn("GLIBC_2.2.5", versions)
        self.assertEqual([name for name in versions if not re.fullmatch(r"GLIBC_[\d.]+", name) or release(name) > (2, 17)], [])
        self.assertNotIn("RELR", output_of("readelf", "-d", harness.AGENT))
        self.assertNotIn("RUNPATH", output_of("readelf", "-d", harness.AGENT))

    def test_a_function_whose_versions_differ_has_a_hook_for_each(self):
        libc, ours = definitions(own_libc()), definitions(harness.AGENT)
        differing = {name for name in ours if len(set(libc[name].values())) > 1}
        self.assertGreater(differing, {"posix_spawn", "pthread_cond_wait"})
        for name in differing:
            self.assertEqual(ours[name].keys(), libc[name].keys(), name)
            self.assertEqual(len(set(ours[name].values())), len(set(libc[name].values())), name)

    def test_a_later_function_is_exported_only_under_its_own_versions(self):
        libc, ours = definitions(own_libc()), definitions(harness.AGENT)
        later = {name for name in ours if libc[name] and min(map(release, libc[name])) > (2, 17)}
        self.assertGreater(later, {"close_range", "mtx_lock"})
        for name in later:
            self.assertEqual(ours[name].keys(), libc[name].keys(), name)
        self.assertEqual(later & set(re.findall(r"(\w+)@@", output_of("nm", "-D", harness.AGENT))), set())

    def test_exports_only_what_it_hooks_of_libc(self):
        ours = {name for name in exported(harness.AGENT) if not name.startswith("GLIBC_")}
        self.assertEqual(ours - newer_than_own_libc() - exported(own_libc()), {"__asan_default_options", "selfwatch_agent_v1"})
        self.assertGreater(ours, {"malloc", "free", "pthread_mutex_lock", "pthread_create", "read"})
        self.assertEqual(ours & {"dlopen", "vfork", "backtrace"}, set())

    def test_needs_only_glibc(self):
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "-d", harness.AGENT))
        self.assertEqual(set(needed) - {"ld-linux-x86-64.so.2"}, {"libc.so.6", "libdl.so.2", "libpthread.so.0"})

    def test_imports_no_allocator_and_no_stream(self):
        imports = symbols(harness.AGENT, "--undefined-only")
        self.assertIn("dlsym", imports)
        self.assertEqual(imports - MAY_IMPORT, set())

    def test_binds_nothing_lazily(self):
        self.assertIn("BIND_NOW", output_of("readelf", "-d", harness.AGENT))

    def test_tables_that_only_the_linker_refers_to_are_retained(self):
        """lld collects such a section unless it has the flag R, and the core would then set nothing up."""
        archives_and_objects = [*harness.BUILD.glob("agent/core/*.a"), *harness.BUILD.glob("hooks/**/io.c.o")]
        sections = output_of("readelf", "-SW", *archives_and_objects)
        self.assertEqual(set(re.findall(r"\] (sw_core_parts|sw_direct) .* WA(R?) ", sections)),
                         {("sw_core_parts", "R"), ("sw_direct", "R")})

    def test_every_form_of_io_is_tried(self):
        hooked = set(re.findall(r"^(?:\w+_BY\(.*?\), [A-Z]+, |(?:READS|RECEIVES|WRITES|SCATTERS|GATHERS|OPENS|POLLS|SYNCS|CONNECTS|ACCEPTS)\(\S+, +|SW_HOOK\(\w+, )(\w+)",
                                "".join((harness.SOURCE / name).read_text() for name in ("hooks/io.c", "hooks/poll.c")), re.M))
        self.assertGreater(hooked, {"read", "write", "open", "poll", "close"})
        self.assertEqual(hooked - newer_than_own_libc() - symbols(harness.program("io_forms"), "--undefined-only"), set())
