package apiclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"stompsh/gateway/broker"
)

// Sample takes up to count of a queue's first messages, and puts them back in their order, which counts as a delivery.
// Of each it returns only the body, and an empty x-death header if it is a dead letter.
func (a *API) Sample(ctx context.Context, queue string, count int) ([]*broker.Message, error) {
	request := fmt.Appendf(nil, `{"count":%d,"ackmode":"ack_requeue_true","encoding":"base64"}`, count)
	answer, err := a.call(ctx, http.MethodPost, a.path("queues", queue, "get"), request)
	if err != nil {
		return nil, err
	}
	var got []struct {
		Payload []byte `json:"payload"`
		// Properties is an object, or an empty list if there are none.
		Properties any `json:"properties"`
	}
	if err := json.Unmarshal(answer, &got); err != nil {
		return nil, fmt.Errorf("%s did not answer as a management API: %w", a.base, err)
	}
	var messages []*broker.Message
	for _, one := range got {
		m := &broker.Message{Body: one.Payload}
		properties, _ := one.Properties.(map[string]any)
		if headers, _ := properties["headers"].(map[string]any); headers["x-death"] != nil {
			m.Headers = broker.Table{{Name: "x-death", Value: broker.Array{}}}
		}
		messages = append(messages, m)
	}
	return messages, nil
}
