package event

import (
	"strconv"
	"time"
)

// Latency sums up a run of requests that were all answered.
type Latency struct {
	Connection string       `json:"connection"`
	Count      int          `json:"count"`
	Min        Milliseconds `json:"min_ms"`
	P50        Milliseconds `json:"p50_ms"`
	P90        Milliseconds `json:"p90_ms"`
	P95        Milliseconds `json:"p95_ms"`
	P99        Milliseconds `json:"p99_ms"`
	Max        Milliseconds `json:"max_ms"`
}

func (Latency) Type() string { return "latency" }

// Milliseconds is a time that is written in that unit, to the microsecond.
type Milliseconds time.Duration

func (m Milliseconds) number() string {
	return strconv.FormatFloat(float64(time.Duration(m).Microseconds())/1000, 'f', -1, 64)
}

func (m Milliseconds) String() string { return m.number() + "ms" }

// MarshalJSON writes a number.
func (m Milliseconds) MarshalJSON() ([]byte, error) { return []byte(m.number()), nil }
