package params

import (
	"strconv"
	"strings"
	"time"
)

var rateUnits = map[string]time.Duration{
	"": time.Second, "s": time.Second, "sec": time.Second, "m": time.Minute, "min": time.Minute, "h": time.Hour,
}

// parseFactor returns 0 for anything but a number within bounds that keep durations from overflowing.
func parseFactor(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err == nil && n >= 1e-3 && n <= 1e9 {
		return n
	}
	return 0
}

// parseRate returns the time between two messages at a rate such as 20/s, or 0 if the text is no rate.
func parseRate(text string) time.Duration {
	number, unit, _ := strings.Cut(text, "/")
	n := parseFactor(number)
	if n == 0 {
		return 0
	}
	return time.Duration(float64(rateUnits[unit]) / n)
}

func parseSpeed(text string) float64 { return parseFactor(strings.TrimSuffix(text, "x")) }

// Interval returns the time between two messages at a Rate, or 0 if it was not given.
func (a Args) Interval(name string) time.Duration { return parseRate(a.Text(name)) }

// Factor returns a Speed, or 0 if it was not given.
func (a Args) Factor(name string) float64 { return parseSpeed(a.Text(name)) }
