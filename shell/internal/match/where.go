package match

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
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
	// Without its .json the field would be null, so .state != "done" would hold of every message.
	if name := fieldWithoutJSON(query, document); name != "" && s.frame == nil {
		s.unread = fmt.Errorf("it has no .%s, but its body has; write .json.%[1]s", name)
		return nil
	}
	return query.Run(document, len(s.text()), yield)
}

// optionalFields are those that only some messages have. An expression may well ask whether they are null.
var optionalFields = []string{"typed_headers", "body_base64", "decoded", "not_decoded"}

// fieldWithoutJSON returns a field of the body that a clause looks for only in the message itself, or "".
func fieldWithoutJSON(query *jq.Query, document map[string]jq.Value) string {
	for _, clause := range query.Clauses() {
		if slices.Contains(clause.Uses, "json") {
			continue // It looks in both places, as .id // .json.id does.
		}
		for _, name := range clause.Starts {
			if onlyInBody(name, document) && !slices.Contains(optionalFields, name) {
				return name
			}
		}
	}
	return ""
}

// onlyInBody reports whether a message's JSON body has a field that the message itself lacks.
func onlyInBody(name string, document map[string]jq.Value) bool {
	body, _ := document["json"].(map[string]jq.Value)
	_, inMessage := document[name]
	_, inBody := body[name]
	return name != "" && inBody && !inMessage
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
	itemize := func(s *subject) []string { return s.failedClauses(query.Clauses()) }
	return condition{want: "--where " + query.Text, check: check, itemize: itemize, clauses: query.Clauses}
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
