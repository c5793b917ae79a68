package match

import (
	"fmt"
	"slices"

	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
)

// maxParts limits the outputs of an expression about one message.
const maxParts = 100_000

// Parts returns the outputs of an expression about a message. It sees what --where sees,
// but for the headers whose names suggest a secret: once they are out of the message, nothing could mask them.
func Parts(query *jq.Query, m event.Message) (parts []event.Event, _ error) {
	m.Frame.Headers = slices.Clone(m.Frame.Headers)
	for i, h := range m.Frame.Headers {
		m.Frame.Headers[i].Value = secret.HideNamed(h.Name, h.Value)
	}
	if m.Source != nil {
		source := *m.Source
		source.Headers = secret.WithoutNamed(source.Headers)
		m.Source = &source
	}
	err := (&subject{Message: m}).run(query, func(value jq.Value) bool {
		parts = append(parts, event.Part{N: m.N, Value: event.JSONText(jq.Marshal(value))})
		return len(parts) <= maxParts
	})
	if len(parts) > maxParts {
		return nil, fmt.Errorf("the expression gives more than the limit of %d values", maxParts)
	}
	return parts, err
}
