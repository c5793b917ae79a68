// Package broker is the vocabulary that the embedded engine and live brokers share: messages,
// declarations, refusals, and the small interfaces through which both are used.
package broker
