//go:build !windows

package repl_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// withStartup returns the environment variable that leads to a config folder with this start-up file.
func withStartup(t *testing.T, text string) string {
	config := t.TempDir()
	shelltest.NoError(t, os.Mkdir(filepath.Join(config, "stompsh"), 0o700))
	shelltest.Write(t, filepath.Join(config, "stompsh", "startup.stomp"), text)
	return "XDG_CONFIG_HOME=" + config
}

func TestStartupFileRunsAtThePromptAlone(t *testing.T) {
	t.Parallel()
	config := withStartup(t, "set q jobs\necho good morning\nexit\n")
	saved := filepath.Join(t.TempDir(), "saved.stomp")
	shelltest.OpenPrompt(t, config).Shows("good morning").Types("pub ${q} x\r").Shows("routed to jobs").
		Types("save " + saved + "\r").Shows("saved ").Types("quit\r").Exits(0)
	shelltest.Run("", "run", saved).Want(t, 0, "routed to jobs")

	script := filepath.Join(t.TempDir(), "script.stomp")
	shelltest.Write(t, script, "echo scripted\nsend q x\nexpect queue q ready=1\n")
	for _, args := range [][]string{{}, {"run", script}, {"test", script}, {"queues", "-b", "embedded"}} {
		cmd := exec.Command("stompsh", args...)
		cmd.Env = append(os.Environ(), config)
		if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "good morning") {
			t.Errorf("stompsh %v: %v\n%s", args, err, out)
		}
	}
	for _, args := range [][]string{{"learn", "1"}, {"run", "--step", script}} {
		v := shelltest.OpenTerminal(t, 80, 24, append(args, config)...).Types("echo a${run}\r")
		v.Until("a step's answer", func(screen string) bool { return strings.Contains(screen, "\na") })
		if strings.Contains(v.Output(), "good morning") {
			t.Errorf("stompsh %v ran the start-up file", args)
		}
	}
}

func TestAMistakeInTheStartupFileLeavesThePrompt(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"set a 1\nsubscrbe q\n", "set a 1\nqueue purge absent\n", "set a 1\n!ls\n"} {
		v := shelltest.OpenPrompt(t, withStartup(t, text))
		if !strings.Contains(v.Output(), "startup.stomp:2:") {
			t.Errorf("the line is not named:\n%s", v.Output())
		}
		v.Types("send q x\r").Shows("routed to q")
	}
}

func TestHistoryAndClear(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t).Types("echo one\rset token hunter22\recho two\r").EndsWith("two\n" + shelltest.IdlePrompt)
	v.Types("clear\r").Until("an empty screen", func(screen string) bool { return strings.TrimSpace(screen) == shelltest.IdlePrompt })
	v.Types("history\r").Shows("echo one\nset token ***\necho two\nclear\n")
	v.Types("history o t\r").Shows("> history o t\necho two\n")
}

func TestFirstHelpFitsTheScreenWithItsPrompts(t *testing.T) {
	t.Parallel()
	shelltest.OpenPrompt(t).Types("?\r").EndsWith("Ctrl-D leaves.\n" + shelltest.IdlePrompt).Shows(shelltest.IdlePrompt + " ?\nDebug:")
}
