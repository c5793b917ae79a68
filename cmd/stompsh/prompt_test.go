//go:build bench && linux

package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// typist sits at a program on a pseudo-terminal.
type typist struct {
	terminal int
	pid      int
}

func sitAt(b *testing.B, words ...string) typist {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = append(os.Environ(), "TERM=xterm", "XDG_CONFIG_HOME="+b.TempDir(), "HISTFILE=", "PS1=bash> ")
	terminal := must(pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24}))
	b.Cleanup(func() { _, _, _ = cmd.Process.Kill(), cmd.Wait(), terminal.Close() })
	t := typist{int(terminal.Fd()), cmd.Process.Pid}
	check(syscall.SetNonblock(t.terminal, false))
	t.press("", "> ")
	return t
}

// press types keys, and returns once some text has been written.
func (t typist) press(keys, awaited string) {
	for rest := []byte(keys); len(rest) > 0; {
		rest = rest[must(syscall.Write(t.terminal, rest)):]
	}
	var written []byte
	for !bytes.Contains(written, []byte(awaited)) {
		more := t.read(time.Minute)
		if more == nil {
			panic(fmt.Sprintf("%q did not come after %.80q", awaited, keys))
		}
		written = append(written, more...)
	}
}

// read returns nil if nothing comes in time.
func (t typist) read(patience time.Duration) []byte {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(t.terminal), Events: unix.POLLIN}}, int(patience.Milliseconds()))
		if err == nil && n == 0 {
			return nil
		} else if err == nil {
			buffer := make([]byte, 4096)
			return buffer[:must(syscall.Read(t.terminal, buffer))]
		}
	}
}

// echo returns the median microseconds from a key to its echo.
func (t typist) echo() float64 {
	var times []float64
	for range 21 {
		for t.read(15*time.Millisecond) != nil { // A person pauses between keys.
		}
		times = append(times, 1000*timed(func() { t.press("~", "~") }))
		t.press("\x7f", "")
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// wakings counts the times that the program's threads have been given a processor.
func (t typist) wakings() (count float64) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", t.pid))) {
		for _, found := range regexp.MustCompile(`ctxt_switches:\s*(\d+)`).FindAllSubmatch(must(os.ReadFile(path)), -1) {
			count += must(strconv.ParseFloat(string(found[1]), 64))
		}
	}
	return count
}

const halfTyped = "send /exchange/amq.topic/orders.eu"

func BenchmarkPrompt(b *testing.B) {
	idle := sitAt(b, program)
	idle.press(halfTyped, "orders.eu")
	beside := func(t typist) row { return row{unit: "µs", rounds: 9, ours: t.echo, peer: idle.echo, target: 20} }
	b.Run("Idle", func(b *testing.B) {
		bash := sitAt(b, "bash", "--norc")
		bash.press(halfTyped, "orders.eu")
		row{unit: "µs", rounds: 9, ours: idle.echo, peer: bash.echo, target: 2}.report(b)
	})
	b.Run("Wakings", func(b *testing.B) {
		inFiveSeconds := func() float64 {
			time.Sleep(time.Second)
			before := idle.wakings()
			time.Sleep(5 * time.Second)
			return idle.wakings() - before
		}
		row{unit: "times", rounds: 1, ours: inFiveSeconds, peer: func() float64 { return 1 }, target: 0}.report(b)
	})
	b.Run("Flood", func(b *testing.B) {
		url, _ := serve(b, "stomp")
		t := sitAt(b, program, "-b", url)
		t.press("subscribe /topic/flood\r", "subscribed")
		producer := must(net.Dial("tcp", url[strings.LastIndexAny(url, "/@")+1:]))
		b.Cleanup(func() { _ = producer.Close() })
		must(producer.Write([]byte("CONNECT\naccept-version:1.2\nhost:/\n\n\x00")))
		go func() {
			batch := bytes.Repeat([]byte("SEND\ndestination:/topic/flood\n\n{\"id\": 42}\x00"), 100)
			for range time.Tick(time.Millisecond) {
				if _, err := producer.Write(batch); err != nil {
					return
				}
			}
		}()
		t.press(halfTyped, "too fast")
		beside(t).report(b)
	})
	b.Run("Queues", func(b *testing.B) {
		var script strings.Builder
		for n := range 10_000 {
			fmt.Fprintf(&script, "queue declare q%d\nbind amq.topic q%[1]d orders.%[1]d\n", n)
		}
		t := sitAt(b, program)
		t.press("source "+file(b, script.String()+"echo 'all 'done")+"\r", "all done")
		t.press(halfTyped, "orders.eu")
		beside(t).report(b)
	})
	b.Run("Body", func(b *testing.B) {
		t := sitAt(b, program)
		t.press("\x1b[200~send q {\n"+strings.Repeat("  \"customer\": \"some name\", \"total\": 42,\n", 1000)+"  \"last\": \"\x1b[201~", "last")
		beside(t).report(b)
	})
}
