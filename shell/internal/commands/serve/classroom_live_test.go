//go:build live

package serve_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

// This waits out the half minute of silence, which is too long for the quick tests.
func TestLiveAKilledShellShowsAsLeft(t *testing.T) {
	c := teach(t)
	ann := newMachine(t, c.http).open("ann", course, "1")
	newMachine(t, c.http).open("bob", course, "1")
	c.sees("ann here: begun - -", "bob here: begun - -")
	shelltest.NoError(t, ann.Process.Process.Kill())
	c.sees("ann left: begun - -", "bob here: begun - -")
}
