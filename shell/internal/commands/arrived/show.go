package arrived

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/wording"
)

func showCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "show", Summary: "Print one message in full, or a part of it, or compare two",
			Detail: "It shows every header, those that STOMP cannot carry included. " +
				"JSON is indented, and binary is hex. Without N it shows the latest. " +
				"JQ sees the message as --where does. At the prompt, what is long goes through the pager.",
			Params: params.Params{params.Optional("N", params.MessageNumber), params.Optional("JQ", params.JQ)},
			Flags: append(params.Params{
				params.Flag("diff", params.MessageNumber, "list the headers and fields in which this other message differs"),
				interp.Written(params.Flag("save", params.File, "write the body's exact bytes to this file"), outfile.Body),
			}, interp.CodecFlags...),
			Examples: []string{
				"subscribe /queue/jobs", `send jobs {"id": 1}`, `send jobs {"id": 2} -H rush:yes`,
				"show 1", "show 1 .json.id", "show 1 --diff 2",
			},
		},
		Check: checkShow, Traits: interp.UsesMessages | interp.WritesFile, Run: runShow,
	}
}

func checkShow(c *params.Call) error {
	// A number is a valid expression, which would only print itself.
	expression, _ := c.Literal("JQ")
	if _, err := strconv.Atoi(expression); err == nil {
		return fmt.Errorf("to compare two messages, write: show %s --diff %s", c.Words("N")[0], expression)
	}
	return c.AtMostOne("JQ", "diff", "save")
}

func runShow(ctx context.Context, call *interp.Call) error {
	kept, err := call.NamedMessage()
	if err != nil {
		return err
	}
	if call.Has("save") {
		return saveBody(ctx, call, kept)
	}
	call.Named = nil // What only prints is not replayed.
	codec, err := call.Codec(ctx)
	if err != nil {
		return err
	}
	m := withCodec(kept, codec)
	m.Part = nil // That is only what its subscription chose to print.
	switch {
	case call.Has("diff"):
		other, err := call.Message(call.Int("diff", 0))
		if err != nil {
			return err
		}
		return call.Page(ctx, match.Compare(m, withCodec(other, codec)))
	case call.Has("JQ"):
		query, _ := jq.Compile(call.Text("JQ")) // Expanding the arguments has checked it.
		parts, err := match.Parts(query, m)
		if err != nil {
			return fail.Usage("#%d: %w", m.N, err)
		}
		return call.Page(ctx, parts...)
	}
	m.Full = true
	return call.Page(ctx, m)
}

// withCodec returns a message as the step's own decoding reads it, if the step asks for one.
func withCodec(kept *inbox.Message, codec body.Codec) event.Message {
	m := kept.Message
	m.Codec = cmp.Or(codec, m.Codec)
	return m
}

func saveBody(ctx context.Context, call *interp.Call, m *inbox.Message) error {
	if err := call.WriteFile(ctx, "save", m.Frame.Body); err != nil {
		return err
	}
	reason := fmt.Sprintf("the body of #%d, %s", m.N, wording.Count(len(m.Frame.Body), "byte"))
	call.Emit(event.Change{Action: "saved", Kind: "file", Name: call.Text("save"), Reason: reason})
	return nil
}
