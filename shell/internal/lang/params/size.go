package params

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"stompsh/gateway/lazy"
)

var sizePattern = lazy.Regexp(`(?i)^([0-9]{1,12}) ?(?:([kmg])i?b?|b)?$`)

// unitShifts holds each unit as a power of two.
var unitShifts = map[string]int{"": 0, "k": 10, "m": 20, "g": 30}

// ParseSize reads a number of bytes, such as 4096, 64KiB, 512MB or 2G. Each unit is 1024 of the one before.
func ParseSize(text string) (int, error) {
	if m := sizePattern().FindStringSubmatch(text); m != nil {
		n, err := strconv.Atoi(m[1])
		shift := unitShifts[strings.ToLower(m[2])]
		if err == nil && n > 0 && n <= math.MaxInt>>(shift+2) {
			return n << shift, nil
		}
	}
	return 0, fmt.Errorf("%q is not a size such as 4096, 64KiB or 512MiB", text)
}

// Size returns a Size, or 0 if it was not given.
func (a Args) Size(name string) int {
	if !a.Has(name) {
		return 0
	}
	n, _ := ParseSize(a.Text(name)) // its kind has been checked
	return n
}
