package expect

import (
	"context"
	"fmt"
	"slices"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/wording"
)

// trafficExample has the shell play an outside client of its own engine.
var trafficExample = []string{"listen --stomp 0 --quiet", "connect app ${listen.stomp}", "@app send /queue/jobs hello"}

func frameExpectation() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "expect frame", Summary: "A client of proxy or listen sent or got such a frame",
			Detail: "NAME is a command such as SUBSCRIBE, or a method such as basic.publish. " +
				"It looks at the frames after the one that was last expected, or after the last proxy cut.",
			Params:   params.Params{params.Required("NAME", params.Text)},
			Flags:    params.Params{params.Flag("where", params.JQ, "this jq expression holds of the frame").About("frame"), withinFlag},
			Examples: append(slices.Clip(trafficExample), `expect frame SEND --where '.body == "hello"'`),
		},
		Run: runExpectFrame,
	}
}

var errNotWatching = fail.Usage("no client is being watched; put a proxy or listen step before this")

func runExpectFrame(ctx context.Context, call *interp.Call) error {
	watched := call.Hub.Outside().Monitor()
	if !watched.Watching() {
		return errNotWatching
	}
	name := call.Text("NAME")
	filter := match.ParseWhere(call.Args, body.Codec{})
	var found, nearest event.Frame
	var otherNames []string
	searched := 0
	search := func() (bool, error) {
		for _, f := range watched.KeptAfter(searched) {
			searched = f.N
			if f.Name != name {
				if !slices.Contains(otherNames, f.Name) {
					otherNames = append(otherNames, f.Name)
				}
				continue
			}
			if wanted, err := filter.WantsFrame(f); wanted || err != nil {
				found = f
				return wanted, err
			}
			nearest = f
		}
		return false, nil
	}
	within := timeLimit(call)
	came, err := call.Hub.Wait(ctx, link.Waiting{For: within, Until: search})
	if err != nil {
		return err
	}
	if came {
		watched.ForgetUpTo(found.N)
		return call.Passed("frame %s of %s%s", name, found.Client, filter)
	}
	failure := &fail.Unmet{Want: fmt.Sprint("a frame ", name, filter), Got: fmt.Sprint("none within ", within)}
	switch {
	case watched.Summary().Connections == 0:
		failure.Causes = []string{"no client has connected"}
	case nearest.Name != "":
		failure.Causes = []string{"the last of that name was: " + render.Lines(nearest)[0]}
	case len(otherNames) > 0:
		failure.Causes = []string{"there came: " + wording.Fold(otherNames, 12) + wording.DidYouMean(name, otherNames)}
	}
	if unread := filter.Unread("--where"); unread != "" {
		failure.Causes = append(failure.Causes, unread)
	}
	if watched.LostFrames() {
		failure.Causes = append(failure.Causes, "some frames came too fast to keep, and it may have been among them")
	}
	return failure
}
