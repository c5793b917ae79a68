//go:build live

package diagnose_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/definitions"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/shelltest"
)

// importedFile has one entry of each kind. VHOST stands for a vhost of the case's own.
const importedFile = `{
"vhosts": [{"name": "VHOST", "metadata": {"description": "d", "tags": ["t"], "default_queue_type": "quorum"}}],
"queues": [{"vhost": "VHOST", "name": "q", "durable": true, "auto_delete": false, "arguments": {"x-queue-type": "classic", "x-max-length": 5}}],
"exchanges": [{"vhost": "VHOST", "name": "x", "type": "topic", "durable": false, "auto_delete": true, "internal": true, "arguments": {"alternate-exchange": "a"}}],
"bindings": [{"vhost": "VHOST", "source": "x", "destination": "q", "destination_type": "queue", "routing_key": "k", "arguments": {"n": 1.0}}],
"policies": [{"vhost": "VHOST", "name": "p", "pattern": "^q", "apply-to": "queues", "priority": 3, "definition": {"max-length": 1}}],
"parameters": [{"vhost": "VHOST", "component": "operator_policy", "name": "o", "value": {"pattern": "^q", "apply-to": "queues", "priority": 1, "definition": {"expires": 900000}}}]}`

// knownDifferences are the cases that docs/reference/engine.md lists. In each, RabbitMQ
// stores a value that no client could have declared.
var knownDifferences = []string{
	"exchanges: name absent", "exchanges: name misplaced", "bindings: routing_key absent", "bindings: routing_key misplaced", "bindings: routing_key null",
	"exchanges: durable of another type", "exchanges: auto_delete of another type", "exchanges: internal of another type",
	"exchanges: durable null", "exchanges: auto_delete null", "exchanges: internal null",
	"parameters: name absent", "parameters: name misplaced", "parameters: name null", "policies: name null",
	"parameters: value.apply-to absent", "parameters: value.apply-to misplaced",
	"vhosts: metadata.description null", "vhosts: metadata.description of another type",
}

// takenByEngine are the cases that RabbitMQ refuses, and that the engine loads on purpose.
var takenByEngine = []string{
	"bindings: arguments.n null", "exchanges: arguments.alternate-exchange null", "policies: mirroring",
	"exchanges: the type TOPIC", "exchanges: the type x-topic", "parameters: an unknown component", "parameters: a shovel without its ends",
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
		all[section+": "+name] = string(brokertest.Must(json.Marshal(file)))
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
	for name, definition := range map[string]map[string]any{
		"mirroring": {"ha-mode": "all"}, "a delayed retry": {"delayed-retry-type": "all", "delayed-retry-min": 5},
		"no delivery limit": {"delivery-limit": -1}, "no keys": {},
	} {
		change(name, "policies", func(e map[string]any) { e["definition"] = definition })
	}
	for _, pattern := range []string{"*", "(q", "[q", "^(?!x)"} {
		change("the pattern "+pattern, "policies", func(e map[string]any) { e["pattern"] = pattern })
	}
	for _, kind := range []string{"TOPIC", "x-topic", "x-local-random"} {
		change("the type "+kind, "exchanges", func(e map[string]any) { e["type"] = kind })
	}
	for name, arguments := range map[string]map[string]any{
		"an unknown type": {"x-queue-type": "quorom"}, "a negative TTL": {"x-message-ttl": -1},
		"another type's argument": {"x-queue-type": "quorum", "x-max-priority": 5}, "a key without its exchange": {"x-dead-letter-routing-key": "k"},
	} {
		change(name, "queues", func(e map[string]any) { e["arguments"] = arguments })
	}
	change("transient and quorum", "queues", func(e map[string]any) {
		e["durable"], e["arguments"] = false, map[string]any{"x-queue-type": "quorum"}
	})
	change("to a missing queue", "bindings", func(e map[string]any) { e["destination"] = "missing" })
	change("an unknown component", "parameters", func(e map[string]any) { e["component"] = "shovels" })
	change("a shovel without its ends", "parameters", func(e map[string]any) { e["component"] = "shovel" })
	unbound := strings.Replace(importedFile, `"bindings"`, `"unread"`, 1)
	all["unbound, transient and quorum"] = strings.NewReplacer(`"q", "durable": true`, `"q", "durable": false`, `"classic"`, `"quorum"`).Replace(unbound)
	all["a permission of nobody"] = strings.Replace(importedFile, "{",
		`{"permissions": [{"user": "nobody", "vhost": "VHOST", "configure": "", "write": "", "read": ""}],`, 1)
	return all
}

// built describes a vhost by its listings, which do not pass through the parser under test.
func built(t *testing.T, from broker.Admin) string {
	ctx := t.Context()
	var lines []string
	for _, q := range brokertest.Must(from.Queues(ctx)) {
		q.Arguments = q.Arguments.Without("x-queue-type")
		lines = append(lines, fmt.Sprint(q.Type, string(brokertest.Must(json.Marshal(q.Queue)))))
	}
	for _, x := range brokertest.Must(from.Exchanges(ctx)) {
		lines = append(lines, string(brokertest.Must(json.Marshal(x))))
	}
	for _, b := range brokertest.Must(from.Bindings(ctx)) {
		lines = append(lines, b.ID())
	}
	for _, p := range brokertest.Must(from.Policies(ctx)) {
		lines = append(lines, string(brokertest.Must(json.Marshal(p))))
	}
	d := brokertest.Must(from.Export(ctx, false))[0]
	lines = append(lines, fmt.Sprint(*d.Description, d.Tags, d.Vhost.DefaultQueueType == broker.Quorum))
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// attempt is one variant, in a file and a vhost of its own.
type attempt struct {
	name, vhost, text, path string
	api                     *apiclient.API
}

func eachVariant(t *testing.T, base string, test func(*testing.T, attempt)) {
	all := variants()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if slices.Contains(knownDifferences, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			a := attempt{name: name, vhost: "test-" + rand.Text(), path: filepath.Join(t.TempDir(), "d.json")}
			a.text = strings.ReplaceAll(all[name], "VHOST", a.vhost)
			shelltest.Write(t, a.path, a.text)
			a.api = apiclient.New(base, broker.Login{User: "guest", Password: "guest"}, nil).In(a.vhost)
			defer a.api.Close()
			defer func() { _ = a.api.DeleteVhost(t.Context(), a.vhost) }()
			test(t, a)
		})
	}
}

// isRefused posts the file as it is.
func (a attempt) isRefused() bool {
	request := brokertest.Must(http.NewRequest(http.MethodPost, a.api.Base()+"/api/definitions", strings.NewReader(a.text)))
	request.SetBasicAuth("guest", "guest")
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response := brokertest.Must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed below; must hides that.
	_ = response.Body.Close()
	return response.StatusCode >= 300
}

func findsRefusal(r shelltest.Result) bool {
	return strings.Contains(r.Text, `"code":"refused"`) || strings.Contains(r.Text, `"code":"dangling-binding"`)
}

func TestLiveImportAgreesWithRabbitMQ(t *testing.T) {
	eachVariant(t, shelltest.Live(t, "API"), func(t *testing.T, a attempt) {
		refused := a.isRefused()
		linted := shelltest.Run("", "lint", a.path, "-o", "json")
		if findsRefusal(linted) != refused {
			t.Fatalf("RabbitMQ refuses it: %t; lint says:\n%s", refused, linted.Text)
		}
		if !refused && len(brokertest.Must(a.api.Queues(t.Context()))) == 0 {
			linted.Want(t, 1, `"code":"left-out"`)
			return
		}
		if slices.Contains(takenByEngine, a.name) {
			return
		}
		engine := brokertest.Must(gateway.NewEngine(gateway.EngineOptions{}))
		defer func() { _ = engine.Close() }()
		file, err := definitions.ParseContents([]byte(a.text))
		if err == nil {
			_, err = engine.View("/").Import(t.Context(), file.Vhosts)
		}
		if err == nil {
			err = engine.SetAccounts(t.Context(), file.Accounts)
		}
		if (err != nil) != refused {
			t.Fatalf("RabbitMQ refuses it: %t; the engine: %v", refused, err)
		}
		if refused {
			return
		}
		if ours, theirs := built(t, engine.View(a.vhost)), built(t, a.api); ours != theirs {
			t.Fatalf("the engine:\n%s\nRabbitMQ:\n%s", ours, theirs)
		}
	})
}

func TestLiveDryRunAgreesWithRabbitMQ313(t *testing.T) {
	eachVariant(t, shelltest.Live(t, "OLD_API"), func(t *testing.T, a attempt) {
		if _, err := definitions.ParseContents([]byte(a.text)); err != nil {
			t.Skip("a malformed file is never sent, whatever the release")
		}
		if a.name == "exchanges: durable absent" || a.name == "exchanges: durable misplaced" {
			t.Skip("3.13 has no default for this, but import sends the field")
		}
		preview := shelltest.Run("", "import", a.path, "--dry-run", "--with-users", "-o", "json", "-b", shelltest.Live(t, "OLD_AMQP"), "--api", shelltest.Live(t, "OLD_API"))
		if refused := a.isRefused(); findsRefusal(preview) != refused || refused && preview.Status != 3 {
			t.Fatalf("RabbitMQ refuses it: %t; the dry run exits %d:\n%s", refused, preview.Status, preview.Text)
		}
	})
}
