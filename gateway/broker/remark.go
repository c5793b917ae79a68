package broker

// Fate is what an import does with an entry that it does not take as written.
type Fate int

// The fates.
const (
	// EntryRefused makes the whole import fail.
	EntryRefused Fate = iota + 1
	// EntryLeftOut is passed over, and the broker still reports success.
	EntryLeftOut
	// EntryIgnored is a field that has no effect, or an entry that was never meant to outlive its broker.
	EntryIgnored
)

// The kinds of entry that definitions have, beside queues and exchanges.
const (
	KindVhost           Kind = "vhost"
	KindBinding         Kind = "binding"
	KindPolicy          Kind = "policy"
	KindOperatorPolicy  Kind = "operator policy"
	KindUser            Kind = "user"
	KindPermission      Kind = "permission"
	KindTopicPermission Kind = "topic permission"
)

// Entry names one entry of some definitions. The Kind of a runtime parameter is its component.
type Entry struct {
	Kind Kind
	Name string
	// Binding is set in place of Name for KindBinding.
	Binding *Binding
}

// Entry names the policy as an entry of definitions.
func (p Policy) Entry() Entry {
	if p.Operator {
		return Entry{Kind: KindOperatorPolicy, Name: p.Name}
	}
	return Entry{Kind: KindPolicy, Name: p.Name}
}

// String names the entry, as in "queue 'jobs'".
func (e Entry) String() string {
	if b := e.Binding; b != nil {
		return "the binding from '" + b.Source + "' to '" + b.Destination + "'"
	}
	return string(e.Kind) + " '" + e.Name + "'"
}

// Remark says that a broker does not take an entry as written, and why.
type Remark struct {
	Entry
	Vhost string
	Fate  Fate
	// Code is the reply code that a client would get for the same declaration, or zero.
	Code   Code
	Reason string
}

// String is a whole sentence.
func (r Remark) String() string {
	if r.Fate == EntryIgnored {
		return r.Reason
	}
	return r.Entry.String() + " was left out: " + r.Reason
}

// MalformedEntry is the error for a definitions file in which an entry lacks a field, or has one of the wrong type.
type MalformedEntry struct {
	// Place locates the entry, as in "queues[2] ('jobs')".
	Place, Problem string
}

// Error gives the place and the problem.
func (e *MalformedEntry) Error() string { return e.Place + ": " + e.Problem }
