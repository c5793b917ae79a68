package expect

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

func errorExpectation() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "expect error", Summary: "The broker refused the step before",
			Detail: "TEXT must be in the refusal's code or message, in any letter case; " +
				"a code may be its number or its name. " +
				"A lost connection or a time-out is no refusal.",
			Params:   params.Params{params.Remaining("TEXT", params.Text)},
			Examples: []string{"send /exchange/nowhere/key hello", "expect error not_found"},
		},
		Traits: interp.CatchesRefusal | interp.Unsaved, Run: runExpectError,
	}
}

// mentions reports whether a refusal has the text in it. The number of a reply code is compared
// with the refusal's code alone, so that it cannot match digits in some queue's name.
func mentions(r *broker.Refusal, text string) bool {
	if n, err := strconv.Atoi(text); err == nil && r.Code != 0 && broker.Code(n).String() != "" {
		return r.Code == broker.Code(n)
	}
	return strings.Contains(normalize(r.Error()), normalize(text))
}

// normalize drops quotes as well as case, since the quotes in a pasted error are taken as the shell's own.
func normalize(text string) string {
	return strings.ToLower(strings.NewReplacer("'", "", `"`, "").Replace(text))
}

func runExpectError(_ context.Context, call *interp.Call) error {
	text := call.Text("TEXT")
	failure := &fail.Unmet{
		Want: "a refusal" + wording.If(text != "", " with %q in it", text),
		Got:  "the step before succeeded",
	}
	refusal, refused := errors.AsType[*broker.Refusal](call.Previous())
	switch {
	case refused && mentions(refusal, text):
		if text == "" && fail.Is[fail.Local](call.Previous()) {
			call.Warn("this expect error caught the shell's own refusal, and the broker was never asked: %v; "+
				"if that is meant, name it: expect error TEXT", refusal)
		}
		return call.Passed("refused%s", wording.If(text != "", " with %s", text))
	case refused:
		failure.Got = refusal.Error()
	case call.Previous() != nil:
		failure.Got = "a failure that is not the broker's refusal: " + call.Previous().Error()
	}
	return failure
}
