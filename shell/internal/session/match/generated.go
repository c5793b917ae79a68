package match

import "stompsh/gateway/lazy"

// GeneratedName returns the pattern of what brokers make up: queue names, reply addresses and message ids.
var GeneratedName = lazy.Regexp(`amq\.gen-[\w-]+|stomp-subscription-[\w-]+|` +
	`amq\.rabbitmq\.reply-to\.[\w.+/=%-]+|[TQP]_\S*@@session-[\w.-]+@@\d+`)

// Timestamp returns the pattern of a time as ${now} writes it.
var Timestamp = lazy.Regexp(`\d{4}-\d\d-\d\dT[\d:.]{12}Z`)

var randomRequestPart = lazy.Regexp(`(request-\d+)-[a-z2-7]{10}`)

// WithoutRandomPart rewrites the correlation ids in text as the engine would have them.
func WithoutRandomPart(text string) string { return randomRequestPart().ReplaceAllString(text, "$1") }
