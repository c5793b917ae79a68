//go:build live

package shell

import "testing"

func TestLiveCeleryGetsPastItsCountdowns(t *testing.T) {
	runProcess(t, "stompsh serve -- /usr/bin/python3 -B testdata/clients/countdown.py").want(t, 0, "answers 42 [0, 2, 4, 6, 8, 10]")
}

func TestLivePermissions(t *testing.T) {
	args, _ := inOwnVhost(t)
	checkPermissions(t, args...)
}
