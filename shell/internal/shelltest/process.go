package shelltest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// BuildProgram builds stompsh without the race detector, which takes memory of its own.
func BuildProgram(t *testing.T) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("it reads a process's memory from /proc")
	}
	program := filepath.Join(t.TempDir(), "stompsh")
	if out, err := exec.Command("go", "build", "-o", program, InRepo("cmd/stompsh")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

func RunLine(t *testing.T, line string) Result {
	t.Helper()
	cmd := exec.Command("sh", "-c", line)
	out, _ := cmd.CombinedOutput() // The status tells of any failure.
	return Result{cmd.ProcessState.ExitCode(), string(out)}
}

// ServeWithAPI starts a server, and returns the arguments that reach it: -b, its AMQP URL, --api, and its API's URL.
func ServeWithAPI(t *testing.T, flags string) []string {
	t.Helper()
	cmd := exec.Command("sh", "-c", "exec stompsh serve --amqp 0 --http 0 "+flags)
	out := Start(t, cmd)
	var amqp, api string
	if _, err := fmt.Fscanf(out, "listening on %s\nlistening on %s\n", &amqp, &api); err != nil {
		t.Fatal(err)
	}
	return []string{"-b", amqp, "--api", api}
}

// Start starts a process that is killed when the test ends, and returns its standard output.
func Start(t *testing.T, cmd *exec.Cmd) *bufio.Reader {
	t.Helper()
	out := OrFatal(cmd.StdoutPipe())(t)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { KillAndWait(cmd) })
	return bufio.NewReader(out)
}

// KillAndWait ends a process, unless it has ended already.
func KillAndWait(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// Server is a stompsh serve process.
type Server struct {
	*exec.Cmd
	STOMP, AMQP, WS string
}

// StartServer runs a shell command line that ends in stompsh serve.
func StartServer(t *testing.T, line string) Server {
	t.Helper()
	s := Server{Cmd: exec.Command("sh", "-c", line)}
	out := Start(t, s.Cmd)
	for lines := bufio.NewScanner(out); s.WS == "" && lines.Scan(); {
		url := strings.TrimPrefix(lines.Text(), "listening on ")
		switch {
		case strings.HasPrefix(url, "stomp"):
			s.STOMP = url
		case strings.HasPrefix(url, "amqp"):
			s.AMQP = url
		case strings.HasPrefix(url, "ws"):
			s.WS = url
		default:
			t.Fatalf("the server printed %q", lines.Text())
		}
	}
	if s.WS == "" {
		t.Fatal("the server did not start")
	}
	return s
}

const ServeAll = "exec stompsh serve --stomp 0 --amqp 0 --ws 0"

// Watcher is a stompsh proxy or serve --trace process that prints JSON.
type Watcher struct {
	t     *testing.T
	Cmd   *exec.Cmd
	lines *bufio.Scanner
	URL   string
	// Text is all that it has printed so far, and findings are by code.
	Text     string
	Findings map[string]string
}

type WatchedLine struct{ Type, URL, Code, Text string }

func StartWatcher(t *testing.T, args ...string) *Watcher {
	t.Helper()
	w := &Watcher{t: t, Cmd: exec.Command("stompsh", append(args, "-o", "json")...), Findings: map[string]string{}}
	out, _ := w.Cmd.StdoutPipe() // It has not started.
	w.Cmd.Stderr = w.Cmd.Stdout
	if err := w.Cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { KillAndWait(w.Cmd) })
	w.lines = bufio.NewScanner(out)
	line, _ := w.Next()
	w.URL = line.URL
	if w.URL == "" {
		t.Fatalf("it did not start: %s", w.Text)
	}
	return w
}

func (w *Watcher) Next() (line WatchedLine, more bool) {
	more = w.lines.Scan()
	w.Text += w.lines.Text() + "\n"
	_ = json.Unmarshal(w.lines.Bytes(), &line) // An error has a number for its code.
	if line.Type == "finding" {
		w.Findings[line.Code] += line.Text + "\n"
	}
	return line, more
}

// Stop ends it, and returns all that it has printed.
func (w *Watcher) Stop() Result {
	_ = w.Cmd.Process.Signal(os.Interrupt)
	for more := true; more; {
		_, more = w.Next()
	}
	_ = w.Cmd.Wait()
	return Result{w.Cmd.ProcessState.ExitCode(), w.Text}
}
