// These tests have the whole program write files, in each of its ways.
package files_test

import (
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/shelltest"
)

var table = commands.Table()

func TestMain(m *testing.M) { shelltest.Main(m) }

func TestScripts(t *testing.T) { shelltest.RunScripts(t, "testdata") }
