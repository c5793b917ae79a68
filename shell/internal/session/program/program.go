// Package program runs other programs without a system shell, and ends each together with all that it has started.
package program

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

const (
	// Grace is how long a program may take to end once it has been asked to. Then it is killed.
	Grace = 5 * time.Second
	// lastWords is how long output is still read after a program has ended, if something out of reach holds its pipe open.
	lastWords = time.Second
	// pollEvery is how often the children of a program that has ended are looked for.
	pollEvery = 5 * time.Millisecond
)

// Spec says what to run.
type Spec struct {
	// Path is what Find has returned, and Args start with the name as it was written.
	Path string
	Args []string
	Dir  string
	// Env is added to the shell's own environment.
	Env []string
	// Stdout and Stderr must not block or fail. If Stderr is nil, both streams go to Stdout, in their order.
	Stdout, Stderr io.Writer
}

// Program is one that has been started. Any goroutine may call its methods.
type Program struct {
	cmd     *exec.Cmd
	family  family
	readers []*os.File
	copying sync.WaitGroup
	// exited is closed when its first process has ended, and done when nothing of it is left.
	exited, done chan struct{}
	stopping     chan struct{}
	askToStop    func()
}

// Start starts a program with an empty standard input. When its first process ends, the rest are stopped.
func (k *Keeper) Start(spec Spec) (*Program, error) {
	p := &Program{exited: make(chan struct{}), done: make(chan struct{}), stopping: make(chan struct{})}
	p.askToStop = sync.OnceFunc(func() { close(p.stopping) })
	// The mark is in the variable's name, so that the programs of a shell within a shell carry both.
	mark := "STOMPSH_PROGRAM_" + rand.Text() + "=1"
	p.cmd = &exec.Cmd{Path: spec.Path, Args: spec.Args, Dir: spec.Dir, SysProcAttr: attributes()}
	p.cmd.Env = slices.Concat(p.cmd.Environ(), spec.Env, []string{mark})

	stdout, err := p.pipeTo(spec.Stdout)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stdout.Close() }()
	p.cmd.Stdout, p.cmd.Stderr = stdout, stdout
	if spec.Stderr != nil {
		stderr, err := p.pipeTo(spec.Stderr)
		if err != nil {
			return nil, err
		}
		defer func() { _ = stderr.Close() }()
		p.cmd.Stderr = stderr
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	if p.family, err = familyOf(p.cmd.Process.Pid, mark); err != nil {
		return nil, errors.Join(err, p.cmd.Process.Kill(), p.cmd.Wait())
	}
	k.add(p.family)
	go func() {
		_ = p.cmd.Wait() // Status and Ending tell how it ended.
		close(p.exited)
	}()
	go func() {
		p.supervise()
		k.remove(p.family)
		close(p.done)
	}()
	return p, nil
}

// pipeTo returns a pipe whose other end is copied to w. With exec's own pipes, Wait would wait for every child that holds one.
func (p *Program) pipeTo(w io.Writer) (*os.File, error) {
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.readers = append(p.readers, from)
	p.copying.Go(func() {
		_, _ = io.Copy(w, from) // It fails only at the deadline of lastWords.
		_ = from.Close()
	})
	return to, nil
}

// supervise waits for the first process's end or for Stop, and then ends the family.
func (p *Program) supervise() {
	select {
	case <-p.exited:
	case <-p.stopping:
	}
	if !p.endGently() {
		p.family.kill()
		<-p.exited
		p.awaitChildren(time.After(lastWords))
	}
	p.family.release()
	for _, r := range p.readers {
		_ = r.SetReadDeadline(time.Now().Add(lastWords)) // One that has been read to its end is closed.
	}
	p.copying.Wait()
}

// endGently asks the family to end, and reports whether all of it did within Grace.
func (p *Program) endGently() bool {
	late := time.After(Grace)
	p.family.terminate()
	select {
	case <-p.exited:
	case <-late:
		return false
	}
	// Those that have left the group come second, so that their parent can stop them in its own way.
	return !p.family.terminateStrays() || p.awaitChildren(late)
}

func (p *Program) awaitChildren(late <-chan time.Time) bool {
	for p.family.lives() {
		select {
		case <-time.After(pollEvery):
		case <-late:
			return false
		}
	}
	return true
}

// Stop ends the program and its children, first gently and then by force, and waits for that. It may be called again.
func (p *Program) Stop() {
	p.askToStop()
	<-p.done
}

// Done is closed when the program and its children have ended, and all their output has been written.
func (p *Program) Done() <-chan struct{} { return p.done }

// HasEnded reports whether its first process has ended.
func (p *Program) HasEnded() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Status returns the exit status of a program that has ended.
func (p *Program) Status() int { return StatusOf(p.cmd.ProcessState) }

// Ending says how a program has ended, as in "status 1" or "signal: killed".
func (p *Program) Ending() string {
	if state := p.cmd.ProcessState; !state.Exited() {
		return state.String()
	}
	return fmt.Sprint("status ", p.Status())
}
