package params

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/lang/syntax"
)

var send = &Spec{
	Name:   "send",
	Params: Params{Required("DEST", Destination), Remaining("BODY", Text)},
	Flags:  Params{Flag("count", Number, ""), Flag("every", Duration, ""), Toggle("quiet", ""), HeaderFlag("")},
}

// bind binds the words of a line, and expands every variable to "seven".
func bind(t *testing.T, line string) (Args, error) {
	t.Helper()
	steps, err := syntax.Parse(strings.NewReader(line), "")
	if err != nil {
		t.Fatal(err)
	}
	call, err := send.Bind(steps[0].Words[1:], false)
	if err != nil {
		return Args{}, err
	}
	return call.Expand(func(string) (string, error) { return "seven", nil })
}

func TestBind(t *testing.T) {
	args, err := bind(t, "send --count=3 q -H 'a: b' -H n:=5 -1 ${x} -- --quiet")
	if err != nil {
		t.Fatal(err)
	}
	if args.Text("DEST") != "q" || args.Text("BODY") != "-1 seven --quiet" {
		t.Errorf("the arguments are %q and %q", args.Text("DEST"), args.Text("BODY"))
	}
	if args.Int("count", 1) != 3 || args.Has("quiet") || args.Duration("every", time.Hour) != time.Hour {
		t.Errorf("the flags are %+v", args.values)
	}
	headers := args.Values("header")
	if headers[0] != (Value{Name: "a", Text: "b"}) || headers[1].Text != "5" || headers[1].Typed == nil {
		t.Errorf("the headers are %+v", headers)
	}
}

func TestBindExplainsMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"send":                   "send needs DEST; usage: send DEST [BODY…]",
		"send q --cuont 1":       "send has no flag --cuont; did you mean --count?",
		"send q --count":         "--count needs a value: --count N",
		"send q --count ${x}":    `--count must be a whole number, not "seven"`,
		"send q --quiet --quiet": "--quiet is given twice; keep one",
		"send q --quiet=yes":     "--quiet takes no value",
		"send q -H plain":        `"plain" must have the form name:value`,
	} {
		if _, err := bind(t, line); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestUndeclaredNamePanics(t *testing.T) {
	args, err := bind(t, "send q")
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if got := recover(); got != `command "send" declares no parameter "cuont"` {
			t.Errorf("the panic is %v", got)
		}
	}()
	args.Has("cuont")
}

func TestParseSize(t *testing.T) {
	sizes := map[string]int{"4096": 4096, "64KiB": 64 << 10, "5 mb": 5 << 20, "0": 0, "-1": 0, "1TB": 0}
	for text, want := range sizes {
		got, err := ParseSize(text)
		if got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d and %v, want %d", text, got, err, want)
		}
	}
}
