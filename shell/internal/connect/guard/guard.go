// Package guard stands between the shell and every operation that changes a broker. It works out the operation's
// Effect from a snapshot, and then lets it go ahead, asks, or refuses:
//
//	The operation                          At the prompt           In a script           With --read-only
//	touches only what this run made        goes ahead              goes ahead            only on private queues
//	is what the step's words ask for       asks, if others use it  goes ahead            refused
//	goes beyond those words, or might      asks, with the figures  needs the Harm's flag refused
//
// Commands have no precautions of their own. They get a broker's interfaces only inside the wrappers of this package.
package guard

import (
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/fail"
)

// Guard guards one vhost.
type Guard struct {
	Vhost inspect.Vhost
	// History tells what this run has done beyond the vhost's ledger.
	History History
}

// History is what the guard needs to know of the run.
type History interface {
	// Alone reports whether the broker is an engine that no other program has been able to reach, and that keeps
	// nothing on disk. Everything there is this run's own.
	Alone() bool
	// CleansUp reports whether what the run makes is removed when it ends.
	CleansUp() bool
}

// ErrDryRun ends a step with --dry-run once its effect has been printed. It is no failure.
var ErrDryRun = errors.New("a dry run changes nothing")

var errDeclined = errors.New("nothing was done")

// refusalTitle heads every refusal for want of consent. Scripts expect the word "force" in it.
const refusalTitle = "Will not force it"

// Check decides on an effect, for the step that the context carries. It returns nil if the operation may go ahead.
func (g Guard) Check(ctx context.Context, e Effect) error {
	step := stepOf(ctx)
	switch {
	case step.DryRun:
		step.Out.Emit(e.report(step, g.refusesAsReadOnly(e)))
		return ErrDryRun
	case g.refusesAsReadOnly(e):
		return g.Vhost.Target.RequireWrite("%s", e.sentence(e.Risks))
	case e.Own:
		return nil
	}
	open := slices.DeleteFunc(slices.Clone(e.Risks), step.consentsTo)
	switch {
	case len(open) > 0 && step.Ask == nil:
		return e.refusal(step, open)
	case len(open) > 0:
		return step.ask(ctx, "This would "+e.sentence(open)+". Go ahead?", open)
	case e.Question != "" && step.Ask != nil && !g.History.Alone():
		return step.ask(ctx, e.Question, nil)
	}
	return nil
}

func (g Guard) readOnly() bool { return !g.Vhost.Target.Can(target.Write) }

func (g Guard) refusesAsReadOnly(e Effect) bool {
	return g.readOnly() && (!e.Private || len(e.Risks) > 0)
}

// pass is Check for an effect that takes some looking. It does not look if the step has been cleared for it.
func (g Guard) pass(ctx context.Context, effect func() (Effect, error)) error {
	if stepOf(ctx).cleared {
		return nil
	}
	e, err := effect()
	if err != nil {
		return err
	}
	return g.Check(ctx, e)
}

// passWords is pass for an operation whose effect is just what it says.
func (g Guard) passWords(ctx context.Context, does string) error {
	return g.pass(ctx, func() (Effect, error) { return Effect{Does: does}, nil })
}

// passAsking is passWords for an operation that the prompt always asks about.
func (g Guard) passAsking(ctx context.Context, does string) error {
	return g.pass(ctx, func() (Effect, error) { return Effect{Does: does}.asking(), nil })
}

// showsFigures reports whether anyone will read the figures of an effect that is just what the step's words ask for.
// Otherwise the guard does not look them up.
func (g Guard) showsFigures(ctx context.Context) bool {
	step := stepOf(ctx)
	return step.DryRun || step.Ask != nil && !g.readOnly() && !g.History.Alone()
}

// minds reports whether harm counts. On an engine of its own a run may show a loss, unless it has promised only to look.
func (g Guard) minds(ctx context.Context) bool {
	return !g.History.Alone() || g.readOnly() || stepOf(ctx).onlyLooks
}

// weighs reports whether it is worth looking for the harm in an operation that a read-only broker refuses in any case.
func (g Guard) weighs(ctx context.Context) bool {
	return IsDryRun(ctx) || !g.readOnly() && !g.History.Alone()
}

// isPrivate reports whether a queue is exclusive to one of this shell's connections.
func (g Guard) isPrivate(queue string) bool { return g.Vhost.Ledger.OwnerOf(queue) != "" }

// made reports whether a queue was not there before this run declared it.
func (g Guard) made(queue string) bool {
	known, _ := g.Vhost.Ledger.Queue(queue)
	return known.Created || known.Owner != ""
}

// Owns reports whether a queue is this run's alone: the run has made it, and no other client is seen to consume from it.
func (g Guard) Owns(q broker.QueueInfo) bool {
	return g.History.Alone() || g.made(q.Name) && !q.Consumers.Exceeds(g.ownConsumers(q.Name))
}

func (g Guard) ownConsumers(queue string) (count int) {
	for _, c := range g.Vhost.Connection.OwnConsumers() {
		if c.Queue == queue {
			count++
		}
	}
	return count
}

// refusal is the answer to a step that has not consented to some risks.
func (e Effect) refusal(step *Step, open []Risk) error {
	return fail.Refuse(refusalTitle, "this would %s; %s", e.sentence(open), advise(step, open))
}

// advise names the safe ways, and the flags that consent.
func advise(step *Step, risks []Risk) string {
	var ways, flags []string
	for _, r := range risks {
		if r.Instead != "" && !slices.Contains(ways, r.Instead) {
			ways = append(ways, r.Instead)
		}
		if flag := "--" + r.Harm.Flag(); !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	consent := "add " + strings.Join(flags, " ")
	if step.Command != "" {
		consent = "write the frame as the command " + step.Command + ", with " + strings.Join(flags, " ")
	}
	if len(ways) == 0 {
		return "to go ahead, " + consent
	}
	return strings.Join(ways, ", ") + ", or " + consent
}
