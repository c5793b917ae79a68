//go:build bench && linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// BenchmarkStartServices runs files one after another, each with a fresh engine. The peer's starts share a broker that runs already.
func BenchmarkStartServices(b *testing.B) {
	const files = 100
	folder := b.TempDir()
	service := filepath.Join(folder, "service")
	build := exec.Command("go", "build", "-o", service, "./testdata/service")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	check(build.Run())
	for i := range files {
		check(os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".stomp")), []byte("start --ready ready ./service ${port}\n"), 0o600))
	}
	url, _ := serve(b, "amqp")
	startAndStop := func() {
		for range files {
			cmd := exec.Command(service, "0")
			cmd.Env = append(os.Environ(), "AMQP_URL="+url)
			out := must(cmd.StdoutPipe())
			check(cmd.Start())
			must(bufio.NewReader(out).ReadString('\n'))
			check(cmd.Process.Signal(syscall.SIGTERM))
			_ = cmd.Wait() // It reports the signal.
		}
	}
	row{
		unit: "ms", rounds: 11, target: 1.5,
		ours: process(os.DevNull, installed(b, program), "test", "--jobs", "1", folder),
		peer: func() float64 { return timed(startAndStop) },
	}.report(b)
}
