package connect_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// lavinMQStandIn answers as LavinMQ's management API does where that differs from RabbitMQ's.
func lavinMQStandIn(t *testing.T) string {
	const queue = `{"name":"jobs","vhost":"/","durable":true,"state":"running","messages_ready":1,"messages_unacknowledged":2,"consumers":0}`
	list := func(items string) string { return `[` + items + `]` }
	answers := map[string]string{
		"overview":                         `{"lavinmq_version":"2.9.0"}`,
		"whoami":                           `{"name":"guest","tags":"administrator"}`,
		"definitions//":                    `{"queues":[` + queue + `]}`,
		"queues//":                         list(queue),
		"queues///jobs":                    queue,
		"exchanges//":                      list(`{"name":"in","type":"direct","arguments":{"x-alternate-exchange":"rest"}},{"name":"rest","type":"fanout"}`),
		"exchanges///rest/bindings/source": `[{"source":"rest","destination":"jobs","destination_type":"queue"}]`,
	}
	var bindings []map[string]string
	for n := range 10_001 {
		bindings = append(bindings, map[string]string{"source": "many", "destination": "jobs", "destination_type": "queue", "routing_key": fmt.Sprint("key-", n)})
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := strings.TrimPrefix(r.URL.Path, "/api/")
		number, _ := strconv.Atoi(r.FormValue("page"))
		switch {
		case path == "vhosts/new" && r.Method == http.MethodGet:
			http.Error(w, `{"error":"access_refused","reason":"Access refused"}`, http.StatusForbidden)
		case strings.HasPrefix(path, "connections/"):
			_ = json.NewEncoder(w).Encode(map[string]string{"name": strings.TrimPrefix(path, "connections/")})
		case path == "bindings//" && number == 0:
			_ = json.NewEncoder(w).Encode(bindings[:10_000])
		case path == "bindings//":
			_ = json.NewEncoder(w).Encode(map[string]any{"page_count": 21, "items": bindings[(number-1)*500 : min(number*500, len(bindings))]})
		case answers[path] != "":
			_, _ = fmt.Fprint(w, answers[path])
		default:
			_, _ = fmt.Fprint(w, "[]")
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestLavinMQsAPI(t *testing.T) {
	on := []string{"-b", shelltest.StartServer(t, shelltest.ServeAll).STOMP, "--api", lavinMQStandIn(t)}
	shelltest.Run("vhost declare new", on...).Want(t, 0, "declared vhost new")
	shelltest.Run("export - --this-vhost", on...).Want(t, 0, "jobs").Lacks(t, `"vhost"`)
	shelltest.Run("queues\nexpect queue jobs unacked=2 --within 0s", on...).Want(t, 0, "classic")
	shelltest.Run("bindings", on...).Want(t, 0, "key-10000")
	shelltest.Run("expect route in other jobs", on...).Want(t, 0)
}
