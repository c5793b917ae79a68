package syntax_test

import (
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"stompsh/shell/internal/lang/syntax"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	os.Exit(m.Run())
}

func TestQuoteReadsBackExactly(t *testing.T) {
	awkward := rapid.SampledFrom([]string{
		"${", "$${", "}", "^@", "'", `"`, `\`, " ", "\n", "\x00", "\xff", "{", ":=", "-", "é", "\u00a0", "“", "a", "#",
	})
	rapid.Check(t, func(t *rapid.T) {
		want := strings.Join(rapid.SliceOf(awkward).Draw(t, "pieces"), "")
		steps, err := syntax.Parse(strings.NewReader("echo "+syntax.Quote(want)), "f")
		if err != nil || len(steps[0].Words) != 2 {
			t.Fatalf("%s: %v, %v", syntax.Quote(want), steps, err)
		}
		if got, literal := steps[0].Words[1].Literal(); got != want || !literal {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAFrameInLowerCaseIsCorrectedEvenIfThatCannotBeParsed(t *testing.T) {
	_, err := syntax.Parse(strings.NewReader("ack id:1 --id {a:“b”}"), "f")
	if err == nil || !strings.HasSuffix(err.Error(), "write: ACK id:1 id:{a:“b”}") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("@a SEND\n x:${y}\n\n body\n^@\n" +
		"send a {\"b\": \"${c}\"} -H d:=[1] $'\\x00' \"e\\\"\"\nSEND a:b -- c\nsend id:1 x\n")
	f.Fuzz(func(t *testing.T, script string) {
		steps, err := syntax.Parse(strings.NewReader(script), "f")
		if mistake, ok := errors.AsType[*syntax.Error](err); err != nil && (!ok || mistake.Pos.Line < 1) {
			t.Fatalf("an error without a line: %v", err)
		}
		for _, step := range steps {
			if (step.Frame == nil) == (len(step.Words) == 0) {
				t.Fatalf("%q is not exactly one of frame and command", step.Text)
			}
		}
	})
}
