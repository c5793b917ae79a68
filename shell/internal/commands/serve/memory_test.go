//go:build floods || live

package serve_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"
)

// megabytes returns one of the figures in a process's status: VmRSS is its memory now, and VmHWM its peak.
func megabytes(t *testing.T, p *os.Process, figure string) int {
	t.Helper()
	status := shelltest.Read(t, fmt.Sprintf("/proc/%d/status", p.Pid))
	kilobytes, _ := strconv.Atoi(regexp.MustCompile(figure + `:\s*(\d+)`).FindStringSubmatch(status)[1])
	return kilobytes / 1000
}

func wantSmall(t *testing.T, p *os.Process) {
	t.Helper()
	peak := megabytes(t, p, "VmHWM")
	t.Logf("it took %d MB", peak)
	const limit = 128
	if peak > limit {
		t.Errorf("the limit is %d MB", limit)
	}
}

// awaitSteadyMemory returns once a process has taken in all that it is going to.
func awaitSteadyMemory(t *testing.T, p *os.Process) {
	t.Helper()
	for {
		before := megabytes(t, p, "VmHWM")
		time.Sleep(time.Second)
		if megabytes(t, p, "VmHWM") == before {
			return
		}
	}
}
