package topology_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/shelltest"
)

func TestExportFailsForAVhostThatItMayNotEnter(t *testing.T) {
	amqp, api := shelltest.ServeAsViewer(t, broker.Monitoring)
	shelltest.RunOnDefinitions(t, "", "export e.json", "-b", amqp, "--api", api).Want(t, 3, "vhost shop", "--this-vhost")
	if _, err := os.Stat("e.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a partial file was written: %v", err)
	}
	shelltest.Run("export e.json --this-vhost", "-b", amqp, "--api", api).Want(t, 0)
}
