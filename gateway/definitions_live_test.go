//go:build live

package gateway_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
)

// importedFile has one entry of each kind. VHOST stands for a vhost of the case's own.
const importedFile = `{
"vhosts": [{"name": "VHOST", "metadata": {"description": "d", "tags": ["t"], "default_queue_type": "quorum"}}],
"queues": [{"vhost": "VHOST", "name": "q", "durable": true, "auto_delete": false, "arguments": {"x-queue-type": "classic", "x-max-length": 5}}],
"exchanges": [{"vhost": "VHOST", "name": "x", "type": "topic", "durable": false, "auto_delete": true, "internal": true, "arguments": {"alternate-exchange": "a"}}],
"bindings": [{"vhost": "VHOST", "source": "x", "destination": "q", "destination_type": "queue", "routing_key": "k", "arguments": {"n": 1.0}}],
"policies": [{"vhost": "VHOST", "name": "p", "pattern": "^q", "apply-to": "queues", "priority": 3, "definition": {"max-length": 1}}],
"parameters": [{"vhost": "VHOST", "component": "operator_policy", "name": "o", "value": {"pattern": "^q", "apply-to": "queues", "priority": 1, "definition": {"expires": 900000}}}]}`

// knownDifferences are the cases that docs/differences.md lists. In all but the last two, RabbitMQ
// stores a value that no client could have declared.
var knownDifferences = []string{
	"exchanges: name absent", "exchanges: name misplaced", "bindings: routing_key absent", "bindings: routing_key misplaced", "bindings: routing_key null",
	"exchanges: durable of another type", "exchanges: auto_delete of another type", "exchanges: internal of another type",
	"exchanges: durable null", "exchanges: auto_delete null", "exchanges: internal null",
	"parameters: name absent", "parameters: name misplaced", "parameters: name null", "policies: name null",
	"parameters: value.apply-to absent", "parameters: value.apply-to misplaced",
	"vhosts: metadata.description null", "vhosts: metadata.description of another type",
	"bindings: arguments.n null", "exchanges: arguments.alternate-exchange null",
}

// variants returns the file with each field in turn absent, misplaced, null or of another type, and some other likely slips.
func variants() map[string]string {
	all := map[string]string{"unchanged": importedFile}
	change := func(name, section string, edit func(entry map[string]any)) {
		var file map[string][]map[string]any
		decoder := json.NewDecoder(strings.NewReader(importedFile))
		decoder.UseNumber()
		_ = decoder.Decode(&file)
		edit(file[section][0])
		all[section+": "+name] = string(must(json.Marshal(file)))
	}
	var vary func(section, path string, fields map[string]any, find func(map[string]any) map[string]any)
	vary = func(section, path string, fields map[string]any, find func(map[string]any) map[string]any) {
		for field, value := range fields {
			change(path+field+" absent", section, func(e map[string]any) { delete(find(e), field) })
			change(path+field+" null", section, func(e map[string]any) { find(e)[field] = nil })
			change(path+field+" of another type", section, func(e map[string]any) {
				if _, isText := value.(string); isText {
					find(e)[field] = 7
				} else {
					find(e)[field] = fmt.Sprint(value)
				}
			})
			change(path+field+" misplaced", section, func(e map[string]any) {
				moved := find(e)[field]
				delete(find(e), field)
				if path == "" {
					e[strings.ToUpper(field[:1])+field[1:]] = moved
				} else {
					e[field] = moved
				}
			})
			if inner, nested := value.(map[string]any); nested && path == "" {
				vary(section, field+".", inner, func(e map[string]any) map[string]any { return e[field].(map[string]any) })
			}
		}
	}
	var file map[string][]map[string]any
	_ = json.Unmarshal([]byte(importedFile), &file)
	for section, entries := range file {
		vary(section, "", entries[0], func(e map[string]any) map[string]any { return e })
	}
	change("a type beside the arguments", "queues", func(e map[string]any) { e["type"], e["arguments"] = "stream", []int{} })
	change("an undefined type", "queues", func(e map[string]any) { e["arguments"] = map[string]any{"x-queue-type": "undefined"} })
	change("exclusive", "queues", func(e map[string]any) { e["exclusive"] = true })
	change("operator", "policies", func(e map[string]any) { e["operator"] = true })
	change("an unknown key", "policies", func(e map[string]any) { e["definition"] = map[string]any{"max-size": 1} })
	change("from a built-in exchange", "bindings", func(e map[string]any) { e["source"] = "amq.rabbitmq.trace" })
	change("from the default exchange", "bindings", func(e map[string]any) { e["source"], e["routing_key"] = "", "q" })
	return all
}

// built describes a vhost by its listings, which do not pass through the parser under test.
func built(t *testing.T, from broker.Admin) string {
	ctx := t.Context()
	var lines []string
	for _, q := range must(from.Queues(ctx)) {
		q.Arguments = q.Arguments.Without("x-queue-type")
		lines = append(lines, fmt.Sprint(q.Type, string(must(json.Marshal(q.Queue)))))
	}
	for _, x := range must(from.Exchanges(ctx)) {
		lines = append(lines, string(must(json.Marshal(x))))
	}
	for _, b := range must(from.Bindings(ctx)) {
		lines = append(lines, b.ID())
	}
	for _, p := range must(from.Policies(ctx)) {
		lines = append(lines, string(must(json.Marshal(p))))
	}
	d := must(from.Export(ctx, false))[0]
	lines = append(lines, fmt.Sprint(*d.Description, d.Tags, d.Vhost.DefaultQueueType == broker.Quorum))
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestLiveImportAgreesWithRabbitMQ(t *testing.T) {
	base, all, accepted := live(t, "API").String(), variants(), 0
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if slices.Contains(knownDifferences, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			vhost := unique()
			text := []byte(strings.ReplaceAll(all[name], "VHOST", vhost))
			api := gateway.NewAPI(base, guest, nil).In(vhost)
			defer api.Close()
			defer func() { _ = api.DeleteVhost(t.Context(), vhost) }()
			request := must(http.NewRequest(http.MethodPost, base+"/api/definitions", bytes.NewReader(text)))
			request.SetBasicAuth("guest", "guest")
			request.Header.Set("Content-Type", "application/json")
			request.Close = true
			response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed below; must hides that.
			_ = response.Body.Close()

			engine := newEngine(t, gateway.EngineOptions{})
			parsed, err := gateway.ParseDefinitions(text)
			if err == nil {
				_, err = engine.Vhost("/").Import(t.Context(), parsed)
			}
			if (err == nil) != (response.StatusCode < 300) {
				t.Fatalf("the engine: %v; RabbitMQ: %s", err, response.Status)
			}
			if err != nil {
				return
			}
			accepted++
			if ours, theirs := built(t, engine.Vhost(vhost)), built(t, api); ours != theirs {
				t.Fatalf("the engine:\n%s\nRabbitMQ:\n%s", ours, theirs)
			}
		})
	}
	t.Logf("%d files, %d known to differ, %d accepted by both", len(all), len(knownDifferences), accepted)
}
