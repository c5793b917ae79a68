package match

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/jq"
)

var readsBody = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\.\s*\[?"?body\b`)
})

// run passes an expression's outputs for the message to yield. It passes none if the expression
// looks into a body that cannot be read, since .json.state != "done" would hold of any such body.
func (s *subject) run(query *jq.Query, yield func(jq.Value) bool) error {
	document := s.document()
	if s.decodeErr != nil && readsBody().MatchString(query.Text) {
		s.unread = s.decodeErr
		return nil
	}
	if document["json"] == nil && !s.isJSON() {
		// jq lets an expression look inside null, but not inside false. So a trial with false shows whether it does.
		document["json"] = false
		trialErr := query.Run(document, len(s.text()), func(jq.Value) bool { return false })
		document["json"] = nil
		if errors.Is(trialErr, jq.ErrEndless) {
			return trialErr
		}
		if trialErr != nil && strings.Contains(trialErr.Error(), "boolean (false)") {
			s.markUnreadUnlessJSON()
			return nil
		}
	}
	return query.Run(document, len(s.text()), yield)
}

// whereCondition holds if any output of the expression is neither false nor null.
func (f *Filter) whereCondition(query *jq.Query) condition {
	check := func(s *subject) string {
		holds, err := s.satisfies(query)
		f.recordError(s, err)
		if holds {
			return ""
		}
		if s.unread != nil {
			return fmt.Sprintf("what --where could not read (%v)", s.unread)
		}
		return "--where not holding for body " + quoteBody(string(s.text()))
	}
	clauses := sync.OnceValue(query.Clauses)
	itemize := func(s *subject) []string { return s.failedClauses(clauses()) }
	return condition{want: "--where " + query.Text, check: check, itemize: itemize, clauses: clauses}
}

func (s *subject) satisfies(query *jq.Query) (holds bool, _ error) {
	err := s.run(query, func(output jq.Value) bool {
		holds = isTrue(output)
		return !holds
	})
	return holds, err
}

// recordError keeps an expression's error. Running out of time stops the step; any other error marks one message as unread.
func (f *Filter) recordError(s *subject, err error) {
	if errors.Is(err, jq.ErrEndless) {
		f.err = fail.AsUsage(err)
	}
	if err != nil && s.unread == nil {
		s.unread = err
	}
}

// maxKeyParts limits the outputs that make up one key.
const maxKeyParts = 1000

// Key returns what an expression makes of a message, as JSON. Several outputs become an array, and none becomes null.
// A message that it cannot read is counted as the filter's are.
func (f *Filter) Key(query *jq.Query, m event.Message) ([]byte, error) {
	s := f.subjectOf(m)
	var outputs []jq.Value
	err := s.run(query, func(output jq.Value) bool {
		outputs = append(outputs, output)
		return len(outputs) <= maxKeyParts
	})
	f.recordError(s, err)
	f.countUnread(s)
	switch {
	case f.err != nil:
		return nil, f.err
	case len(outputs) > maxKeyParts:
		return nil, fail.Usage("the expression gives more than the limit of %d values for one message: %s", maxKeyParts, query.Text)
	case len(outputs) == 0:
		return []byte("null"), nil
	case len(outputs) == 1:
		return jq.Marshal(outputs[0]), nil
	}
	return jq.Marshal(outputs), nil
}
