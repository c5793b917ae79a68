//go:build !windows

package console

import (
	"os"
	"os/signal"
	"syscall"
	"time"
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

// checkTerminal returns an error if /dev/tty cannot be opened, which would make go-prompt panic.
func checkTerminal() error {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return err
	}
	return tty.Close()
}
