package fail

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"
	"testing"

	"stompsh/shell/internal/lang/syntax"
)

func TestStatusOf(t *testing.T) {
	for _, c := range []struct {
		err  error
		want int
	}{
		{nil, 0},
		{At(syntax.Pos{}, ErrExit), 0},
		{Explain(&Unmet{}, "why"), 1},
		{Usage("bad"), 2},
		{&syntax.Error{Err: errors.New("bad")}, 2},
		{Refuse("Refused", "risky"), 3},
		{AsUsage(Stopped{Signal: syscall.SIGINT}), 130},
		{QuietOnClosedPipe(&fs.PathError{Err: syscall.EPIPE}), 141},
		{QuietOnClosedPipe(syscall.EPIPE), 3},
	} {
		if got := StatusOf(c.err); got != c.want {
			t.Errorf("%v: got %d, want %d", c.err, got, c.want)
		}
	}
}

func TestDescribeGivesTheInnermostPlaceAndAllDetails(t *testing.T) {
	unmet := &Unmet{Want: "one", Got: "none", Causes: []string{"cause"}}
	inner := At(syntax.Pos{File: "inner", Line: 2}, Explain(unmet, "fix"))
	got := Describe(At(syntax.Pos{File: "outer", Line: 9}, inner))
	details := []string{"wanted: one", "got:    none", "cause", "fix"}
	if got.File != "inner" || got.Line != 2 || !slices.Equal(got.Details, details) {
		t.Errorf("got %+v", got)
	}
}
