//go:build live

package shell_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"testing"
	"time"

	"stompsh/gateway/broker/brokertest"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/shelltest"
	"stompsh/shell/internal/snapshot"

	"pgregory.net/rapid"
)

// ownAccount is what RabbitMQ itself says of a queue's policies.
type ownAccount struct {
	Policy    string
	Operator  string       `json:"operator_policy"`
	Effective broker.Table `json:"effective_policy_definition"`
	// DeliveryLimit is a number or "unlimited". 3.13 does not give it.
	DeliveryLimit any `json:"delivery_limit"`
	// Messages is nil until the queue has sent its first statistics, which hold all of the above.
	Messages *int
}

func askForAccount(t rapid.TB, api *apiclient.API, queue string) (account ownAccount) {
	for deadline := time.Now().Add(time.Minute); account.Messages == nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s has no statistics", queue)
		}
		request := brokertest.Must(http.NewRequest(http.MethodGet, api.Base()+"/api/queues/"+api.VhostName()+"/"+queue, nil))
		request.SetBasicAuth("guest", "guest")
		response := brokertest.Must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed below; must hides that.
		shelltest.NoError(t, json.NewDecoder(response.Body).Decode(&account))
		shelltest.NoError(t, response.Body.Close())
	}
	return account
}

// wantOwnAccount compares the limits in force with the queue's arguments and the broker's own merger of its policies.
func wantOwnAccount(t rapid.TB, way string, q *broker.QueueInfo, own ownAccount) {
	if q.Policy != own.Policy || q.PoliciesUnknown {
		t.Fatalf("%s, %s has the policy %q, and the broker says %q", way, q.Name, q.Policy, own.Policy)
	}
	lowest := func(key string) int {
		limit := broker.NoLimit
		if n, set := q.Arguments.Int("x-" + key); set {
			limit = int(n)
		}
		if n, set := own.Effective.Int(key); set {
			limit = min(limit, int(n))
		}
		return limit
	}
	first := func(key string) *string {
		if text, set := q.Arguments.Text("x-" + key); set {
			return &text
		}
		if text, set := own.Effective.Text(key); set {
			return &text
		}
		return nil
	}
	want := *q.Limits
	want.MaxLength = lowest("max-length")
	want.DeadLetterExchange = first("dead-letter-exchange")
	if want.DeadLetterExchange != nil {
		want.DeadLetterKey = first("dead-letter-routing-key")
	}
	if q.Type != broker.Stream {
		want.MaxBytes = lowest("max-length-bytes")
	} else if n, set := own.Effective.Int("max-length-bytes"); set {
		want.MaxBytes = int(n)
	}
	want.DeliveryLimit = lowest("delivery-limit")
	if limit, isNumber := own.DeliveryLimit.(float64); isNumber {
		want.DeliveryLimit = int(limit)
	}
	if !reflect.DeepEqual(*q.Limits, want) {
		t.Fatalf("%s, %s has the limits\n%+v, and by the broker's account %+v they are\n%+v", way, q.Name, *q.Limits, own, want)
	}
}

func TestLivePoliciesAndLimitsAreTheBrokersOwn(t *testing.T) {
	for _, prefix := range []string{"", "OLD_"} {
		t.Run(prefix+"API", func(t *testing.T) {
			address := brokertest.Must(target.ParseAddress(shelltest.Live(t, prefix+"AMQP")))
			address.API = shelltest.Live(t, prefix+"API")
			remote := brokertest.Must(target.New(address, gateway.EngineOptions{}))
			defer func() { _ = remote.Close() }()

			// All the vhosts are made first, so that the wait for statistics is paid once.
			var apis []*apiclient.API
			for seed := range 25 {
				d := rapid.Custom(func(t *rapid.T) *broker.Definitions {
					d := &broker.Definitions{Policies: drawPolicies(t, broker.Release{})}
					for _, name := range drawnQueues {
						d.Queues = append(d.Queues, drawQueue(t, name))
					}
					return d
				}).Example(seed)
				d.Vhost.Name = fmt.Sprintf("test-%d-%s", seed, rand.Text())
				api := brokertest.Must(remote.APIOf(t.Context(), d.Vhost.Name))
				defer func() { _ = api.DeleteVhost(context.Background(), d.Vhost.Name) }()
				brokertest.Must(api.Import(t.Context(), []*broker.Definitions{d}))
				apis = append(apis, api)
			}
			for _, api := range apis {
				accounts := map[string]ownAccount{}
				for _, name := range drawnQueues {
					accounts[name] = askForAccount(t, api, name)
				}
				loaded := brokertest.Must(inspect.Vhost{Name: api.VhostName(), Target: remote}.Load(t.Context(), snapshot.Topology))
				exported := exportedVhost(t.Context(), t, api, loaded.Broker.Rules)
				for name, own := range accounts {
					wantOwnAccount(t, "as loaded from "+api.VhostName(), loaded.Queue(name), own)
					wantOwnAccount(t, "from the file of "+api.VhostName(), exported.Queue(name), own)
				}
			}
		})
	}
}
