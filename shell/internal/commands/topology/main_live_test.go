//go:build live

package topology_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLivePortableScripts(t *testing.T) {
	shelltest.RunScriptsOnRabbitMQ(t, "testdata/portable", "")
}

func TestLivePortableScriptsOverAMQP10(t *testing.T) {
	shelltest.RunScriptsOverAMQP10(t, "testdata/portable")
}

func TestLiveScripts(t *testing.T) { shelltest.RunLiveScripts(t, "testdata/live") }

func TestLiveScriptsOfEveryRelease(t *testing.T) {
	t.Run("current", func(t *testing.T) { shelltest.RunScriptsOnRabbitMQ(t, "testdata/releases", "") })
	t.Run("old", func(t *testing.T) { shelltest.RunScriptsOnRabbitMQ(t, "testdata/releases", "OLD_") })
}
