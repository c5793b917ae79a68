package shelltest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// input holds the lines that a testscript file has typed since its last run.
type input struct{ lines []string }

type inputKey struct{}

func inputOf(ts *testscript.TestScript) *input { return ts.Value(inputKey{}).(*input) }

func (in *input) take() string {
	text := strings.Join(in.lines, "\n")
	in.lines = nil
	return text
}

func typeLine(ts *testscript.TestScript, negated bool, words []string) {
	checkUsage(ts, !negated, "type WORDS…")
	in := inputOf(ts)
	in.lines = append(in.lines, strings.Join(words, " "))
}

func feedFile(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 1, "feed FILE")
	in := inputOf(ts)
	in.lines = append(in.lines, strings.TrimSuffix(ts.ReadFile(args[0]), "\n"))
}

func writeFile(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 2, "write FILE TEXT")
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(args[1]), 0o644))
}

func checkStatus(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) > 0, "status N ARGS…")
	line := append([]string{"stompsh"}, args[1:]...)
	if typed := inputOf(ts).take(); typed != "" {
		// testscript lets only its own stdin command set a program's input.
		path := filepath.Join(ts.Getenv("TMPDIR"), "typed")
		ts.Check(os.WriteFile(path, []byte(typed), 0o644))
		line = append([]string{"sh", "-c", `exec "$@" <"$0"`, path}, line...)
	}
	got := "exit status 0"
	if err := ts.Exec(line[0], line[1:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("%s, want %s", got, args[0])
	}
}

// runInProcess makes both streams, interleaved, the file's stdout.
func runInProcess(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) > 0, "run N ARGS…")
	// This process does not have the file's variables, so those that choose a broker become flags.
	var flags []string
	if broker := ts.Getenv("STOMPSH_BROKER"); broker != "" {
		flags = append(flags, "-b", broker)
	}
	if protocol := ts.Getenv("STOMPSH_PROTOCOL"); protocol != "" {
		flags = append(flags, "--protocol", protocol)
	}
	if api := ts.Getenv("STOMPSH_API"); api != "" {
		flags = append(flags, "--api", api)
	}
	result := Run(inputOf(ts).take(), append(flags, args[1:]...)...)
	_, err := fmt.Fprint(ts.Stdout(), result.Text)
	ts.Check(err)
	if strconv.Itoa(result.Status) != args[0] {
		ts.Fatalf("exit status %d, want %s", result.Status, args[0])
	}
}

func checkOutput(ts *testscript.TestScript, negated bool, texts []string) {
	checkUsage(ts, len(texts) > 0, "[!] says TEXT…")
	output := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	for _, text := range texts {
		switch found := strings.Contains(output, text); {
		case found && negated:
			ts.Fatalf("%q is in the output", text)
		case !found && !negated:
			ts.Fatalf("no %q in the output", text)
		}
	}
}

func checkUsage(ts *testscript.TestScript, isRight bool, usage string) {
	if !isRight {
		ts.Fatalf("usage: %s", usage)
	}
}
