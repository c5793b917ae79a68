// These tests drive a session's connections, and save its steps, through the whole program.
package session_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestMain(m *testing.M) { shelltest.Main(m) }

func TestScripts(t *testing.T) { shelltest.RunScripts(t, "testdata") }

func TestPortableScripts(t *testing.T) { shelltest.RunScripts(t, "testdata/portable") }
