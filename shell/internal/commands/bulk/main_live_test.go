//go:build live

package bulk_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLivePortableScripts(t *testing.T) {
	shelltest.RunScriptsOnRabbitMQ(t, "testdata/portable", "")
}

func TestLiveScripts(t *testing.T) { shelltest.RunLiveScripts(t, "testdata/live") }
