package editors_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestMain(m *testing.M) { shelltest.Main(m) }
