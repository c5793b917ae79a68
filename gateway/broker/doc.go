// Package broker is the vocabulary that the embedded engine and live brokers share: messages,
// declarations, refusals, and the small interfaces through which both are used.
//
// It serves the shell, and may change from release to release.
package broker
