package interp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
)

// Handler runs a step.
type Handler func(context.Context, *Call) error

// Entry is one command. The prompt, scripts, the command line, help, completion and the reference page all read it.
type Entry struct {
	params.Spec
	// Check finds mistakes that the parameters' kinds cannot, before anything runs. It may be nil.
	Check func(*params.Call) error
	// Load reads the files that a step of a script names, so that a missing one is found before anything runs. It may be nil.
	Load func(*Step) error
	// Run is the handler of a command that works on a broker.
	Run Handler
	// Control takes Run's place in a command that changes the session itself, such as set or connect.
	Control func(context.Context, *Call, *Session) error

	// StandsAlone reports whether a call has no use for the current broker, because it works on files, names a broker
	// itself or starts one. If it is nil, every call has. On the command line that broker must then be named.
	StandsAlone func(*params.Call) bool
	// Needs is what the broker must be capable of. Otherwise the step is refused before it runs.
	Needs target.Capability
	// Unsuited says why the command is of no use on a broker, where Needs cannot because some of its calls do work there.
	// It only keeps the command out of help and completion. It may be nil, and must not wait.
	Unsuited func(*target.Target) error
	// Writes completes "this would …", and has the step refused on a read-only broker before it needs anything else.
	// Most commands leave it empty, and rely on the guard that every write passes through.
	Writes string
	// Harms are those that the guard can find in the command. Each gives it a flag of consent.
	Harms []guard.Harm
	// Forces holds those of the Harms that its --force consents to.
	Forces []guard.Harm
	Traits Trait

	// Sections makes the command open a block. It lists the word that ends each section, as in check, end.
	Sections []string
	// Closes marks such a word, and names what it belongs to, as in "a task".
	Closes string
}

// Trait is a fact about a command that other parts of the shell act on. Traits combine with |.
type Trait uint

// The traits.
const (
	// Follows means that on the command line it goes on printing messages until it is stopped.
	Follows Trait = 1 << iota
	// NeedsConsole means that on the command line it takes over the terminal.
	NeedsConsole
	// OnlyLooks means that it changes neither the broker nor the session.
	OnlyLooks
	// WritesFile means that its one effect is a file, so a lesson does not replay it.
	WritesFile
	// UsesMessages means that it acts on the messages that arrive, so they matter even if nobody sees them.
	UsesMessages
	// Unsaved means that save leaves it out of the script.
	Unsaved
	// NeedsJournal means that it reads the record of the steps before it.
	NeedsJournal
	// Sources means that its FILE is a script, which is loaded and checked with the one that names it.
	Sources
	// Repeats means that it can send many messages, and so has ${counter}. It must have a --count.
	Repeats
	// Expectation means that it checks something, and fails with exit status 1.
	Expectation
	// CatchesRefusal means that a refusal of the step before it does not end the script.
	CatchesRefusal
	// DeclaresQueue means that it declares a queue by name, and not as a side effect of a destination.
	DeclaresQueue
	// TopLevel means that it may not stand inside a block.
	TopLevel
	// HeadsFamily means that its name is also the first word of other commands, which win over it.
	HeadsFamily
	// RunsOthers means that it only runs other steps, at once or later, which observers then see one by one.
	RunsOthers
	// Timed means that ${elapsed} tells how long it took, as it does of an expectation.
	Timed
	// Changes means that it changes a broker, which gives it the flag --dry-run.
	Changes
	// Reaches means that it runs a program or calls a service, which lessons, pasted logs and read-only brokers refuse. It must have Writes.
	Reaches
	// Loops means that its block runs once for each of its cases, which come from its --file if it has one.
	Loops
	// Tests means that its block is a test, which has a result of its own.
	Tests
	// Retries means that its block runs until it passes.
	Retries
	// TakesMessages means that it takes a waiting message, or as many as its --count says.
	TakesMessages
)

// Has reports whether the command has any of the traits. A nil entry, which is a frame's, has none.
func (e *Entry) Has(traits Trait) bool { return e != nil && e.Traits&traits != 0 }

// Always is the StandsAlone of a command that never needs a broker to be named.
func Always(*params.Call) bool { return true }

// With returns the StandsAlone of a command that needs no broker to be named if it has this parameter.
func With(param string) func(*params.Call) bool {
	return func(call *params.Call) bool { return call.Has(param) }
}

// UsesBroker reports whether a call works on the current broker.
func (e *Entry) UsesBroker(call *params.Call) bool {
	return e.StandsAlone == nil || !e.StandsAlone(call)
}

// Parse sorts the words after the command's name into its parameters, and checks all that it can.
func (e *Entry) Parse(words []syntax.Word, commandLine bool) (*params.Call, error) {
	if err := e.checkNotPairs(words); err != nil {
		return nil, err
	}
	call, err := e.Bind(words, commandLine)
	verb := strings.ToUpper(e.Name)
	if err != nil && len(words) == 0 && slices.Contains(syntax.Verbs, verb) {
		return nil, fmt.Errorf("%w; a frame with headers on the next lines is upper case: %s", err, verb)
	}
	if err != nil {
		return nil, err
	}
	if e.Check != nil {
		return call, e.Check(call)
	}
	return call, nil
}

// checkTarget refuses a step that its broker cannot, or may not, carry out.
// Of several reasons, it gives the one that is hardest to remove.
func (e *Entry) checkTarget(ctx context.Context, t *target.Target) error {
	if err := t.Require(ctx, e.Needs&target.Control, e.Name); err != nil {
		return err
	}
	if e.Writes != "" && !guard.IsDryRun(ctx) {
		if err := t.RequireWrite("%s", e.Writes); err != nil {
			return err
		}
	}
	return t.Require(ctx, e.Needs, e.Name)
}

// OfferedOn reports whether help and completion should offer the command on a broker. It never waits for the network,
// so what is not known yet counts as possible. Any goroutine may call it. A nil entry, which is a frame's, is always offered.
func (e *Entry) OfferedOn(t *target.Target) bool { return e == nil || e.WhyNotOn(t) == nil }

// WhyNotOn returns the reason why the command is not offered on a broker, or nil. A nil target stands for any broker.
func (e *Entry) WhyNotOn(t *target.Target) error {
	if t == nil {
		return nil
	}
	if err := t.Lacks(e.Needs, e.Name); err != nil {
		return err
	}
	if e.Writes != "" {
		if err := t.RequireWrite("%s", e.Writes); err != nil {
			return err
		}
	}
	if e.Unsuited != nil {
		return e.Unsuited(t)
	}
	return nil
}

// Without returns the Unsuited of a command that has next to no use without these capabilities.
func Without(wanted target.Capability) func(*target.Target) error {
	return func(t *target.Target) error {
		if wanted&target.Write != 0 {
			if err := t.RequireWrite("change it"); err != nil {
				return err
			}
		}
		return t.Lacks(wanted, "it")
	}
}
