//go:build !windows

package console

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func notifyResize(to chan<- os.Signal) { signal.Notify(to, syscall.SIGWINCH) }

// stopUntilContinued does what Ctrl-Z does outside raw mode.
func stopUntilContinued() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if syscall.Kill(0, syscall.SIGTSTP) == nil {
		select {
		case <-continued:
		case <-time.After(200 * time.Millisecond): // without job control the signal is discarded
		}
	}
}

func enableEscapes() error { return nil }

// ignoreQuit keeps a Ctrl-\ that is meant for another program from ending this one.
func ignoreQuit() (resume func()) {
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, syscall.SIGQUIT)
	return func() { signal.Stop(ignored) }
}

const (
	usualEditor = "vi"
	usualPager  = "less"
	// notFound is the status with which the system's shell says that a program is missing.
	notFound = 127
)

func shellCommand(ctx context.Context, line string) *exec.Cmd {
	return exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", line)
}

// programCommand runs a program as a variable such as $EDITOR names it, perhaps with flags.
// It takes the place of the system's shell, which would end at a Ctrl-C that is meant for the program.
func programCommand(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", "exec " + program + ` "$@"`, "sh"}, arguments...)...)
}

func terminate(p *os.Process) error { return p.Signal(syscall.SIGTERM) }

// reclaim takes the terminal back from a shell that has ended without giving it back, as when it is killed.
func reclaim(terminal *os.File) {
	fd := int(terminal.Fd())
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	if err != nil || !errors.Is(syscall.Kill(-group, 0), syscall.ESRCH) {
		return
	}
	signal.Ignore(syscall.SIGTTOU) // Otherwise a process in the background is stopped for asking.
	defer signal.Reset(syscall.SIGTTOU)
	_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, syscall.Getpgrp()) // Failing that, fg does it.
}
