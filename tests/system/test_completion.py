"""Presses keys in real interactive shells, and reads the line that results."""
# schedule: sleeps
import os
import shutil

import harness
import listings
from listings import GENERATED
from terminal import Terminal

TAB, INSERT_ALL, SHOW_LINE, LEFT = "\t", "\x18a", "\x18s", "\x02"

BASH_RC = r"""
PS1='ready> '
source "$HOME/selfwatch.bash"
complete -W 'pluck prune' orchard
show_line() { printf '%s' "$READLINE_LINE" >"$HOME/line"; READLINE_LINE=; echo shown; }
bind -x '"\C-xs": show_line'
bind '"\C-xa": insert-completions'
bind 'set completion-query-items -1'
bind 'set page-completions off'
"""

ZSH_RC = r"""
PS1='ready> '
fpath=($HOME/functions $fpath)
autoload -U compinit && compinit -u -D
_orchard() { _arguments '1:job:(pluck prune)' }
compdef _orchard orchard
show_line() { print -rn -- $BUFFER >$HOME/line; BUFFER=; print shown }
zle -N show_line
zle -C insert-all complete-word _generic
zstyle ':completion:insert-all::::' completer _all_matches _complete
zstyle ':completion:insert-all:*' insert true
unsetopt auto_list
bindkey -e
bindkey '^Xs' show_line '^Xa' insert-all
"""


class Shell:
    """What both shells must do. Starting one is the slow part, so a test covers a whole topic."""

    def open(self, *command):
        for folder in ("bin", "my run/deep", "outputs"):
            (self.scratch / folder).mkdir(parents=True)
        for name in ("bin/orchard", "server"):
            (self.scratch / name).touch(0o755)
        for name in ("other.ini", "at-12:30.folded"):
            (self.scratch / name).touch()
        self.terminal = Terminal(self)
        env = dict(HOME=self.scratch, ZDOTDIR=self.scratch, TERM="xterm", INPUTRC="/dev/null", LC_ALL="C.UTF-8",
                   PATH=f"{self.scratch}/bin:/usr/bin:/bin")
        shell = self.spawn("setsid", "-w", "-c", *command, env=env, **self.terminal.streams)
        self.addCleanup(lambda: (self.terminal.press(f"{SHOW_LINE}exit\n"), shell.wait()))
        self.terminal.press("", until="ready> ")

    def line_after(self, keys):
        start = len(self.terminal.screen)
        self.terminal.press(f"selfwatch {keys}{SHOW_LINE}", until="shown")
        self.assertNotRegex(self.terminal.screen[start:].decode(), r"bash: |_\w+:(\w+:)?\d+: ")
        return (self.scratch / "line").read_text().removeprefix("selfwatch").strip()

    def offered(self, before, word=""):
        """Every candidate for the word."""
        return {each.rstrip("=,") for each in self.line_after(before + word + INSERT_ALL)[len(before.strip()):].split()}

    def assert_completes(self, *cases):
        """Each case is "typed|what Tab adds"."""
        for case in cases:
            typed, added = case.split("|")
            with self.subTest(case):
                self.assertEqual(self.line_after(typed + TAB).rstrip("=,/"), (typed + added).strip())

    def test_offers_what_the_tables_hold(self):
        commands = listings.listed("Commands")
        self.assertEqual(self.offered(""), set(commands))
        for command in commands:
            self.assertEqual(listings.flags(command) - self.offered(f"{command} ", "--"), set(), command)
        flags = {listings.spellings(section, key)[1] for section, key, _ in listings.settings()}
        self.assertEqual(self.offered("", "--"), flags | listings.flags("run"))
        self.assertLessEqual({f"--rule-big-{key}" for key in listings.rule_keys()}, self.offered("", "--rule-big-"))
        self.assertEqual(self.offered("status ", "--"), listings.flags("status"))
        self.assertEqual(self.offered("--fail-on "), {"all", *listings.listed("Kinds of incident")})
        self.assertEqual(self.offered("capture 1 "), {"threads", *listings.listed("Events")})
        self.assertEqual(self.offered("export out --format "), {"folded", "pprof", "trace", "perf-script"})

    def test_values(self):
        self.assert_completes(
            "doc|tor", "--cpu-thr|eshold", "run --allocator m|imalloc", "--cpu-timer=t|hread", "--children n|o",
            "--profile cpu,he|ap", "--profile=cpu,page-|faults", "--profile func:main,wa|ll", "--fail-on leak,dead|lock",
            "--leak-signal HU|P", "--signal SIGHU|P", "report out --leak-sup|press", "report --by c|ount",
            "flame --from-format js|tack", "flame --format f|olded", "capture -d 1s 1 thr|eads", "--interval oth|",
            "-c oth|er.ini", "--config=oth|er.ini", "-o o|utputs", "report o|utputs", "report my|\\ run",
            "report my\\ run/d|eep", "diff a oth|er.ini", "diff a b oth|", "flame a b oth|er.ini",
            "flame at-12:3|0.folded", "doctor orch|ard", "events out --type counters,io_c|all",
            "--rule-big-heap-ab|ove", "--rule-big-counter resident_b|ytes", "report out --rule-big-sig|nal")

    def test_the_program_has_a_command_line_of_its_own(self):
        self.assert_completes(
            "orch|ard", "./ser|ver", "-q -o out orch|ard", "-- orch|ard", "orchard pl|uck",
            "run --interval 1s --profile=func:main -q orchard pr|une", "-o report -- orchard pl|uck",
            "--rule-big-above 5 orchard pl|uck", "./server --cpu-thr|", "./server oth|er.ini")

    def test_process_ids(self):
        run = self.start("sh", "-c", "echo $$; read line")
        run.wait_for_output("\n")
        watched, other = run.stdout.strip(), str(os.getpid())
        harness.poll(lambda: watched in self.offered("capture "), "the watched process among the candidates")
        self.assertNotIn(other, self.offered("status "))
        self.assertIn(other, self.offered("attach ", other[:-1]))


class Bash(Shell, harness.Case):
    PACKAGE = "source /usr/share/bash-completion/bash_completion\n"

    def setUp(self):
        super().setUp()
        shutil.copy(GENERATED / "selfwatch.bash", self.scratch)
        (self.scratch / "rc").write_text(self.PACKAGE + BASH_RC)
        self.open("bash", "--rcfile", "rc", "-i")

    def test_in_the_middle_of_a_line(self):
        self.assertEqual(self.line_after("--children n ./server" + LEFT * 9 + TAB), "--children no ./server")


class BashAlone(Bash):
    PACKAGE = "complete -r; unset -f _command_offset\n"

    def test_the_program_has_a_command_line_of_its_own(self):
        self.assert_completes("orch|ard", "orchard oth|er.ini", "orchard --cpu-thr|")


class Zsh(Shell, harness.Case):
    def setUp(self):
        super().setUp()
        (self.scratch / "functions").mkdir()
        shutil.copy(GENERATED / "selfwatch.zsh", self.scratch / "functions/_selfwatch")
        (self.scratch / ".zshrc").write_text(ZSH_RC)
        self.open("zsh", "-d", "-i")
