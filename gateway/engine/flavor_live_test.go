//go:build live

package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"stompsh/gateway/broker"
)

// liveAPI is the address of a RabbitMQ's management API.
type liveAPI string

// call reports whether the broker took the request, and decodes its answer into result unless that is nil.
func (api liveAPI) call(t *testing.T, method, path string, body, result any) bool {
	text, err := json.Marshal(body)
	must(t, err)
	request, err := http.NewRequest(method, string(api)+"/api/"+path, bytes.NewReader(text))
	must(t, err)
	request.SetBasicAuth(Guest, Guest)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	if result != nil {
		must(t, json.NewDecoder(response.Body).Decode(result))
	}
	return response.StatusCode < 300
}

// settingsToTry have values on both sides of each rule.
var settingsToTry = strings.Fields(`expires=0 expires=900000 expires=800000 expires=999999999999 message-ttl=-1 message-ttl=5
	message-ttl=999999999999 max-length=1 max-length=2 max-length=x max-length-bytes=7 max-length-bytes=8 max-priority=3
	dead-letter-exchange=x dead-letter-routing-key=k dead-letter-strategy=at-least-once dead-letter-strategy=x
	overflow=drop-head overflow=reject-publish overflow=reject-publish-dlx overflow=x queue-mode=lazy queue-mode=x
	queue-version=2 queue-version=3 delivery-limit=-1 delivery-limit=3 delivery-limit=30 delivery-limit=x
	max-in-memory-length=1 max-in-memory-bytes=1 target-group-size=1 target-group-size=2 target-group-size=0 max-age=1D max-age=0s
	stream-max-segment-size-bytes=9000 stream-max-segment-size-bytes=3000000001 stream-filter-size-bytes=16 stream-filter-size-bytes=1
	initial-cluster-size=-1 initial-cluster-size=1 queue-leader-locator=balanced queue-leader-locator=min-masters
	queue-master-locator=min-masters queue-master-locator=balanced queue-master-locator=x consumer-timeout=60000 consumer-timeout=x
	single-active-consumer=true alternate-exchange=x delayed-retry-min=1 colour=red
	ha-mode=all ha-mode=exactly ha-mode=x ha-sync-mode=manual ha-mode=exactly,ha-params=1 ha-mode=all,ha-params=1
	ha-mode=nodes,ha-params=["a"] ha-mode=nodes,ha-params=[1] ha-mode=all,ha-sync-batch-size=1 ha-mode=all,ha-promote-on-failure=x`)

// TestLiveRulesAreTheBrokers gives a broker and an engine with its rules the same policies and queues.
// They must take the same ones, and put the same in force.
func TestLiveRulesAreTheBrokers(t *testing.T) {
	for _, name := range []string{"STOMPSH_TEST_API", "STOMPSH_TEST_OLD_API"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if os.Getenv(name) == "" {
				t.Fatalf("%s is not set; run: make test-live", name)
			}
			compareRules(t, liveAPI(os.Getenv(name)))
		})
	}
}

func compareRules(t *testing.T, api liveAPI) {
	var overview struct {
		Version string `json:"rabbitmq_version"`
	}
	api.call(t, "GET", "overview", nil, &overview)
	e, conn := engineOf(t, overview.Version)
	api.call(t, "PUT", "vhosts/rules", struct{}{}, nil)
	defer api.call(t, "DELETE", "vhosts/rules", nil, nil)

	agree := func(what any, taken bool, err error) {
		if taken != (err == nil) {
			t.Errorf("%v: the broker takes it: %v; the engine says: %v", what, taken, err)
		}
	}
	tryPolicy := func(name, setting string, operator bool) {
		definition := tableOf(strings.ReplaceAll(setting, ",", " "))
		p := broker.Policy{Name: name, Pattern: "^" + name + "-", ApplyTo: "queues", Operator: operator, Definition: definition}
		path := "policies/rules/" + name
		if operator {
			path = "operator-" + path
		}
		body := map[string]any{"pattern": p.Pattern, "priority": 0, "apply-to": p.ApplyTo, "definition": definition}
		agree(p, api.call(t, "PUT", path, body, nil), e.View("/").SetPolicy(t.Context(), p))
	}
	random := rand.New(rand.NewPCG(1, 2))
	// A neighbour is often another value for the same key.
	near := func(i int) string { return settingsToTry[(i+random.IntN(2))%len(settingsToTry)] }
	for i, setting := range settingsToTry {
		name := fmt.Sprint("n", i)
		tryPolicy(name, setting, false)
		if strings.HasPrefix(setting, "queue-master-locator") {
			tryPolicy(name+"apart", setting, true) // RabbitMQ 4.2.5 fails when it has to merge this key.
		} else {
			tryPolicy(name, near(i), true)
		}
		for kind := range kindBits {
			argument, _, _ := strings.Cut(settingsToTry[(i+len(settingsToTry)-1)%len(settingsToTry)], ",")
			q := broker.Queue{Name: name + "-" + string(kind), Durable: true}
			// The second declare gives the policies a queue to apply to if the first is refused.
			for _, arguments := range []string{"x-" + argument, ""} {
				q.Arguments = tableOf(arguments).With("x-queue-type", broker.String(kind))
				_, err := conn.DeclareQueue(t.Context(), q)
				taken := api.call(t, "PUT", "queues/rules/"+q.Name, map[string]any{"durable": true, "arguments": q.Arguments}, nil)
				agree(q, taken, err)
				if taken {
					break
				}
			}
		}
	}
	// The broker reports what is in force with its statistics, some seconds later.
	deadline := time.Now().Add(time.Minute)
	for differences := differencesInForce(t, api, e); differences != nil; differences = differencesInForce(t, api, e) {
		if time.Now().After(deadline) {
			t.Fatal(strings.Join(differences, "\n"))
		}
		time.Sleep(time.Second)
	}
}

func differencesInForce(t *testing.T, api liveAPI, e *Engine) (differences []string) {
	var listed []struct {
		Name, Policy   string
		OperatorPolicy string       `json:"operator_policy"`
		Definition     broker.Table `json:"effective_policy_definition"`
		DeliveryLimit  any          `json:"delivery_limit"`
	}
	api.call(t, "GET", "queues/rules", nil, &listed)
	queues := e.vhosts["/"].queues
	if len(listed) != len(queues) {
		return []string{fmt.Sprintf("the broker has %d queues, and the engine %d", len(listed), len(queues))}
	}
	for _, theirs := range listed {
		q := queues[theirs.Name]
		ours := q.describeForAPI()
		// The engine lists only the keys that do something to the queue.
		var effective broker.Table
		for _, f := range theirs.Definition {
			if e.flavor.parameters.hasEffect(f.Name, q.kind) {
				effective = append(effective, f)
			}
		}
		var limit any = "unlimited"
		if q.DeliveryLimit != unlimited {
			limit = float64(q.DeliveryLimit)
		}
		reportsLimit := q.kind == broker.Quorum && e.flavor.quorumDeliveryLimit > 0 // 3.13 does not.
		if ours.Policy != theirs.Policy || ours.OperatorPolicy != theirs.OperatorPolicy ||
			!broker.Equivalent(ours.Definition, effective) || reportsLimit && limit != theirs.DeliveryLimit {
			differences = append(differences, fmt.Sprintf("the broker has %v; the engine %q %q %v %v",
				theirs, ours.Policy, ours.OperatorPolicy, ours.Definition, limit))
		}
	}
	return differences
}
