//go:build floods

package msgfile

import (
	"strings"
	"testing"
)

func TestTheSearchForABodyReadsOnlySoFar(t *testing.T) {
	large := `{"RoutingKey":"k","Body":"","Headers":{"h":"` + strings.Repeat("x", 1<<20) + `"}}` + "\n"
	input := strings.NewReader(rabtapEmpty + strings.Repeat(large, maxAheadBytes/len(large)+4) + rabtapHi)
	if _, err := NewReader(input, "f").Next(); err == nil || !strings.Contains(err.Error(), "f:1: its body is not here") {
		t.Errorf("got %v", err)
	}
	if read := int(input.Size()) - input.Len(); read > maxAheadBytes+2*len(large) {
		t.Errorf("it read %d bytes", read)
	}
}
