package console

import (
	"os"

	"golang.org/x/sys/windows"
)

// Windows has no resize signal: a new size takes effect at the next line.
func notifyResize(chan<- os.Signal) {}

// Windows has no job control.
func stopUntilContinued() {}

// checkTerminal turns on escape sequences, which older consoles lack.
func checkTerminal() error {
	var mode uint32
	if err := windows.GetConsoleMode(windows.Stdout, &mode); err != nil {
		return err
	}
	return windows.SetConsoleMode(windows.Stdout, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
}
