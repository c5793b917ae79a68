package repl_test

import (
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestBackWithdrawsADeferredStep(t *testing.T) {
	shelltest.InFolder(t, "s.stomp", "set a fir\ndefer echo ${a}st\ndefer echo ${a}m\necho done")
	text := shelltest.Run("\n\n\nback\nskip\ncontinue\n", "run", "--step", "s.stomp").Want(t, 0, "done").Text
	if strings.Count(text, "first") != 1 || strings.Contains(text, "firm") {
		t.Errorf("only the first should have run, and once:\n%s", text)
	}
}

func TestStepping(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "demo.stomp")
	shelltest.Write(t, file, "# First this.\nsend /exchange/none x\nexpect error 404\nsend q skipped\nexpect queue q ready=1\necho last\n# The end.")
	shelltest.Run("\nsend q typed\n\nskip\ncontinue\n", "run", "--step", file).
		Want(t, 0, "┃ First this.\n(next: send /exchange/none x)", "ok: refused with 404", "ok: queue q has ready=1", "last\n┃ The end.")
	shelltest.Run("continue\n\n", "run", "--step", file, "--max-body", "2").Want(t, 3, "larger than", "(next: expect queue")
	shelltest.Run("", "run", "--step", file).Want(t, 0).Lacks(t, "404")
}
