// Package wording has the pieces of sentences that many messages share: counts, lists, and guesses at a mistyped word.
package wording

import "fmt"

// If returns the formatted text if the condition holds, and otherwise "".
func If(condition bool, format string, args ...any) string {
	if !condition {
		return ""
	}
	return fmt.Sprintf(format, args...)
}
