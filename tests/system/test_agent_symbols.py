"""What the agent brings into a program, and what it asks of it."""
# schedule: sleeps
# side: agent
import re
import subprocess
import unittest

import harness

# Add a name only if it neither allocates on the watcher or in a hook, nor touches a stdio stream.
MAY_IMPORT = set("""
    _ITM_deregisterTMCloneTable _ITM_registerTMCloneTable __cxa_finalize __gmon_start__
    __environ environ __errno_location __libc_stack_end __progname program_invocation_short_name
    __register_atfork on_exit __x86_get_cpuid_feature_leaf getauxval clock_gettime
    __libc_single_threaded __sbrk __tsan_init crosscall2 _dl_find_object dlerror dlopen dlsym dlvsym
    gnu_get_libc_version mallinfo2 dl_iterate_phdr
    pthread_attr_destroy pthread_attr_getstacksize pthread_attr_init pthread_attr_setstacksize
    pthread_attr_getdetachstate pthread_attr_setdetachstate pthread_self pthread_key_create pthread_setcancelstate pthread_setspecific
    basename bcmp memchr memcmp memcpy memmove mempcpy memset stpcpy strchr strcmp strcpy strcspn strerrordesc_np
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


class AgentSymbols(unittest.TestCase):
    def test_exports_only_what_it_hooks_of_libc(self):
        libc = re.search(r"libc\.so\.6 => (\S+)", output_of("ldd", harness.AGENT))[1]
        ours = exported(harness.AGENT)
        self.assertEqual(ours - exported(libc), {"__asan_default_options", "selfwatch_agent_v1"})
        self.assertGreater(ours, {"malloc", "free", "pthread_mutex_lock", "pthread_create", "read"})
        self.assertEqual(ours & {"dlopen", "vfork", "backtrace"}, set())

    def test_needs_only_libc_and_the_loader(self):
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "-d", harness.AGENT))
        self.assertEqual(set(needed) - {"ld-linux-x86-64.so.2"}, {"libc.so.6"})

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
        hooked = set(re.findall(r"^(?:\w+_BY\(.*?\), [A-Z]+, |(?:READS|WRITES|SCATTERS|GATHERS|OPENS|POLLS|SYNCS|CONNECTS|ACCEPTS)\(\S+, +|SW_HOOK\(\w+, )(\w+)",
                                "".join((harness.SOURCE / name).read_text() for name in ("hooks/io.c", "hooks/poll.c")), re.M))
        self.assertGreater(hooked, {"read", "write", "open", "poll", "close"})
        self.assertEqual(hooked - symbols(harness.program("io_forms"), "--undefined-only"), set())
