// These tests reach, guard and clean up brokers through the whole program.
package connect_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestMain(m *testing.M) { shelltest.Main(m) }

func TestScripts(t *testing.T) { shelltest.RunScripts(t, "testdata") }
