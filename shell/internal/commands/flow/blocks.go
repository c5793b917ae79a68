package flow

import (
	"context"
	"errors"
	"strings"
	"time"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// blockCommands run other steps. save leaves out for and source, because it writes their steps one by one.
func blockCommands() []*interp.Entry {
	loopExample := []string{"for region in eu us", "send orders.${region} hello", "end"}
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "for", Summary: "Run the steps up to end once for each word, or each case of a file",
			Detail: "Write: for NAME in WORD…, or: for NAME --file FILE. " +
				"The case is ${NAME}, and a field of it ${NAME.field}. A failure names its case. " +
				"stompsh test reports each row of a file as a test, under its name field.",
			Params: params.Params{
				params.Required("NAME", params.Text),
				params.Remaining("WORD", params.Text).Suggesting("in"),
			},
			Flags: params.Params{
				params.Flag("file", params.File, "take the cases from this CSV file, this JSON array, or these JSON Lines"),
			},
			Examples: loopExample,
		},
		Traits: interp.Loops | interp.RunsOthers | interp.Unsaved, Sections: []string{"end"},
		Check: checkFor, Load: loadCases, Control: runFor,
	}, {
		Spec: params.Spec{
			Name: "test", Summary: "Make the steps up to end a test of their own",
			Detail: "stompsh test reports it by its name, and goes on if it fails. " +
				"At its end its deferred steps run, and the subscriptions and transactions that it began end.",
			Params:   params.Params{{Name: "NAME", Kind: params.Text, Repeated: true}},
			Examples: []string{"test a job waits", "send jobs hello", "expect queue jobs ready=1", "end"},
		},
		Traits: interp.Tests | interp.RunsOthers, Sections: []string{"end"}, Check: checkTest,
		Control: func(ctx context.Context, call *interp.Call, s *interp.Session) error { return s.RunTest(ctx, call) },
	}, {
		Spec: params.Spec{
			Name: "retry", Summary: "Run the steps up to end again, until they pass or the time is up",
			Detail: "It tries again after a failed expectation, a broker's refusal, or a service that does not answer. " +
				"A try that has begun runs to its end. Only the first try and the last are shown.",
			Flags: params.Params{
				params.Flag("within", params.Duration, "how long to go on trying; 10s unless given"),
				params.Flag("every", params.Duration, "the pause between tries; from 50ms up to 1s unless given"),
			},
			Examples: []string{"send jobs hello -H expiration:3000", "retry --within 10s", "expect queue jobs ready=0 --within 0s", "end"},
		},
		Traits: interp.Retries | interp.RunsOthers, Sections: []string{"end"}, Control: runRetry,
	}, {
		Spec:   params.Spec{Name: "end", Summary: "End the steps of a for, a test or a retry", Examples: loopExample},
		Closes: "a for, a test or a retry",
	}, {
		Spec: params.Spec{
			Name: "source", Summary: "Run a script here",
			Detail: "It shares this shell's connections and variables. " +
				"Each name=value lasts only for that file, and wins over its set steps. " +
				"In a script, FILE is found beside that script.",
			Params: params.Params{params.Required("FILE", params.File), params.Remaining("VARIABLE", params.Variable)},
		},
		Traits: interp.Sources | interp.RunsOthers | interp.Unsaved, Check: checkSource, Control: runSource,
	}, {
		Spec: params.Spec{
			Name: "defer", Summary: "Run a step when this file or test ends, after a failure too",
			Detail: "The latest runs first, with the connection and the values of now. " +
				"At the prompt, it runs when the shell ends.",
			Params:   params.Params{{Name: "STEP", Kind: params.Text, Repeated: true}},
			Examples: []string{"queue declare scratch", "defer queue delete scratch", "send scratch hello"},
		},
		Traits:  interp.RunsOthers,
		Control: func(_ context.Context, call *interp.Call, s *interp.Session) error { return s.Defer(call) },
	}}
}

func checkFor(c *params.Call) error {
	name, literal := c.Literal("NAME")
	if !literal || strings.Contains(name, ".") || interp.CheckVariableName(name) != nil {
		return errors.New("a loop's variable is one plain word, as in: for region in eu us")
	}
	words := c.Words("WORD")
	switch {
	case c.Has("file") && len(words) == 0:
		return nil
	case c.Has("file") || len(words) == 0 || words[0].Bare() != "in":
		return errors.New("write either: for NAME in WORD…, or: for NAME --file FILE")
	case len(words) == 1:
		return errors.New("no word follows in, so the loop would test nothing")
	}
	return nil
}

func loadCases(st *interp.Step) (err error) {
	if file, literal := st.Call.Literal("file"); literal {
		st.Cases, err = interp.ReadCases(st.Path(file))
	}
	if words := st.Call.Words("WORD"); len(words) > 0 {
		for _, word := range words[1:] {
			st.Cases = append(st.Cases, interp.Case{Written: word.String()}) // Its value is known only when the step runs.
		}
	}
	return err
}

func runFor(ctx context.Context, call *interp.Call, s *interp.Session) error {
	all, err := casesOf(call)
	if err != nil {
		return err
	}
	return s.Repeat(ctx, call, call.Text("NAME"), all)
}

func casesOf(call *interp.Call) (all []interp.Case, _ error) {
	switch {
	case call.Has("WORD"):
		written := call.Loaded().Cases
		for i, word := range call.Texts("WORD")[1:] {
			all = append(all, interp.Case{Value: word, Written: written[i].Written})
		}
		return all, nil
	case call.Loaded().Cases != nil:
		return call.Loaded().Cases, nil
	}
	return interp.ReadCases(call.Path(call.Text("file")))
}

func checkTest(c *params.Call) error {
	for _, word := range c.Words("NAME") {
		if strings.TrimSpace(word.String()) != "" {
			return nil
		}
	}
	return errors.New("a test needs a name, as in: test an order is billed")
}

// defaultRetry is how long a retry goes on unless it is told otherwise. It leaves room for a second default wait.
const defaultRetry = 2 * interp.DefaultWait

func runRetry(ctx context.Context, call *interp.Call, s *interp.Session) error {
	every := call.Duration("every", 0)
	if call.Has("every") && every < time.Millisecond {
		return fail.Usage("--every must be at least 1ms")
	}
	return s.Retry(ctx, call, call.Duration("within", defaultRetry), every)
}

func checkSource(c *params.Call) error {
	for _, word := range c.Words("VARIABLE") {
		name, literal := word.Literal()
		if !literal {
			continue // It is checked when the step runs.
		}
		if err := interp.CheckVariableName(name); err != nil {
			return err
		}
	}
	return nil
}

func runSource(ctx context.Context, call *interp.Call, s *interp.Session) error {
	given := map[string]string{}
	for _, v := range call.Values("VARIABLE") {
		if err := interp.CheckVariableName(v.Name); err != nil {
			return fail.AsUsage(err)
		}
		given[v.Name] = v.Text
	}
	return s.Source(ctx, call, call.Text("FILE"), given)
}
