//go:build live

package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveCeleryGetsPastItsCountdowns(t *testing.T) {
	shelltest.RunLine(t, "stompsh serve -- /usr/bin/python3 -B testdata/clients/countdown.py").Want(t, 0, "answers 42 [0, 2, 4, 6, 8, 10]")
}

func TestLivePermissions(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	checkPermissions(t, args...)
}
