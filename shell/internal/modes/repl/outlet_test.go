//go:build !windows

package repl_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// desk is a prompt whose home folder is a test's own.
type desk struct {
	*shelltest.Terminal
	t    *testing.T
	home string
}

func openDesk(t *testing.T) desk {
	t.Parallel()
	home := t.TempDir()
	return desk{shelltest.OpenPrompt(t, "HOME="+home, "SHELL=/bin/sh"), t, home}
}

// enter types a line on an empty screen, and waits for the next prompt.
func (d desk) enter(line string) desk {
	d.t.Helper()
	d.begin(line)
	d.EndsWith("\n" + shelltest.IdlePrompt)
	return d
}

// begin types a line on an empty screen, and presses Enter once that can be seen.
func (d desk) begin(line string) desk {
	d.t.Helper()
	d.Types("\x0c").Until("an empty screen", func(screen string) bool { return strings.TrimSpace(screen) == shelltest.IdlePrompt })
	d.Types(line).Until("the line", func(screen string) bool { return strings.TrimSpace(screen) != shelltest.IdlePrompt }).Types("\r")
	return d
}

// says waits for a text, wherever the screen has broken it between words.
func (d desk) says(text string) {
	d.t.Helper()
	d.Until(text, func(screen string) bool { return strings.Contains(strings.Join(strings.Fields(screen), " "), text) })
}

func (d desk) file(name string) string { return shelltest.Read(d.t, filepath.Join(d.home, name)) }

func (d desk) wantFiles(want ...string) {
	d.t.Helper()
	var names []string
	for _, entry := range shelltest.OrFatal(os.ReadDir(d.home))(d.t) {
		names = append(names, entry.Name())
	}
	if strings.Join(names, " ") != strings.Join(want, " ") {
		d.t.Fatalf("the files are %q, want %q:\n%s", names, want, d.Text())
	}
}

func TestAPipeGetsPlainWholeResults(t *testing.T) {
	d := openDesk(t)
	name := strings.Repeat("long", 30)
	d.enter("queue declare " + name).enter("send " + name + ` {"id": 7}`)
	d.enter("ls | awk '{print $1, $3}' > ~/out")
	if got := d.file("out"); got != "QUEUE READY\n"+name+" 1\n" {
		t.Errorf("got %q", got)
	}
	d.enter("peek " + name + " -o raw | cat > ~/out")
	if got := d.file("out"); got != "{\"id\": 7}\n" {
		t.Errorf("got %q", got)
	}
	body := strings.Repeat("x", 500) + "needle"
	d.enter("subscribe long").enter("send long " + body + " -H h:" + name).enter("messages | grep needle > ~/out")
	if got := d.file("out"); !strings.Contains(got, body+"  [h:"+name+"]") {
		t.Errorf("got %q", got)
	}
	d.enter("vhosts -o json").Shows(`{"type":"vhost","name":"/"`)
	d.enter("vhosts").Shows("VHOST")
	d.enter("vhosts -o yaml").says("-o takes text, json or raw")
	d.enter("history | grep -c vhosts").Shows("\n4\n")
	d.enter("ls | grep absent").says("the command ended with exit status 1")
	d.enter("set token hunter22").enter("echo ${token} | tr a-z A-Z").Shows("\n***\n")
	d.enter("set word hi").enter(`!echo "<${word}>" '{'`).Shows("\n<> {\n")
}

func TestArrivalsStayOutOfAPipe(t *testing.T) {
	d := openDesk(t)
	script := filepath.Join(t.TempDir(), "sends.stomp")
	shelltest.Write(t, script, "send jobs arrival\n")
	d.enter("send jobs backlog").enter("subscribe jobs --id peek > ~/out").Shows("backlog")
	d.enter("source " + script + " -o json >> ~/out").Shows("#2 peek")
	out := d.file("out")
	if !strings.HasPrefix(out, "subscribed peek") || !strings.Contains(out, `"type":"sent"`) || strings.Contains(out, "backlog") || strings.Contains(out, `"message"`) {
		t.Errorf("got:\n%s", out)
	}
	d.enter("unsub peek").enter("subscribe jobs --id once --count 1")
	d.enter("source " + script + " > ~/other").Shows("unsubscribed once")
	if got := d.file("other"); strings.Contains(got, "once") {
		t.Errorf("got:\n%s", got)
	}
	d.enter("show 2 -o raw | tr a-z A-Z").Shows("ARRIVAL")
}

func TestAFailedStepRunsNoCommandAndChangesNoFile(t *testing.T) {
	d := openDesk(t)
	d.enter("queue show absent | touch ~/ran").says("no queue 'absent'")
	d.enter("queue show absent > ~/new").enter("queue show absent >> ~/new").enter("nonsense | touch ~/ran")
	script := filepath.Join(t.TempDir(), "fails.stomp")
	shelltest.Write(t, script, "echo so far\nqueue show absent\n")
	d.enter("source " + script + " | touch ~/ran").Shows("\nso far\n")
	d.enter("queue declare q > ~/absent/file").says("no such file")
	d.enter("ls").Shows("no queues")
	d.wantFiles()
}

func TestAFileIsPrivateAndNotReplacedUnasked(t *testing.T) {
	d := openDesk(t)
	d.enter("set name out").enter("echo one > ~/${name}").enter("echo two >>~/out").enter("echo new >> ~/added")
	d.begin("echo three > ~/out").EndsWith("Overwrite it? [y/N]").Types("\r")
	d.says("was left as it is")
	if got := d.file("out"); got != "one\ntwo\n" {
		t.Errorf("got %q", got)
	}
	d.begin("echo three > ~/out").EndsWith("[y/N]").Types("y\r").EndsWith(shelltest.IdlePrompt)
	if got := d.file("out"); got != "three\n" {
		t.Errorf("got %q", got)
	}
	for _, name := range []string{"out", "added"} {
		if mode := shelltest.ModeOf(t, filepath.Join(d.home, name)); mode != 0o600 {
			t.Errorf("%s has the mode %v", name, mode)
		}
	}
	d.wantFiles("added", "out")
}

func TestSaveWritesAStepWithoutItsOutlet(t *testing.T) {
	d := openDesk(t)
	saved := filepath.Join(d.home, "saved.stomp")
	d.enter("queue declare q -o json > /dev/null").enter("ls -o json q | cat").enter("!true").enter("vhosts --output=json").enter("save " + saved)
	if got := d.file("saved.stomp"); got != "queue declare q\nqueues q\nvhosts\n" {
		t.Errorf("got %q", got)
	}
	d.enter("history cat").Shows("\nls -o json q | cat\n")
}

func TestASignAfterABodyIsAMistake(t *testing.T) {
	d := openDesk(t)
	for _, line := range []string{`send q {"id":1} | touch ~/ran`, `pub q {"id":1}|touch ~/ran`, "request q a > ~/ran", "set f .a | touch ~/ran", "SEND destination:q -- a > ~/ran"} {
		d.enter(line).says("quote")
	}
	d.enter("ls").Shows("no queues")
	d.wantFiles()
}

func TestOnlyWhatIsTypedAloneRunsACommand(t *testing.T) {
	d := openDesk(t)
	for paste, why := range map[string]string{
		"echo a\nls | touch ~/ran":                         "entry has several",
		"ls | touch ~/ran\necho a":                         "entry has several",
		"!touch ~/ran\necho a":                             "entry has several",
		"echo a\nls > ~/ran":                               "entry has several",
		"for a in b\nls | touch ~/ran\nend":                "entry has several",
		"main@embedded> !touch ~/ran":                      "is pasted from a log",
		"<<< MESSAGE\ndestination:q\n\nhi\n\n!touch ~/ran": "is pasted from a log",
		"defer ls | touch ~/ran":                           "a deferred step cannot",
	} {
		d.begin("\x1b[200~" + paste + "\x1b[201~").says(why)
		d.Types("\x03").EndsWith("^C\n" + shelltest.IdlePrompt)
	}
	for _, burst := range []string{"echo a\r!touch ~/ran\r", "ls | touch ~/ran\recho a\r", "echo a\nls > ~/ran\n"} {
		d.enter("echo fresh").Types(burst).Shows("\na\n")
		d.says("came at once with other lines")
		d.EndsWith(shelltest.IdlePrompt)
	}
	d.enter("set bar '| touch ~/ran'").enter("echo a ${bar}").Shows("\na | touch ~/ran\n")
	d.enter(`echo '|' "> ~/ran" \> {"a": " | touch ~/ran"}`).Shows("\n| > ~/ran > {")
	d.enter("queue declare '>ran'")
	d.Types("peek \t").EndsWith("peek '>ran'").Types("\x15ls | echo \t!").EndsWith("ls | echo !").Types("\x15").EndsWith(shelltest.IdlePrompt)
	d.wantFiles()
}

func TestScriptsHaveNoOutlets(t *testing.T) {
	t.Parallel()
	shelltest.Run("echo a | b > c\nsubscribe q\nsend q a | b\nexpect message --body 'a | b'").Want(t, 0, "a | b > c")
	shelltest.Run("!ls").Want(t, 2, "only at the prompt")
	shelltest.Run("queues -o json").Want(t, 2, "no flag -o")
}

func TestTheTerminalIsRestoredAfterACommand(t *testing.T) {
	d := openDesk(t)
	d.enter("subscribe q")
	// The command has the terminal in its usual mode, in which a line is echoed and can be read.
	d.begin(`!echo rea''dy; read line; echo "got $line"`).Shows("\nready").Types("hi\r").EndsWith("hi\ngot hi\n" + shelltest.IdlePrompt)
	d.begin("ls | sh -c 'echo wai''ting; exec sleep 600'").Shows("\nwaiting").Types("\x03").EndsWith("\n" + shelltest.IdlePrompt)
	d.Types("send q stil\x01\x05l\r").Shows("still\n" + shelltest.IdlePrompt)
	d.enter("ls | stty -F /dev/tty -echo raw || stty -f /dev/tty -echo raw")
	d.enter("ls | printf 'no line break'").Shows("no line break\n")
	d.Types("\x04").Exits(0)
}

func TestCtrlCInAPipedStepRunsNoCommand(t *testing.T) {
	d := openDesk(t)
	script := filepath.Join(t.TempDir(), "long.stomp")
	shelltest.Write(t, script, "send /topic/t x --count 2000000000\n")
	d.begin("source " + script + " | touch ~/ran").Shows(" of 2000000000").Types("\x03").Shows("interrupted").EndsWith(shelltest.IdlePrompt)
	d.wantFiles()
	d.Types("\x04").Exits(0)
}

func TestShowInAPipeSaysHowToGetTheBodyAlone(t *testing.T) {
	d := openDesk(t)
	d.enter("send q hello").enter("peek q")
	d.enter("show 1 | wc -l").says("-o raw gives the body alone")
	d.enter("show 1 > ~/whole").says("-o raw gives the body alone")
	for _, line := range []string{"show 1 -o raw | cat", "show 1 -o text | wc -l", "show 1 .body | cat", "messages | cat"} {
		if screen := d.enter(line).Text(); strings.Contains(screen, "body alone") {
			t.Errorf("%s needs no note:\n%s", line, screen)
		}
	}
}
