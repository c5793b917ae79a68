package topology_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestMain(m *testing.M) { shelltest.Main(m) }

func TestScripts(t *testing.T) { shelltest.RunScripts(t, "testdata") }

func TestPortableScripts(t *testing.T) { shelltest.RunScripts(t, "testdata/portable") }

func TestScriptsOfEveryRelease(t *testing.T) { shelltest.RunScripts(t, "testdata/releases") }
