package shell_test

import (
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/shelltest"
)

var table = commands.Table()

func TestMain(m *testing.M) { shelltest.Main(m) }

func TestPortableScripts(t *testing.T) { shelltest.RunEach(t, shelltest.PortableScripts(t)) }

func TestCommandLine(t *testing.T) { shelltest.RunScripts(t, "testdata/cli") }
