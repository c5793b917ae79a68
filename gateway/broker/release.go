package broker

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// DefaultVersion is the version of RabbitMQ that a Release stands for if its own cannot be read.
const DefaultVersion = "4.2.5"

// Since reports whether the release is a RabbitMQ with a change that came in the given versions, the oldest first.
// A change that was taken back to an older series has several: with 4.2.7 and 4.3.1, it is in 4.2.9 but not in 4.3.0.
// A release without a patch level, such as 4.3, is the newest of its series.
func (r Release) Since(versions ...string) bool {
	own, ok := parseVersion(r.Version)
	if !ok {
		own, _ = parseVersion(DefaultVersion)
	}
	for i, text := range versions {
		first, _ := parseVersion(text)
		sameSeries := own[0] == first[0] && own[1] == first[1]
		if (sameSeries || i == len(versions)-1) && slices.Compare(own[:], first[:]) >= 0 {
			return !r.LavinMQ
		}
	}
	return false
}

// parseVersion reads the numbers of a version such as 4.3.0-rc.1 or 3.13.7+2.
func parseVersion(text string) (numbers [3]int, ok bool) {
	if end := strings.IndexAny(text, "-+"); end >= 0 {
		text = text[:end]
	}
	parts := append(strings.Split(text, "."), "", "")
	parts[2] = cmp.Or(parts[2], strconv.Itoa(math.MaxInt))
	for i := range numbers {
		var err error
		if numbers[i], err = strconv.Atoi(parts[i]); err != nil {
			return numbers, false
		}
	}
	return numbers, true
}
