package msgfile

import (
	"fmt"
	"iter"
)

const (
	// maxLine limits one line, or one JSON value of several lines. It holds a body of 128 MiB as base64, which is the
	// most that any release of RabbitMQ takes by default.
	maxLine = 192 << 20
	// maxValues limits the JSON values of one message, since each takes many times its bytes once it is parsed.
	maxValues = 1_000_000
)

var (
	errTooLong       = fmt.Errorf("it is longer than the limit of %d MiB", maxLine>>20)
	errTooManyValues = fmt.Errorf("it has more than the limit of %d values", maxValues)
)

// checkLimits refuses the JSON of a message that is too large to be read.
func checkLimits(text []byte) error {
	if len(text) > maxLine {
		return errTooLong
	}
	if len(text) <= maxValues {
		return nil
	}
	values := 0
	for c := range outsideStrings(text) {
		if c == ',' || c == '{' || c == '[' {
			values++ // Each value follows one of these.
		}
	}
	if values > maxValues {
		return errTooManyValues
	}
	return nil
}

// outsideStrings yields the bytes of JSON that are no part of a string.
func outsideStrings(text []byte) iter.Seq[byte] {
	return func(yield func(byte) bool) {
		inString := false
		for i := 0; i < len(text); i++ {
			switch c := text[i]; {
			case inString && c == '\\':
				i++
			case c == '"':
				inString = !inString
			case !inString && !yield(c):
				return
			}
		}
	}
}
