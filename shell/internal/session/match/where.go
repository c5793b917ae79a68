package match

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
)

var readsBody = lazy.Regexp(`\.\s*\[?"?body\b`)

// input returns what an expression is to see of the message. The error says why the expression cannot read it:
// it looks into a body that cannot be read, and .json.state != "done" would hold of any such body.
func (s *subject) input(query *jq.Query) (jq.Value, error) {
	if s.isValue {
		if value, isMeant := s.valueInput(query); isMeant {
			return value, nil
		}
	}
	document := s.document()
	if s.decodeErr != nil && readsBody().MatchString(query.Text) {
		return nil, s.decodeErr
	}
	if document["json"] == nil && !s.isJSON() {
		// jq lets an expression look inside null, but not inside false. So a trial with false shows whether it does.
		document["json"] = false
		_, trialErr := query.Holds(document, len(s.text()))
		document["json"] = nil
		if errors.Is(trialErr, jq.ErrLimit) {
			return nil, trialErr
		}
		if trialErr != nil && strings.Contains(trialErr.Error(), "boolean (false)") {
			return nil, cmp.Or(s.decodeErr, body.ErrNotJSON)
		}
	}
	// Without its .json the field would be null, so .state != "done" would hold of every message.
	if name := fieldWithoutJSON(query, document); name != "" && s.frame == nil {
		return nil, fmt.Errorf("it has no .%s, but its body has; write .json.%[1]s", name)
	}
	return document, nil
}

// run passes an expression's outputs for the message to yield.
func (s *subject) run(query *jq.Query, yield func(jq.Value) bool) error {
	input, err := s.input(query)
	if err != nil {
		return err
	}
	return query.Run(input, len(s.text()), yield)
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

// whereCondition holds if any output of the expression is true.
func (f *Filter) whereCondition(query *jq.Query) condition {
	check := func(s *subject) string {
		holds, err := s.satisfies(query)
		if holds {
			return ""
		}
		if errors.Is(err, jq.ErrLimit) || err != nil && !s.failsAClause(query) {
			f.recordError(s, err)
			return fmt.Sprintf("what --where could not read (%v)", err)
		}
		return "--where not holding for body " + quoteBody(string(s.text()))
	}
	itemize := func(s *subject) []string { return s.failedClauses(query.Clauses()) }
	return condition{want: "--where " + query.Text, check: check, itemize: itemize, clauses: query.Clauses}
}

func (s *subject) satisfies(query *jq.Query) (bool, error) {
	input, err := s.input(query)
	if err != nil {
		return false, err
	}
	return query.Holds(input, len(s.text()))
}

// failsAClause reports whether one of the conditions that an expression joins with and is plainly false.
// That settles it, even where another cannot read the message, as in .json != null and .json.id == 5.
func (s *subject) failsAClause(query *jq.Query) bool {
	clauses := query.Clauses()
	return len(clauses) > 1 && slices.ContainsFunc(clauses, func(clause jq.Clause) bool {
		holds, err := s.satisfies(clause.Query)
		return !holds && err == nil
	})
}

// recordError keeps an expression's error. Running out of time or memory stops the step; any other error marks one message as unread.
func (f *Filter) recordError(s *subject, err error) {
	if errors.Is(err, jq.ErrLimit) {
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
