"""The agent judges a seccomp filter by its lists of system calls, which must hold all that it calls."""
# side: agent
import re
import signal
import subprocess
import unittest

import harness
from run_harmless import every_event

SUBJECT = harness.program("stirs_agent")

# Calls that are missing from the lists on purpose, with the files that make them and the condition that is there.
GUARDED = {
    "clock_getres": {"agent/core/threads/timer.c"},  # no filter
    "mincore": {"agent/watch/process/proc.c"},  # no filter
    "process_vm_readv": {"agent/watch/process/proc.c", "agent/core/stacks/capture.c"},  # no filter
    "unshare": {"agent/watch/own_descriptors.c"},  # no filter
    "perf_event_open": {"agent/watch/cpu/perf_ring.c"},  # no filter, or the user asked for perf events
    "ioctl": {"agent/watch/cpu/perf_ring.c", "agent/watch/io/stuck_writes.c"},  # no filter
    "fstat": {"hooks/thread_count.c"},  # the program asked for it
    "mlock": {"hooks/lock_memory.c"},  # the filters are asked first
    "mlock2": {"hooks/lock_memory.c"},
    "mlockall": {"hooks/lock_memory.c"},  # the program has just called it
}

# What the agent's imports may call. dlopen runs as the image starts, and adds nothing to what its loader called.
ALLOCATING = {"brk", "mmap", "munmap", "mprotect", "madvise", "futex", "getrandom"}
CALLS_OF_IMPORTS = {
    r"__clone": {"clone", "exit"},
    r"__sbrk": {"brk"},
    r"clock_gettime": {"clock_gettime"},
    r"dl(open|error|v?sym|addr1?|info|close)|dl_iterate_phdr|__register_atfork|on_exit|__cxa_finalize|mallinfo2?": ALLOCATING,
    r"pthread_(attr_\w+|key_create|setspecific)": ALLOCATING,
    r"(mem|str|stp)\w+|basename|bcmp|vsnprintf|getauxval|gnu_get_libc_version|pthread_(self|setcancelstate)": set(),
    r"_dl_find_object|__errno_location|__x86_get_cpuid_feature_leaf": set(),
}


def listed(name):
    source = (harness.SOURCE / "agent/core/base/sandbox.c").read_text()
    return set(re.findall(r"SYS_(\w+)", re.search(rf"{name}\[\] = \{{(.*?)\}};", source, re.S)[1]))


NEEDED, USEFUL = listed("needed"), listed("useful")


def raw_calls():
    """(name, file) for each system call in the agent's source. A macro's parameter stands for a call that the
    program itself made."""
    for path in sorted(path for folder in ("agent", "hooks") for path in (harness.SOURCE / folder).rglob("*.[ch]")):
        text = re.sub(r"#define \w+\((?:.*\\\n)*.*", without_parameters, path.read_text())
        for name in re.findall(r"\b(?:SW_SYSCALL\(\s*|sw_syscall\(\s*SYS_)(\w+)", text):
            yield name, str(path.relative_to(harness.SOURCE))


def without_parameters(macro):
    parameters = re.findall(r"\w+", macro[0].split("(", 1)[1].split(")", 1)[0])
    return re.sub(rf"\b({'|'.join(parameters)})\b", "", macro[0]) if parameters else macro[0]


class Source(unittest.TestCase):
    def test_every_raw_call_is_listed(self):
        calls = set(raw_calls())
        self.assertGreater({name for name, _ in calls}, {"access", "close_range", "timer_create", *GUARDED} - {"mlock", "mlock2"})
        self.assertEqual({(name, file) for name, file in calls
                          if name not in NEEDED | USEFUL and file not in GUARDED.get(name, ())}, set())

    def test_no_call_is_made_in_a_way_that_this_test_cannot_read(self):
        files = {str(path.relative_to(harness.SOURCE)) for folder in ("agent", "hooks")
                 for path in (harness.SOURCE / folder).rglob("*.[chS]")
                 if re.search(r'\bsw_syscall\((?!\s*SYS_)|__asm__[^;]*"syscall|SW_SYSCALL_LISTED\(', path.read_text())}
        self.assertEqual(files, {"agent/arch/machine.h", "agent/arch/x86_64/machine.h", "agent/core/glibc/direct.h",
                                 "hooks/lock_memory.c"})

    def test_the_calls_of_every_imported_function_are_known_and_listed(self):
        rows = map(str.split, subprocess.check_output(["readelf", "-W", "--dyn-syms", harness.AGENT], text=True).splitlines())
        imports = {row[7].split("@")[0] for row in rows if len(row) > 7 and row[3] in ("FUNC", "IFUNC") and row[6] == "UND"}
        self.assertIn("dlsym", imports)
        self.assertEqual({name for name in imports if not any(re.fullmatch(p, name) for p in CALLS_OF_IMPORTS)}, set())
        self.assertEqual(set().union(*CALLS_OF_IMPORTS.values()) - NEEDED - USEFUL, set())


class Traces(harness.Case):
    def trace(self, watched, failing=()):
        """The calls made after the subject's filter: (those of the watchers' threads, those of all others)."""
        log, output = self.scratch / f"trace-{watched}", self.scratch / "out"
        settings = {"LD_PRELOAD": harness.AGENT, "SELFWATCH_OUTPUT": output, "SELFWATCH_PROFILE": every_event(),
                    "SELFWATCH_INTERVAL": "100ms", "SELFWATCH_CPU_FOR": "100ms", "SELFWATCH_DEADLOCK_AFTER": "100ms"}
        options = [f"-E{name}={value}" for name, value in settings.items() if watched]
        options += [f"--inject={name}:error={error}" for name, error in failing]
        run = self.spawn("strace", "-f", "-qq", "-o", log, *options, SUBJECT)
        self.assertEqual((run.wait(), run.stdout), (-signal.SIGSEGV, "ok\n"), run.stderr)
        text = log.read_text(errors="replace")
        text = text[re.search(r"^\d+ +seccomp\(.*\n", text, re.M).end():]
        watchers = set(re.findall(r'^(\d+) +prctl\(PR_SET_NAME, "selfwatch"', text, re.M))
        if watched:
            self.assertGreaterEqual(len(watchers), 3, "the first process, its child and the next image")
            self.assertTrue(list(output.glob("recordings/*.swr")))
        calls = re.findall(r"^(\d+) +(\w+)\(", text, re.M)
        return {name for tid, name in calls if tid in watchers}, {name for tid, name in calls if tid not in watchers}

    def assert_only_listed_calls(self, failing=()):
        watchers, others = self.trace(True, failing)
        self.assertGreater(watchers, {"openat", "pipe2", "pwrite64"})
        _, own = self.trace(False, failing)
        # glibc repeats the program's setuid on every thread, and the kernel itself restarts calls.
        self.assertEqual((watchers | (others - own)) - NEEDED - USEFUL - {"setuid", "restart_syscall"}, set())

    def test_with_every_sampler_on(self):
        self.assert_only_listed_calls()

    def test_when_every_call_that_may_fail_does(self):
        """All but mkdirat, without which there would be no recording to write."""
        self.assert_only_listed_calls([(name, "ENOSYS") for name in USEFUL - {"mkdirat"}])
