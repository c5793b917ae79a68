package wording

import (
	"fmt"
	"strings"

	"stompsh/gateway/broker"
)

// Count returns "1 message" or "2 messages".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %s", n, plural(noun))
}

func plural(noun string) string {
	switch noun {
	case "policy":
		return "policies"
	case "try":
		return "tries"
	}
	return noun + "s"
}

// Fold joins names with commas. If there are more than most, it ends with "and N more".
func Fold(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Known is Count for a number that may be unknown, as in "? consumers".
func Known(c broker.Count, noun string) string {
	if n, known := c.Get(); known {
		return Count(n, noun)
	}
	return "? " + plural(noun)
}

// FoldLines returns a line for each item. If there are more than most, the last line is "and N more".
func FoldLines[T any](items []T, most int, describe func(T) string) (lines []string) {
	for _, item := range items[:min(len(items), most)] {
		lines = append(lines, describe(item))
	}
	if len(items) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(items)-most))
	}
	return lines
}
