package clients

import (
	"context"
	"fmt"
	"strings"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/finding"
)

// maxFindings limits the different findings. Beyond it, only the first with each code is added.
const maxFindings = 1000

// maxText limits a finding's text, which quotes names that a client chose.
const maxText = 1000

// findingKey tells findings apart. Those with the same key are counted as one.
type findingKey struct {
	code           finding.Code
	subject, about string
}

type tally struct {
	byKey map[findingKey]*event.Finding
	order []*event.Finding
}

func (t *tally) all() []event.Finding {
	all := make([]event.Finding, len(t.order))
	for i, f := range t.order {
		all[i] = *f
	}
	return all
}

// count adds to the finding with that key. It returns the finding if that is new, and otherwise nil.
func (t *tally) count(key findingKey, times int) *event.Finding {
	key.about = cut(key.about)
	known := t.byKey[key]
	if known == nil && len(t.order) >= maxFindings {
		key = findingKey{code: key.code, subject: "further clients"}
		known = t.byKey[key]
	}
	if known != nil {
		known.Count += times
		return nil
	}
	if t.byKey == nil {
		t.byKey = map[findingKey]*event.Finding{}
	}
	f := &event.Finding{Code: key.code, Severity: key.code.Severity(), Subject: key.subject, Count: times}
	t.byKey[key] = f
	t.order = append(t.order, f)
	return f
}

func cut(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}

// observation is one occurrence of a finding.
type observation struct {
	code finding.Code
	// about tells it from the client's other findings with that code.
	about string
	text  string
	// times is 1 if it is zero.
	times int
	// advice, if it is set, returns further clauses. It runs on the shell's goroutine, and only the first time.
	advice func(context.Context) []string
}

// find reports a finding that needs no advice.
func (c *client) find(code finding.Code, about, format string, args ...any) {
	c.observe(observation{code: code, about: about, text: fmt.Sprintf(format, args...)})
}

// observe counts a finding, and has it printed if it is new. The caller holds the lock.
func (c *client) observe(o observation) {
	m := c.monitor
	f := m.findings.count(findingKey{o.code, c.application(), o.about}, max(1, o.times))
	if f == nil {
		return
	}
	f.Text = cut(c.secrets.Known(o.text))
	m.enqueue(entry{run: func(ctx context.Context) {
		var clauses []string
		if o.advice != nil {
			clauses = o.advice(ctx)
		}
		m.mu.Lock()
		f.Text = strings.Join(append([]string{f.Text}, clauses...), "; ")
		first := *f
		m.mu.Unlock()
		first.Count = 0
		if _, known := m.announced[first.Code]; !known {
			m.announced[first.Code] = first
		}
		m.out.Emit(first)
	}})
}
