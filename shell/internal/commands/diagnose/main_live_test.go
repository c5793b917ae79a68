//go:build live

package diagnose_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveScripts(t *testing.T) { shelltest.RunLiveScripts(t, "testdata/live") }
