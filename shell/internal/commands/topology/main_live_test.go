//go:build live

package topology_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLivePortableScripts(t *testing.T) {
	shelltest.RunScriptsOnRabbitMQ(t, "testdata/portable", "")
}

func TestLivePortableScriptsOnAnOlderRelease(t *testing.T) {
	shelltest.RunScriptsOnRabbitMQ(t, "testdata/portable", "OLD_")
}

func TestLiveScripts(t *testing.T) { shelltest.RunLiveScripts(t, "testdata/live") }
