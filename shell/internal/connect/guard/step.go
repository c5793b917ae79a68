package guard

import (
	"context"
	"slices"

	"stompsh/shell/internal/output/event"
)

// Step is what the guard knows of the step that an operation is for. The zero Step has consented to nothing, and cannot be asked.
type Step struct {
	// Ask puts a question of yes or no. It is nil unless the step was typed at the prompt.
	Ask func(ctx context.Context, question string) bool
	// Allows holds the harms that the step's flags, or the answers at the prompt, have consented to.
	Allows []Harm
	// Consented, if it is set, is told of each harm that an answer has consented to.
	Consented func(Harm)
	// DryRun has the effect printed to Out, in place of the operation.
	DryRun bool
	Out    event.Output
	// Command names the command that stands for a typed frame, which can have no flags. It is empty for a command.
	Command string
	// Run is the value of ${run}, which no other client's routing keys hold.
	Run string

	onlyLooks, cleared bool
}

type stepKey struct{}

// These can be shared, since only an answer changes a Step, and neither can be asked.
var (
	noStep      = &Step{}
	clearedStep = &Step{cleared: true}
)

// WithStep returns a context whose operations are for the step.
func WithStep(ctx context.Context, step Step) context.Context {
	return context.WithValue(ctx, stepKey{}, &step)
}

// WithoutStep returns a context whose operations are for no step, and so have no consent.
func WithoutStep(ctx context.Context) context.Context {
	if stepOf(ctx) == noStep {
		return ctx
	}
	return context.WithValue(ctx, stepKey{}, noStep)
}

func stepOf(ctx context.Context) *Step {
	if step, has := ctx.Value(stepKey{}).(*Step); has {
		return step
	}
	return noStep
}

// Cleared returns a context for the operations that make up an effect which has passed Check as a whole.
// They are not judged again, one by one.
func Cleared(ctx context.Context) context.Context {
	return context.WithValue(ctx, stepKey{}, clearedStep)
}

// onlyLooking returns a context for a step that promises to change nothing, and so must see that it does not.
func onlyLooking(ctx context.Context) context.Context {
	step := *stepOf(ctx)
	step.onlyLooks = true
	return WithStep(ctx, step)
}

// Allows reports whether the context's step has consented to a harm.
func Allows(ctx context.Context, harm Harm) bool { return slices.Contains(stepOf(ctx).Allows, harm) }

// IsDryRun reports whether the context's step has --dry-run.
func IsDryRun(ctx context.Context) bool { return stepOf(ctx).DryRun }

func (s *Step) consentsTo(r Risk) bool { return slices.Contains(s.Allows, r.Harm) }

// ask returns an error unless the answer is yes. That answer consents to the risks for the rest of the step.
func (s *Step) ask(ctx context.Context, question string, risks []Risk) error {
	if s.Ask(ctx, question) {
		for _, r := range risks {
			if !s.consentsTo(r) && s.Consented != nil {
				s.Consented(r.Harm)
			}
			s.Allows = append(s.Allows, r.Harm)
		}
		return nil
	}
	if stop := context.Cause(ctx); stop != nil {
		return stop
	}
	return errDeclined
}
