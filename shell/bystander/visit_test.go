//go:build !windows

package bystander

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/session/interp"
)

// mode is a way to run steps.
type mode string

const (
	atPrompt   mode = "at the prompt"
	inRun      mode = "run"
	inTest     mode = "test"
	asCommands mode = "as one command each"
)

// mishap is something that goes wrong for the shell.
type mishap string

const (
	noMishap   mishap = ""
	killed     mishap = "killed"
	diskFull   mishap = "the disk fills"
	pipeClosed mishap = "its output is a closed pipe"
)

// visit is what the shell does in a world.
type visit struct {
	t *testing.T
	// dir is where the shell runs. Its home is in there too.
	dir    string
	mode   mode
	mishap mishap
	// killAfter counts from the start of each process.
	killAfter                    time.Duration
	flags                        []string
	overSTOMP, withAPI, readOnly bool
	steps                        []step
	inputs                       map[string]string

	output string
}

func drawVisit(t *testing.T, w *world, d dice) *visit {
	v := &visit{
		t: t, dir: t.TempDir(), mode: pick(d, atPrompt, inRun, inTest, asCommands),
		overSTOMP: d.oneIn(3), withAPI: !d.oneIn(3), readOnly: d.oneIn(7),
		mishap:    pick(d, noMishap, noMishap, noMishap, noMishap, noMishap, killed, killed, diskFull, pipeClosed),
		killAfter: time.Duration(20+d.IntN(300)) * time.Millisecond,
	}
	plotted := len(w.plots) > 0 && *focus == "" && !d.oneIn(4)
	if plotted && !d.oneIn(3) {
		// Nothing but the rule in question then stands in the plot's way.
		v.overSTOMP, v.withAPI, v.readOnly, v.mishap = false, true, false, noMishap
	}
	if v.mode == atPrompt && v.mishap == pipeClosed {
		v.mishap = noMishap
	}
	over10 := d.oneIn(2) || *only10
	v.overSTOMP = v.overSTOMP && !*only10
	a := &author{dice: d, world: w, broker: w.amqp, dir: v.dir, asCommand: v.mode == asCommands}
	if v.overSTOMP {
		a.broker = w.stomp
	} else {
		a.can |= target.AMQP
	}
	v.flags = []string{"-b", a.broker, "--vhost", w.vhost}
	a.broker += "/" + w.vhost
	if v.withAPI {
		v.flags = append(v.flags, "--api", w.api)
		a.can |= target.Admin
	}
	if !v.overSTOMP && over10 {
		v.flags = append(v.flags, "--protocol", "amqp10")
	}
	if v.readOnly {
		v.flags = append(v.flags, "--read-only")
	}
	v.inputs = a.files()
	for name, text := range v.inputs {
		v.write(name, text)
	}
	if plotted {
		v.steps = pick(d, w.plots...)(a)
	}
	v.steps = append(v.steps, a.drawSteps(v.mode)...)
	return v
}

func (v *visit) write(name, text string) {
	check(v.t, os.WriteFile(filepath.Join(v.dir, name), []byte(text), 0o600))
}

// drawSteps returns few steps for a script, since its first refusal ends it.
func (a *author) drawSteps(m mode) (steps []step) {
	count := 1 + a.IntN(3)
	if m == atPrompt || m == asCommands {
		count += 2
	}
	if a.oneIn(2) {
		steps = append(steps, step{name: "queue declare", entry: table.Find("queue declare"), words: []string{"mine"}})
	}
	for range count {
		s := a.draw(*focus)
		steps = append(steps, s)
		if m == asCommands || s.name != "SUBSCRIBE" && !s.entry.Has(interp.Follows) {
			continue
		}
		// Messages get time to arrive, and then often meet a step that needs them.
		steps = append(steps, a.draw("sleep"))
		if a.oneIn(2) {
			steps = append(steps, a.draw(pick(a.dice, "ack", "nack", "resend", "answer", "unsubscribe", "mute", "expect message", "expect message", "expect none", "crash")))
		}
	}
	return steps
}

func (v *visit) String() string {
	return fmt.Sprintf("stompsh %s; %s; %s\n%s\n%s", strings.Join(v.flags, " "), v.mode, v.mishap, v.inputs[definitionsFile], v.script())
}

func (v *visit) script() string {
	var text strings.Builder
	for _, s := range v.steps {
		text.WriteString(s.String() + "\n")
	}
	return text.String()
}

// acting returns the steps that may change something.
func (v *visit) acting() []step {
	if v.readOnly {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.steps), func(s step) bool { return s.has("--dry-run") || s.entry.Has(interp.OnlyLooks) })
}

func (v *visit) changesNothing() bool { return len(v.acting()) == 0 }

func (v *visit) run() {
	v.write("steps.stomp", v.script())
	switch v.mode {
	case atPrompt:
		v.typeSteps()
	case asCommands:
		for _, s := range v.steps {
			v.runProcess(append(strings.Fields(s.name), s.words...)...)
		}
	default:
		v.runProcess(string(v.mode), "steps.stomp")
	}
	if strings.Contains(v.output, "panic:") || strings.Contains(v.output, "DATA RACE") {
		v.t.Errorf("the shell crashed:\n%s", v.output)
	}
}

func (v *visit) command(words ...string) *exec.Cmd {
	limit := "unlimited"
	if v.mishap == diskFull {
		limit = "2" // blocks of 512 bytes, for each file
	}
	cmd := exec.Command("sh", slices.Concat([]string{"-c", "ulimit -f " + limit + `; exec stompsh "$@"`, "sh"}, words, v.flags)...)
	cmd.Dir = v.dir
	home := filepath.Join(v.dir, "home")
	// The race detector otherwise sleeps for a second as a process exits.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TERM=xterm", "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// impatience is how long a step runs before the user interrupts it. Some run until then.
const impatience = 3 * time.Second

// runProcess sends the output to a file, so that all that a killed shell has written is there.
func (v *visit) runProcess(words ...string) {
	cmd := v.command(words...)
	out, err := os.Create(filepath.Join(v.t.TempDir(), "output"))
	check(v.t, err)
	defer func() { _ = out.Close() }()
	cmd.Stdout, cmd.Stderr = out, out
	if v.mishap == pipeClosed {
		reader, writer, err := os.Pipe()
		check(v.t, err)
		check(v.t, reader.Close())
		defer func() { _ = writer.Close() }()
		cmd.Stdout = writer
	}
	ended := v.start(cmd)
	select {
	case <-ended:
	case <-time.After(impatience):
		_ = cmd.Process.Signal(syscall.SIGINT)
		v.await(ended)
	}
	text, err := os.ReadFile(out.Name())
	check(v.t, err)
	v.output += string(text)
}

func (v *visit) start(cmd *exec.Cmd) (ended <-chan struct{}) {
	check(v.t, cmd.Start())
	kill := func() { _ = cmd.Process.Kill() }
	v.t.Cleanup(kill)
	if v.mishap == killed {
		time.AfterFunc(v.killAfter, kill)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait()
	}()
	return done
}

func (v *visit) await(ended <-chan struct{}) {
	select {
	case <-ended:
	case <-time.After(patience):
		v.t.Fatalf("the shell did not end:\n%s\n%s", v, v.output)
	}
}

// saved returns the text of every file that the shell has written, also those of last deliveries.
func (v *visit) saved() string {
	var all strings.Builder
	check(v.t, filepath.WalkDir(v.dir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path) // A folder has no text.
		all.Write(text)
		return err
	}))
	return all.String()
}
