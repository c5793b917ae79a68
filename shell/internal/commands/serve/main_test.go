package serve_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestMain(m *testing.M) { shelltest.Main(m) }

func TestScripts(t *testing.T) { shelltest.RunScripts(t, "testdata") }
