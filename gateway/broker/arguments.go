package broker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ParseArgument gives a known argument, such as x-message-ttl, the type that brokers require of it.
// Any other is a String. The name may lack its "x-", as it does in a policy.
// It fails if a known argument's text is not the whole number, or the true or false, that it must be.
func ParseArgument(name, text string) (Value, error) {
	bare := strings.TrimPrefix(name, "x-")
	switch {
	case slices.Contains(integerArguments, bare):
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%s must be a whole number, not '%s'", name, text)
		}
		return Int(n), nil
	case slices.Contains(booleanArguments, bare):
		if text != "true" && text != "false" {
			return nil, fmt.Errorf("%s must be true or false, not '%s'", name, text)
		}
		return Bool(text == "true"), nil
	}
	return String(text), nil
}

var (
	integerArguments = []string{
		"message-ttl", "expires", "max-length", "max-length-bytes", "max-priority", "delivery-limit",
		"consumer-timeout", "queue-version", "max-in-memory-length", "max-in-memory-bytes",
		"quorum-initial-group-size", "quorum-target-group-size", "target-group-size", "initial-cluster-size",
		"stream-max-segment-size-bytes", "stream-filter-size-bytes", "cache-size", "cache-ttl",
		"consumer-disconnected-timeout", "delayed-retry-min", "delayed-retry-max", "ha-sync-batch-size",
	}
	booleanArguments = []string{"single-active-consumer", "message-deduplication"}
)
