// Command stompsh is an interactive STOMP and AMQP shell with a broker inside.
package main

import (
	"os"
	"os/signal"
	"syscall"

	"stompsh/shell"
)

func main() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed pipe is then a write error, after which the shell still cleans up.
	// If the signal were ignored instead, the programs that the prompt runs would ignore it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	process := shell.Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Signals: signals}
	os.Exit(shell.Main(os.Args[1:], process))
}
