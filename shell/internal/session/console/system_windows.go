package console

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

// Windows has no resize signal: a new size takes effect at the next line.
func notifyResize(chan<- os.Signal) {}

// Windows has no job control.
func stopUntilContinued() {}

func reclaim(*os.File) {}

// enableEscapes turns on escape sequences, which older consoles lack.
func enableEscapes() error {
	var mode uint32
	if err := windows.GetConsoleMode(windows.Stdout, &mode); err != nil {
		return err
	}
	return windows.SetConsoleMode(windows.Stdout, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
}

// Windows has no Ctrl-\.
func ignoreQuit() (resume func()) { return func() {} }

const (
	usualEditor = "notepad"
	usualPager  = "more"
	// notFound is the status with which cmd says that a program is missing.
	notFound = 1
)

// shellCommand passes the line as it is, since cmd has its own rules for quotes.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /s /c "` + line + `"`}
	return cmd
}

// programCommand runs a program as a variable such as %EDITOR% names it, perhaps with flags.
func programCommand(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	words := []string{program}
	for _, argument := range arguments {
		words = append(words, `"`+argument+`"`)
	}
	return shellCommand(ctx, strings.Join(words, " "))
}

func terminate(p *os.Process) error { return p.Kill() }
