package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// What packages do before main is most of a short run, and its allocations measure that without a clock.
// If this fails, put the work off until its first use, or choose another library.
func TestLittleIsAllocatedBeforeMain(t *testing.T) {
	const mostBytes, mostAllocations = 850_000, 6500

	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	ofProgram := append(strings.Fields(string(listed)), "main")

	// The test's own binary has all the program's packages, so nothing needs to be built.
	idle := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$")
	idle.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	trace, err := idle.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, trace)
	}

	var allBytes, allAllocations int
	var largest []string
	for line := range strings.Lines(string(trace)) {
		var name string
		var start, clock float64
		var bytes, allocations int
		_, err := fmt.Sscanf(line, "init %s @%f ms, %f ms clock, %d bytes, %d allocs", &name, &start, &clock, &bytes, &allocations)
		if err != nil || !slices.Contains(ofProgram, name) {
			continue
		}
		allBytes += bytes
		allAllocations += allocations
		if bytes > mostBytes/50 || allocations > mostAllocations/50 {
			largest = append(largest, line)
		}
	}
	t.Logf("%d bytes in %d allocations", allBytes, allAllocations)
	if allAllocations == 0 {
		t.Fatalf("the trace is no longer understood:\n%s", trace)
	}
	if allBytes > mostBytes || allAllocations > mostAllocations {
		t.Errorf("the limit is %d bytes in %d allocations, and these take most:\n%s", mostBytes, mostAllocations, strings.Join(largest, ""))
	}
}
