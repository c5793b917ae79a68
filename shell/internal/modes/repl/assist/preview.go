package assist

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"stompsh/frames"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/snapshot"
)

const (
	// typingPause is how long the text must stand still before the broker is asked about one name in it.
	typingPause = 300 * time.Millisecond
	// A preview gives its age if it comes from a snapshot that is older than worthDating.
	worthDating = 5 * time.Second
)

// preview works out the line for one text.
type preview struct {
	*Assistant
	at    syntax.Cursor
	vhost inspect.Vhost
	// age is that of the oldest snapshot that it has used.
	age time.Duration
}

var errUnknownValue = errors.New("the variable's value is not known yet")

// Preview says where the destination or the binding that is being typed would lead. It returns "" if there is none,
// or that cannot be seen. It may wait for the broker until ctx ends. It is called at each key, one call at a time.
func (a *Assistant) Preview(ctx context.Context, before string) string {
	if strings.TrimSpace(before) == "" {
		return ""
	}
	p := preview{Assistant: a, at: syntax.CursorAfter(before)}
	d := a.draftOf(p.at)
	var names []string
	if d != nil {
		names = d.variables()
	}
	values := map[string]string{}
	ran := a.withConn(p.at, func(conn *link.Conn) {
		p.vhost = vhostOf(conn)
		for _, name := range names {
			if value, known := a.session.Variables.Peek(name, conn); known {
				values[name] = value
			}
		}
	})
	if !ran || !isVisible(p.vhost.Target) {
		return ""
	}
	defer p.prefetch()
	if d == nil || slices.ContainsFunc(p.at.Earlier, a.mayChangeRoutes) {
		return ""
	}
	d.lookup = p.lookupIn(values)
	intent := d.intent()
	if intent == nil {
		return ""
	}
	line := intent.describe(ctx, &p)
	if line != "" && p.age > worthDating {
		line += fmt.Sprintf(" (as of %.0f s ago)", p.age.Seconds())
	}
	return render.Safe(a.secrets.Text(line))
}

// prefetch starts to load the names that Tab may soon be asked for: at the first key, and then in a step that takes one.
func (p *preview) prefetch() {
	cmd := commandOf(p.table, p.at.Words)
	for _, list := range []struct {
		extent extent
		kind   params.Kind
	}{{exchanges, params.Exchange}, {queueNames, params.Queue}} {
		r := request{vhost: p.vhost, extent: list.extent}
		last, _ := p.cache.peek(r)
		if last.ended.IsZero() || cmd != nil && cmd.awaits(list.kind) {
			p.cache.refresh(r, false)
		}
	}
}

// mayChangeRoutes reports whether a step that has not run yet may make the broker of now the wrong one to ask.
func (a *Assistant) mayChangeRoutes(step syntax.Step) bool {
	if step.Frame != nil {
		return step.Frame.Command != frames.Send
	}
	cmd := commandOf(a.table, step.Words)
	if cmd == nil {
		return true
	}
	isHarmless := cmd.Has(interp.OnlyLooks|interp.Expectation) || cmd.Sections != nil || cmd.Closes != ""
	return !isHarmless && cmd.Name != "send" && cmd.Name != "set"
}

// lookupIn knows no variable that may be a secret, or that an earlier step of the same text will set.
func (p *preview) lookupIn(values map[string]string) syntax.Lookup {
	pending := setEarlier(p.at.Earlier)
	return func(name string) (string, error) {
		value, known := values[name]
		family, _, _ := strings.Cut(name, ".")
		if !known || isSecret(name, value) || slices.Contains(pending, name) || slices.Contains(pending, family) {
			return "", errUnknownValue
		}
		return value, nil
	}
}

// current returns a snapshot that is newer than the last step, or nil if there is none to be had.
func (p *preview) current(ctx context.Context, extent extent, name string) *snapshot.Vhost {
	found := p.cache.current(ctx, request{p.vhost, extent, name})
	if found.seen != nil {
		p.age = max(p.age, p.cache.now().Sub(found.ended))
	}
	return found.seen
}

// withQueue returns a snapshot that has a queue if the broker does, or nil. Where the list of all queues is slow to load and
// no longer fresh, it asks for that queue alone, once the typing has paused.
func (p *preview) withQueue(ctx context.Context, name string) *snapshot.Vhost {
	isFresh := func(r request) bool {
		last, outdated := p.cache.peek(r)
		return !outdated && p.cache.now().Sub(last.ended) < freshFor
	}
	all := request{vhost: p.vhost, extent: queueNames}
	if list, _ := p.cache.peek(all); list.took < slowLoad || isFresh(all) || p.vhost.Target.Engine != nil {
		return p.current(ctx, queueNames, "")
	}
	if !isFresh(request{p.vhost, oneQueue, name}) {
		select {
		case <-time.After(typingPause):
		case <-ctx.Done():
			return nil
		}
	}
	return p.current(ctx, oneQueue, name)
}
