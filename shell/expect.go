package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/spelling"
)

var queueCounts = []string{"ready", "unacked", "consumers"}

func otherExpectations() []*entry {
	return []*entry{{
		Spec: command.Spec{
			Name: "expect error", Summary: "The broker refused the step before",
			Detail: "TEXT must be in the refusal's code or message, in any letter case; a code may be its number or its name. " +
				"A lost connection or a time-out is no refusal.",
			Params: params{remaining("TEXT", command.Text)}, Examples: []string{"send /exchange/nowhere/key hello", "expect error not_found"},
		},
		run: runExpectError,
	}, {
		Spec: command.Spec{
			Name: "expect receipt", Summary: "That RECEIPT came", Params: params{required("ID", command.Text)}, Flags: params{withinFlag},
			Examples: []string{"send /queue/jobs hello -H receipt:r1", "expect receipt r1"},
		},
		run: func(ctx context.Context, in *invocation) error {
			id, within := in.Text("ID"), in.Duration("within", defaultWithin)
			came, err := in.hub.Wait(ctx, link.Waiting{For: within, Until: func() (bool, error) { return in.conn.Received(id), nil }})
			if came {
				return in.passed("receipt %s", id)
			}
			return cmp.Or[error](err, in.conn.Open(ctx), &unmet{want: "receipt " + id + " on connection " + in.conn.Name, got: fmt.Sprintf("none within %v", within)})
		},
	}, {
		Spec: command.Spec{
			Name: "expect queue", Summary: "The queue exists with these counts, or is gone",
			Detail:   "The counts are ready=N, unacked=N and consumers=N. It waits for them. On a live broker unacked needs --api, unless the queue is private.",
			Params:   params{required("NAME", command.Queue), remaining("COUNTS", command.Argument)},
			Flags:    params{toggle("absent", "the queue does not exist"), withinFlag},
			Examples: []string{"send /queue/jobs hello", "expect queue jobs ready=1 consumers=0"},
		},
		check: func(c *command.Call) error {
			for _, word := range c.Words("COUNTS") {
				if name := word.String(); !slices.Contains(queueCounts, name) {
					return fmt.Errorf("%q is not a count%s", name, cmp.Or(spelling.DidYouMean(name, queueCounts), "; they are ready, unacked and consumers"))
				}
			}
			return c.AtMostOne("COUNTS", "absent")
		},
		run: runExpectQueue,
	}}
}

// loosely drops quotes as well as case, since the quotes in a pasted error are taken as the shell's own.
func loosely(text string) string {
	return strings.ToLower(strings.NewReplacer("'", "", `"`, "").Replace(text))
}

func runExpectError(_ context.Context, in *invocation) error {
	text := in.Text("TEXT")
	failure := &unmet{want: "a refusal" + unless(text == "", " with %q in it", text), got: "the step before succeeded"}
	refusal, refused := errors.AsType[*broker.Refusal](in.previous)
	switch {
	case refused && strings.Contains(loosely(refusal.Error()), loosely(text)):
		return in.passed("refused%s", unless(text == "", " with %s", text))
	case refused:
		failure.got = refusal.Error()
	case in.previous != nil:
		failure.got = "a failure that is not the broker's refusal: " + in.previous.Error()
	}
	return failure
}

func runExpectQueue(ctx context.Context, in *invocation) error {
	name, within := in.queueName("NAME"), in.Duration("within", defaultWithin)
	want, look := "queue "+name+" exists", in.lookAtCounts
	if in.Has("absent") {
		want = "queue " + name + " is gone"
	}
	if counts := in.Args["COUNTS"]; len(counts) == 0 {
		look = in.lookAtExistence
	} else {
		want = "queue " + name + " has"
		for _, c := range counts {
			if _, err := strconv.ParseUint(c.Text, 10, 62); err != nil {
				return usage("%s must be a whole number, not %q", c.Name, c.Text)
			}
			want += " " + c.Name + "=" + c.Text
		}
	}
	if err := in.conn.Open(ctx); err != nil {
		return err
	}
	var got string
	held, err := in.hub.Wait(ctx, link.Waiting{For: within, Poll: true, Until: func() (_ bool, err error) {
		got, err = look(ctx, name)
		return got == "" && err == nil, err
	}})
	if held {
		return in.passed("%s", want)
	}
	return cmp.Or[error](err, &unmet{want: want, got: fmt.Sprintf("%s, after %v", got, within)})
}

// lookAtExistence and lookAtCounts return what is there instead of what is wanted, or "".
func (in *invocation) lookAtExistence(ctx context.Context, name string) (string, error) {
	exists, err := in.conn.Exists(ctx, name)
	if in.Has("absent") {
		return unless(!exists, "it exists"), err
	}
	return unless(exists, "there is no such queue"), err
}

func (in *invocation) lookAtCounts(ctx context.Context, name string) (string, error) {
	view, err := in.conn.View(ctx)
	if err != nil {
		return "", err
	}
	info, err := view.Queue(ctx, name)
	if broker.CodeOf(err) == broker.NotFound {
		return "there is no such queue", nil
	} else if err != nil {
		return "", err
	}
	counts := map[string]broker.Count{"ready": info.Ready, "unacked": info.Unacked, "consumers": info.Consumers}
	holds := true
	for _, c := range in.Args["COUNTS"] {
		if !counts[c.Name].Known && view.Partial {
			return "", fmt.Errorf("AMQP does not tell how many messages of %s are %s; %w", name, c.Name, link.ErrNeedsAPI)
		}
		n, _ := strconv.Atoi(c.Text) // checked by the caller
		holds = holds && counts[c.Name] == broker.Counted(n)
	}
	return unless(holds, "ready=%s unacked=%s consumers=%s", info.Ready, info.Unacked, info.Consumers), nil
}
