//go:build !windows

package repl_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"stompsh/shell/internal/shelltest"
)

const (
	up, down, right, left = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
	altEnter              = "\x1b\r"
	backspace             = "\x7f"
)

func ctrl(letter byte) string { return string(letter & 0x1f) }

func alt(key string) string { return "\x1b" + key }

func pasted(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// openWithHistory opens a prompt that remembers some steps.
func openWithHistory(t *testing.T, history string, words ...string) *shelltest.Terminal {
	config := t.TempDir()
	shelltest.OrFatal(0, os.Mkdir(filepath.Join(config, "stompsh"), 0o700))(t)
	shelltest.Write(t, filepath.Join(config, "stompsh", "history"), history)
	return shelltest.OpenPrompt(t, append(words, "XDG_CONFIG_HOME="+config)...)
}

func TestEachKey(t *testing.T) {
	t.Parallel()
	const words = "x one.two three"
	v := openWithHistory(t, "echo first\nSEND␤a:b␤␤body␤^@\nqueues\necho second\nqueues\n", "NO_COLOR=1")
	for _, test := range []struct{ keys, want string }{
		{words + left + ctrl('b'), "x one.two thr‸ee"},
		{words + ctrl('a') + right + ctrl('f'), "x ‸one.two three"},
		{words + "\x1b[H", "‸x one.two three"},
		{words + "\x1b[1~\x1b[4~!", "x one.two three!‸"},
		{words + ctrl('a') + ctrl('e') + "!", "x one.two three!‸"},
		{words + alt("b") + "\x1b[1;5D" + "\x1b[1;3D", "x ‸one.two three"},
		{words + ctrl('a') + alt("f") + "\x1b[1;5C" + "\x1b[1;3C", "x one.two‸ three"},
		{words + backspace + ctrl('h'), "x one.two thr‸"},
		{words + alt("b") + "\x1b[3~" + ctrl('d'), "x one.two ‸ree"},
		{"x éü" + left + left + ctrl('d'), "x ‸ü"},
		{"x éü" + ctrl('t'), "x üé‸"},
		{"abc" + left + left + ctrl('t'), "ba‸c"},
		{words + alt("b") + ctrl('k') + "!", "x one.two !‸"},
		{words + alt("b") + ctrl('u'), "‸three"},
		{words + ctrl('w') + ctrl('w') + "!", "x !‸"},
		{words + alt(backspace) + alt(backspace), "x one.‸"},
		{words + ctrl('a') + alt("d") + "\x1b[3;5~", "‸.two three"},
		{words + ctrl('w') + ctrl('w') + ctrl('a') + ctrl('y'), "one.two three‸x"},
		{"a" + ctrl('u') + "b" + ctrl('u') + ctrl('y') + alt("y"), "a‸"},
		{"dropped" + ctrl('c') + ctrl('y') + "!", "dropped!‸"},
		{"ab CD ef" + ctrl('a') + alt("u") + alt("l") + alt("c"), "AB cd Ef‸"},
		{words + ctrl('w') + ctrl('w') + ctrl('_'), "x one.two ‸"},
		{words + ctrl('u') + ctrl('x') + ctrl('u'), "x one.two three‸"},
		{"x " + alt("."), "x queues‸"},
		{"x" + "\x1b[15~" + alt("z") + "y", "xy‸"},
		{"abc" + altEnter + "d" + altEnter + "efg" + up + up, "abc‸\n... d\n... efg"},
		{"abc" + altEnter + "def" + alt("<") + right + ctrl('n'), "abc\n... d‸ef"},
		{"abc" + altEnter + "def" + ctrl('p') + ctrl('k') + alt(">"), "abcdef‸"},
		{"abc" + altEnter + "def" + ctrl('a') + backspace, "abc‸def"},
		{up + up + up, "SEND\n... a:b\n...\n... body\n... ^@‸"},
		{up + up + up + up + up + up, "SEND\n... a:‸b\n...\n... body\n... ^@"},
		{up + up + up + "\x1b[5~", "echo first‸"},
		{"\x1b[5~\x1b[5~\x1b[6~", "queues‸"},
		{"fir" + up, "echo first‸"},
		{"ec" + up + up, "echo first‸"},
		{"ec" + up + up + down + down + "!", "ec!‸"},
		{ctrl('r') + "echo" + ctrl('r') + ctrl('e') + "!", "echo first!‸"},
		{ctrl('r') + "firx" + backspace + ctrl('a'), "‸echo first"},
		{"x" + ctrl('r') + "echo" + ctrl('g') + "y", "xy‸"},
		{pasted("a\r\n\tb\x07"), "a\n...     b‸"},
	} {
		for _, keys := range strings.SplitAfter(test.keys, ctrl('c')) { // It drops what has been typed ahead.
			v.Types(keys)
			if strings.HasSuffix(keys, ctrl('c')) {
				v.Shows("^C\n" + shelltest.IdlePrompt)
			}
		}
		v.Holds(test.want).Types(ctrl('c')).Shows("^C").Holds("‸").Types(ctrl('l'))
		v.Until("an empty screen", func(screen string) bool { return screen == shelltest.IdlePrompt })
	}
	// Ctrl-J is a line feed that comes by itself. It adds a line to an entry that has several, and runs one that has not.
	v.Types("echo a").Holds("echo a‸").Types(ctrl('j')).EndsWith("a\n" + shelltest.IdlePrompt)
	v.Types("SE" + up).Shows("^@").Types(ctrl('j')).Shows("^@\n...\n").Types(ctrl('c')).Shows("^C")
	v.Types(ctrl('d')).Exits(0)
}

func TestTheSuggestionIsOnlyTakenOnPurpose(t *testing.T) {
	t.Parallel()
	v := openWithHistory(t, "echo one two three\n").Types("echo o").Holds("echo o‸ne two three")
	v.Types(alt("f") + "!").Holds("echo one!‸").Types(backspace + right).Holds("echo one two three‸")
	v.Types(ctrl('u') + "echo on").Holds("echo on‸e two three").Types("\r").EndsWith("> echo on\non\n" + shelltest.IdlePrompt)
}

func TestTheMenu(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t, "NO_COLOR=1").Types("queue de\t").Shows("delete").Holds("queue de‸")
	v.Types("\t").Holds("queue declare‸").Types(down).Holds("queue delete‸").Types("\x1b[Z").Holds("queue declare‸")
	v.Types("\x1b").Holds("queue de‸").EndsWith("queue de").Types(ctrl('e') + ctrl('e') + "\t").Shows("declare").Types("l")
	v.Until("the menu to narrow", func(screen string) bool {
		return strings.Contains(screen, "delete") && !strings.Contains(screen, "declare")
	})
	v.Types("\t").Holds("queue delete ‸")
}

func TestInputIsColoured(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t).Types(`send q {"id": "${x}"} --count 1`).Holds(`send q {"id": "${x}"} --count 1‸`)
	v.Types(altEnter + "sned").Shows("sned")
	for _, want := range []string{"\x1b[1msend", "\x1b[34m\"id\"", "\x1b[35m${x}", "\x1b[36m--count", "\x1b[31msned"} {
		if !strings.Contains(v.Output(), want) {
			t.Errorf("%q was not drawn", want)
		}
	}
}

func TestAMistakeLeavesTheEntryOpen(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t, "NO_COLOR=1").Types("subscribe q\r").Shows("subscribed")
	v.Types("SEND\rdestination:q\r").Holds("SEND\n... destination:q\n... ‸").Types("kind").Shows("kind").Types("\r").Shows("line 3: ")
	v.Types(":a\r").Holds("SEND\n... destination:q\n... kind:a\n... ‸").Types("\rbody^@\r").Shows("kind:a]")

	// The rest of a paste that the terminal has not marked neither runs nor lands at the mistake.
	v.Types("for a in 1 2\rehco ${a}\recho ran${a}\rend\r").Shows("did you mean echo").Holds("for a in 1 2\n... ehco ${a}‸\n... echo ran${a}\n... end\n...")
	v.Types(ctrl('a') + right + right + ctrl('t') + "\r").Shows("ran1\n").EndsWith("ran2\n" + shelltest.IdlePrompt)
	v.Types(up).Holds("for a in 1 2\n...   echo ${a}\n...   echo ran${a}\n... end‸")
	v.Types(ctrl('c')).Shows("^C").Types("for n in 1 2; echo x; end\r").Shows("a semicolon").Types(ctrl('u') + "what {this\r").Shows("unknown command").Holds("‸")
}

func TestAPasteWaitsForEnter(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t, "NO_COLOR=1").Types(pasted("subscribe q\nsend q {\n  \"id\": 42\n}\n")).Shows("Enter runs it")
	if strings.Contains(v.Text(), "subscribed") {
		t.Fatal(v.Text())
	}
	v.Types("\r").Shows("#1 sub-1").Shows("42}").Types(up).Holds("send q {\n...   \"id\": 42\n... }‸").Types(ctrl('c')).Shows("^C")

	v.Types(pasted("send /exchange/no/k x\nexpect error\nqueue purge missing\nqueue purge q\n") + "\r")
	v.Shows("1 step after it did not run").Holds("queue purge q‸").Types(ctrl('u'))

	transcript := "me@prod> echo 'pa'sted\npasted\nqueue delete q\nme@prod> SEND\n... destination:q\n...\n...  two\n... ^@\nrouted to q\n"
	v.Types(pasted(transcript) + "\r").Shows("#2 sub-1").Holds("‸")
	if strings.Contains(v.Text(), "deleted") {
		t.Fatal(v.Text())
	}
}

func TestATallEntryScrolls(t *testing.T) {
	t.Parallel()
	var body strings.Builder
	for n := range 1000 {
		fmt.Fprintf(&body, "row %d.\n", n)
	}
	v := shelltest.OpenPrompt(t).Types("subscribe q\r").Shows("subscribed").Types(pasted("SEND\ndestination:q\n\n" + body.String() + "^@"))
	v.Shows("line 1004 of 1004").Shows("row 999.").Types(alt("<")).Shows("line 1 of 1004").Shows("row 0.").Types("\r").Shows("#1 sub-1")
	v.Types(up).Shows("line 1004 of 1004")
}

// script writes a shell script, and returns its path.
func script(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "program")
	shelltest.Write(t, path, text)
	return "sh " + path
}

func TestTheEntryOpensInAnEditor(t *testing.T) {
	t.Parallel()
	editor := script(t, `stty -a | grep -q ' icanon' || exit 9
printf 'editing %s? ' "$(cat "$1")"
read -r answer
[ "$answer" = fail ] && exit 1
printf '\357\273\277echo %s\r\necho two\r\n' "$answer" > "$1"`)
	v := shelltest.OpenPrompt(t, "VISUAL="+editor, "EDITOR=false").Types("old" + ctrl('x') + ctrl('e')).Shows("editing old?")
	v.Types("fail\r").Shows("nothing has").Holds("old‸")
	v.Types("er" + alt("e")).Shows("editing older?").Types("new\r").Holds("echo new\n... echo two‸")
	v.Types(ctrl('_')).Holds("older‸").Types("!" + alt("e")).Shows("editing older!?").Types(ctrl('c')).Holds("older!‸")
	v.Types(ctrl('u') + ctrl('d')).Exits(0)

	v = shelltest.OpenPrompt(t, "VISUAL=", "EDITOR="+script(t, "stty raw; echo editing; exec sleep 600")).Types(alt("e")).Shows("editing")
	shelltest.OrFatal(0, v.Process.Process.Signal(syscall.SIGTERM))(t)
	v.Exits(128 + int(syscall.SIGTERM))
}

func TestCtrlZKeepsTheEntry(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t).Types("echo a" + altEnter + "ec").Shows("... ec").Types(ctrl('z'))
	v.Until("raw mode to end and resume", func(string) bool { return strings.Count(v.Output(), "\x1b[?2004h") == 2 })
	v.Types("ho b").Holds("echo a\n... echo b‸").Types("\r").EndsWith("a\nb\n" + shelltest.IdlePrompt).Types(ctrl('d')).Exits(0)
}

func TestThePromptOutlivesAShellThatIsKilled(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t, "SHELL=/bin/sh", "ENV=", "PS1=inner:").Types("!sh -i\r").EndsWith("inner:").Types("kill -9 $$\r")
	v.EndsWith(shelltest.IdlePrompt).Types("echo 'ba'ck\r").Shows("back").Types(ctrl('d')).Exits(0)
}

func TestAPastedScreenRunsALoopOnce(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t).Types("for n in 1 2\rsend q x\rend\r").Shows("2 of 2").EndsWith(shelltest.IdlePrompt)
	_, screen, _ := strings.Cut(v.Text(), "\n")
	v.Types(pasted(screen) + " queue purge q\r").Shows("purged queue q: 4 messages")
}
