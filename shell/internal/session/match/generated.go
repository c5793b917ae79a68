package match

import (
	"regexp"
	"sync"
)

// GeneratedName returns the pattern of what brokers make up: queue names, reply addresses and message ids.
var GeneratedName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`amq\.gen-[\w-]+|stomp-subscription-[\w-]+|` +
		`amq\.rabbitmq\.reply-to\.[\w.+/=%-]+|[TQP]_\S*@@session-[\w.-]+@@\d+`)
})

// Timestamp returns the pattern of a time as ${now} writes it.
var Timestamp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]{12}Z`)
})

var randomRequestPart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(request-\d+)-[a-z2-7]{10}`)
})

// WithoutRandomPart rewrites the correlation ids in text as the engine would have them.
func WithoutRandomPart(text string) string { return randomRequestPart().ReplaceAllString(text, "$1") }
