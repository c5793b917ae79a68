package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
	"stompsh/shell/internal/commands/bulk/edit"
	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/commands/messages/again"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
)

func resendCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "resend", Summary: "Send a message that has arrived again, as it was or edited",
			Detail: "Without DEST it goes to where it was first published, on the connection that it came by. " +
				"The copy keeps the bytes, properties and header types, but not what a broker has added, such as x-death. " +
				"Over AMQP it fails if the copy reaches no queue. It lists what the edits changed. The original is left as it is.",
			Params: params.Params{params.Required("N", params.MessageNumber), params.Optional("DEST", params.Destination)},
			Flags: slices.Concat(params.Params{
				params.Toggle("edit", "edit the headers and the body in $VISUAL or $EDITOR first; only at the prompt"),
				params.Flag("set-body", params.Text, "replace the body, which is then encoded as the original was"),
			}, edit.Flags, interp.CodecFlags),
			Examples: []string{
				"subscribe /queue/jobs", `send jobs {"id": 7, "state": "bad"}`, "resend 1", "resend 1 --set state=new",
			},
		},
		Unsuited: interp.Without(target.Write),
		Harms:    []guard.Harm{guard.Damage},
		Check:    checkResend, Traits: interp.UsesMessages | interp.Changes, Run: runResend,
	}
}

func checkResend(c *params.Call) error {
	return cmp.Or(
		c.AtMostOne("edit", "set", "set-body"), c.AtMostOne("edit", "set-header"), c.AtMostOne("edit", "remove-header"),
	)
}

// resending is a resend in progress.
type resending struct {
	call     *interp.Call
	original *inbox.Message
	copy     again.Copy
	codec    body.Codec
}

func runResend(ctx context.Context, call *interp.Call) error {
	if call.Has("edit") && !call.HasTerminal() {
		return fail.Usage("--edit needs the prompt, on a terminal; here use --set, --set-body, --set-header or --remove-header")
	}
	r, err := startResending(ctx, call)
	if err != nil {
		return err
	}
	if call.Has("edit") {
		return r.editAndSend(ctx)
	}
	edits, err := edit.Parse(call.Args, r.codec)
	if err != nil {
		return fail.AsUsage(err)
	}
	if call.Has("set-body") {
		edits = edits.WithBody(r.codec, []byte(call.Text("set-body")))
	}
	return r.send(ctx, call.Text("DEST"), edits)
}

func startResending(ctx context.Context, call *interp.Call) (*resending, error) {
	m, err := call.NamedMessage()
	if err != nil {
		return nil, err
	}
	codec, err := call.Codec(ctx)
	if err != nil {
		return nil, err
	}
	if current := call.Conn; !call.Has("DEST") {
		if err := useConnectionOf(call, m); err != nil {
			return nil, err
		}
		if call.Conn.Place() != current.Place() {
			call.Note("#%d came from %s, and the copy goes there, by connection %s", m.N, m.Place, m.Connection)
		}
	}
	if !guard.IsDryRun(ctx) {
		// The guard would say so too, but only after the work of an edit.
		if err := call.Conn.Target.RequireWrite("publish"); err != nil {
			return nil, err
		}
	}
	if err := call.Conn.Open(ctx); err != nil { // A STOMP server's dialect is known only then.
		return nil, err
	}
	to := again.Receiver{Dialect: call.Conn.Dialect(), AMQP: call.Conn.Target.Can(target.AMQP), Now: call.Hub.Clock().Now()}
	r := &resending{call: call, original: m, copy: again.CopyOf(m.Message, to), codec: cmp.Or(codec, m.Codec)}
	if r.copy.Home == "" && !call.Has("DEST") {
		return nil, fail.Usage("it cannot be seen where #%d was first published: %s; give a DEST", m.N, r.copy.Homeless)
	}
	return r, nil
}

// checkWhole completes the Original of the message that is to go, which is nil over STOMP.
// If the connection cannot carry that, the guard decides.
func (r *resending) checkWhole(ctx context.Context, edited again.Copy, exact *broker.Message) error {
	m := cmp.Or(exact, &edited.Message)
	if err := convert.Amend(m); err != nil {
		return fail.AsUsage(err)
	}
	to := r.call.Conn.Target
	if exact != nil && (!to.Can(target.Live) || to.Version == target.AMQP10) || to.Version == target.AMQP091 {
		return nil
	}
	risks := transfer.RisksOfConverting(m, "this connection speaks another protocol", "add --protocol amqp10, or use move or replay")
	if risks == nil {
		return nil
	}
	return r.call.Conn.Guard().Check(ctx, guard.Effect{Does: fmt.Sprintf("send #%d again", r.original.N), Risks: risks})
}

// send publishes the copy. destination is as DEST is written, or empty for the copy's home. edits may be nil.
func (r *resending) send(ctx context.Context, destination string, edits *edit.Edits) error {
	call := r.call
	edited := r.copy
	if edits != nil {
		if err := edits.Apply(&edited.Message); err != nil {
			return fail.AsUsage(err)
		}
	}
	destination, err := resolve(ctx, call, frames.Send, destination)
	if err != nil {
		return err
	}
	request, remarks := edited.Request(cmp.Or(destination, r.copy.Home))
	for _, remark := range remarks {
		call.Note("%s", remark)
	}
	if err := r.checkWhole(ctx, edited, request.Exact); err != nil {
		return err
	}
	sending := link.Single(inTransaction(call, request))
	sending.Mandatory = call.Conn.Target.Can(target.AMQP)
	err = sendAll(ctx, call, sending)
	if edits != nil && (err == nil || errors.Is(err, guard.ErrDryRun)) {
		before, after := r.shown(r.copy, r.original.N), r.shown(edited, 0)
		changes := match.Compare(before, after)
		changes.Brief = err == nil
		call.Emit(changes)
		noteNewFields(call, before, after)
	}
	if edited.UserID != "" && fail.Is[*broker.Refusal](err) && strings.Contains(err.Error(), "user_id") {
		return fail.Explain(err, "the message names the user that first sent it; leave that out with --remove-header user-id")
	}
	return err
}

func (r *resending) shown(c again.Copy, n int) event.Message {
	return event.Message{N: n, Frame: adapter.FrameOf(broker.Delivery{Message: &c.Message}), Source: &c.Message, Codec: r.codec}
}

// editAndSend keeps what was saved in the editor until it has been sent, and starts from that the next time.
func (r *resending) editAndSend(ctx context.Context) error {
	call, m := r.call, r.original
	draft := again.NewDraft(r.copy, r.codec, cmp.Or(call.Text("DEST"), r.copy.Home))
	before := cmp.Or(m.Draft, draft.Text())
	if call.Has("DEST") {
		before = draft.Readdressed(before)
	}
	after, err := call.Edit(ctx, before, ".txt")
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	if again.IsEmpty(after) {
		m.Draft = ""
		return errors.New("nothing was sent, since the file was emptied")
	}
	// Leaving the editor without saving is how most people give up.
	if after == before && !call.Confirm(ctx, "Nothing was changed. Send it anyway?") {
		return errors.New("nothing was sent")
	}
	m.Draft = after
	err = r.sendDraft(ctx, draft, after)
	kept := fmt.Sprintf("your edit is kept, and the next --edit of #%d opens it again", m.N)
	switch {
	case err == nil:
		m.Draft = ""
	case errors.Is(err, guard.ErrDryRun):
		call.Note("%s", kept)
	default:
		return fail.Explain(err, kept)
	}
	return err
}

func (r *resending) sendDraft(ctx context.Context, draft again.Draft, text string) error {
	call := r.call
	changes, err := draft.Read(text)
	if err != nil {
		return fail.AsUsage(err)
	}
	if changes.BreaksJSON != nil && !call.Confirm(ctx, fmt.Sprintf("The body is no longer JSON: %v. Send it anyway?", changes.BreaksJSON)) {
		return errors.New("nothing was sent")
	}
	edits, err := edit.Headers(changes.Set, changes.Removed)
	if err != nil {
		return fail.AsUsage(err)
	}
	if changes.Body != nil {
		edits = edits.WithBody(r.codec, changes.Body)
	}
	if changes.Destination == r.copy.Home && !call.Has("DEST") {
		changes.Destination = ""
	}
	// A script has no editor, so it gets the flags that make the same changes.
	restated := call.Restate("decode", "proto", "dry-run")
	restated.Values = append(changes.Arguments(), restated.Values...)
	restated.On = call.Conn.Name
	call.Named.Restated = restated
	return r.send(ctx, changes.Destination, edits)
}
