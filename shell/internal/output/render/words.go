package render

import (
	"slices"
	"strings"
)

// Reason is something that is to be said of several names at once.
type Reason struct {
	Why   string
	Names []string
}

// Reasons are in the order in which they were first given.
type Reasons []Reason

// Add puts a name under its reason.
func (all *Reasons) Add(why, name string) {
	at := slices.IndexFunc(*all, func(r Reason) bool { return r.Why == why })
	if at < 0 {
		*all = append(*all, Reason{why, []string{name}})
		return
	}
	(*all)[at].Names = append((*all)[at].Names, name)
}

// clauses returns "head: a, b" from the parts that are not empty, or just head if they all are.
func clauses(head string, parts ...string) string {
	var given []string
	for _, part := range parts {
		if part != "" {
			given = append(given, part)
		}
	}
	if len(given) == 0 {
		return head
	}
	return head + ": " + strings.Join(given, ", ")
}
