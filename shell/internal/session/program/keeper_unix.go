//go:build unix

package program

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// watchdogFlag makes the shell's own executable a watchdog.
const watchdogFlag = "--watch-over-programs"

// Keeper starts the programs of one run of the shell, and sees to it that none outlives the shell, even a killed one.
// For that it tells a second process of each program. The zero Keeper is ready for use, by any goroutine.
type Keeper struct {
	mu       sync.Mutex // guards all below
	families map[family]bool
	watchdog *exec.Cmd
	// orders is the watchdog's input. It is nil if there is no watchdog.
	orders io.WriteCloser
	closed bool
}

func (k *Keeper) add(f family) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		f.kill()
		return
	}
	if k.families == nil {
		k.families = map[family]bool{}
		k.startWatchdog()
	}
	k.families[f] = true
	k.tell(f, true)
}

func (k *Keeper) remove(f family) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.families, f)
	k.tell(f, false)
}

// startWatchdog may fail without a word. The programs can still run, and only a SIGKILL of the shell could leave one behind.
func (k *Keeper) startWatchdog() {
	self, err := os.Executable()
	if err != nil {
		return
	}
	// In a session of its own, it survives a signal to the shell's whole group.
	watchdog := &exec.Cmd{Path: self, Args: []string{"stompsh", watchdogFlag}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if orders, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		k.watchdog, k.orders = watchdog, orders
	}
}

func (k *Keeper) tell(f family, running bool) {
	if k.orders != nil {
		_, _ = fmt.Fprintln(k.orders, running, f.leader, f.mark) // It fails only if somebody has killed the watchdog.
	}
}

// Close kills the programs that still run, and ends the watchdog.
func (k *Keeper) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closed = true
	for f := range k.families {
		f.kill()
	}
	if k.orders != nil {
		_ = k.watchdog.Process.Kill()
		_ = k.watchdog.Wait()
		k.orders = nil
	}
}

// RunWatchdog reports false at once unless the arguments are a watchdog's. A watchdog follows its orders to their end,
// which comes when the shell has died, and then kills the programs that were running.
func RunWatchdog(args []string, orders io.Reader) bool {
	if len(args) != 1 || args[0] != watchdogFlag {
		return false
	}
	lines := bufio.NewReader(orders)
	families := map[family]bool{}
	for {
		var f family
		var running bool
		// To kill, the groups 0 and 1 would mean this one and all.
		if _, err := fmt.Fscanln(lines, &running, &f.leader, &f.mark); err != nil || f.leader <= 1 {
			break
		}
		if running {
			families[f] = true
		} else {
			delete(families, f)
		}
	}
	for f := range families {
		f.kill()
	}
	return true
}
