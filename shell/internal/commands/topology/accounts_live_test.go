//go:build live

package topology_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLivePermissions(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	checkPermissions(t, args...)
}
