package broker

import (
	"cmp"
	"strconv"
)

// Count is a number that a broker may not have given. The zero Count is unknown, not zero.
// No method gives the number without saying what to do if there is none.
type Count struct {
	n       int
	known   bool
	lagging bool
	why     string
}

// Counted returns a known count.
func Counted(n int) Count { return Count{n: n, known: true} }

// Unknown returns a count that is not known, for a reason such as "its node is down".
func Unknown(why string) Count { return Count{why: why} }

// Get returns the number, and whether there is one.
func (c Count) Get() (n int, known bool) { return c.n, c.known }

// Known reports whether there is a number.
func (c Count) Known() bool { return c.known }

// Is reports whether the count is known to be n.
func (c Count) Is(n int) bool { return c.known && c.n == n }

// Exceeds reports whether the count is known to be more than n.
func (c Count) Exceeds(n int) bool { return c.known && c.n > n }

// Or returns the number, or else what stands in for it.
func (c Count) Or(unknown int) int {
	if !c.known {
		return unknown
	}
	return c.n
}

// Plus returns the sum, which is unknown if either count is.
func (c Count) Plus(other Count) Count {
	switch {
	case !c.known:
		return c
	case !other.known:
		return other
	}
	return Count{n: c.n + other.n, known: true, lagging: c.lagging || other.lagging}
}

// Else returns the count if it is known, and otherwise the other.
func (c Count) Else(other Count) Count {
	if c.known {
		return c
	}
	return other
}

// Why gives the reason that the count is unknown, or "" if it is known.
func (c Count) Why() string {
	if c.known {
		return ""
	}
	return cmp.Or(c.why, "the broker has given no figure")
}

// Lagging reports whether the number comes from the broker's statistics, which may be some seconds old.
func (c Count) Lagging() bool { return c.lagging }

// Lagged returns the same count, marked as coming from the broker's statistics.
func (c Count) Lagged() Count {
	c.lagging = c.known
	return c
}

// String returns the number, or "?".
func (c Count) String() string {
	if !c.known {
		return "?"
	}
	return strconv.Itoa(c.n)
}

// MarshalJSON writes the number, or null.
func (c Count) MarshalJSON() ([]byte, error) {
	if !c.known {
		return []byte("null"), nil
	}
	return []byte(c.String()), nil
}

// UnmarshalJSON reads a number. Anything else leaves the count unknown, and so does the -1 that RabbitMQ gives for none.
func (c *Count) UnmarshalJSON(text []byte) error {
	*c = Count{}
	if n, err := strconv.Atoi(string(text)); err == nil && n >= 0 {
		*c = Counted(n)
	}
	return nil
}
