package webapi

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

const (
	publishPath = "exchanges/%2F/amq.default/publish"
	getPath     = "queues/%2F/q/get"
)

var administrator = engine.Identity{Name: engine.Guest, Tags: broker.Tags{broker.Administrator}}

// newAPI returns the API of an engine with 16 MiB of memory. It has the exchange x, and a queue q with one message.
func newAPI(t *testing.T) *API {
	t.Helper()
	e, err := engine.Open(engine.Options{MaxMemory: 16 << 20, MaxBody: 1 << 20, StopClock: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	api := New(e, Server{Version: "test", Full: func() bool { return false }})
	mustCall(t, api, http.MethodPut, "queues/%2F/q", `{"durable":true}`)
	mustCall(t, api, http.MethodPut, "exchanges/%2F/x", `{"type":"topic"}`)
	mustCall(t, api, http.MethodPost, "bindings/%2F/e/x/q/q", `{"routing_key":"k"}`)
	mustCall(t, api, http.MethodPost, publishPath, publication("string", "hello"))
	return api
}

// call makes a request as an administrator. It skips the test if the path is one that net/http would refuse.
func call(t *testing.T, api *API, method, path, body string) *httptest.ResponseRecorder {
	t.Helper()
	target, err := url.ParseRequestURI(Prefix + path)
	if err != nil {
		t.Skip(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", strings.NewReader(body))
	request.Method = method
	request.URL = target
	response := httptest.NewRecorder()
	api.Serve(response, request, administrator)
	return response
}

func mustCall(t *testing.T, api *API, method, path, body string) []byte {
	t.Helper()
	response := call(t, api, method, path, body)
	if response.Code >= 300 {
		t.Fatalf("%s %s: %d %s", method, path, response.Code, response.Body)
	}
	return response.Body.Bytes()
}

func publication(encoding, payload string) string {
	return fmt.Sprintf(`{"properties":{},"routing_key":"q","payload_encoding":%q,"payload":%s}`, encoding, encode(payload))
}

func TestLimits(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", maxObject)
	withHeader := `{"properties":{"headers":{"h":"` + large + `"}},"routing_key":"q","payload_encoding":"string","payload":""}`
	costly := strings.Repeat("a{1000}", 20)
	somewhatCostly := `{"name":"p","pattern":"` + strings.Repeat("a{1000}", 10) + `"}`
	list := func(section, entry string, count int) string {
		return `{"` + section + `":[` + strings.Repeat(entry+",", count) + entry + "]}"
	}
	api := newAPI(t)
	for _, test := range []struct{ method, path, body, want string }{
		{"PUT", "queues/%2F/q", `{"a":"` + large + `"}`, "the body is larger than the limit of 256 KiB"},
		{"POST", publishPath, withHeader, "the body without its payload is larger"},
		{"POST", publishPath, publication("string", strings.Repeat(large, 5)), "message size 1310720 is larger"},
		{"POST", publishPath, publication("base64", strings.Repeat(large, 6)), "message size 1179648 is larger"},
		{"POST", publishPath, publication("base64", "a=b="), "the payload is not base64"},
		{"POST", publishPath, "{\"payload\":\"\xff\"}", "not_json"},
		{"POST", publishPath, `{"properties":{},"routing_key":"q","payload_encoding":"string"}`, "key_missing,payload}"},
		{"POST", "definitions", strings.Repeat(large, 33), "the body is larger than the limit of 8 MiB"},
		{"POST", "definitions", list("queues", "0", 300_000), "limit of 262144 values"},
		{"POST", "definitions", list("queues", "{}", 30_000), "limit of 26214 entries"},
		{"POST", "definitions", list("queues", `{"name":"`+large+`"}`, 0), "an entry of the definitions is larger"},
		{"POST", "definitions", list("policies", somewhatCostly, 30), "the sum of the patterns"},
		{"PUT", "policies/%2F/p", `{"definition":{},"pattern":"` + costly + `"}`, "a pattern, with its repetitions"},
		{"PUT", "permissions/%2F/guest", `{"configure":"","write":"","read":"` + costly + `"}`, "a pattern, with"},
		{"GET", "queues?page=1&use_regex=true&name=" + costly + costly, "", "the limit is 255"},
	} {
		response := call(t, api, test.method, test.path, test.body)
		if response.Code < 400 || !strings.Contains(response.Body.String(), test.want) {
			t.Errorf("%s %.40s: got %d %.200s, want %q", test.method, test.path, response.Code, response.Body, test.want)
		}
	}
}

func TestALongPayloadComesBackWhole(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("é€😀<\"\n", 40_000)
	binary := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{0xff, 0, 1, 2}, 100_000))
	for _, test := range []struct{ encoding, sent, want string }{
		{"string", text, text},
		{"base64", binary, binary},
		{"base64", "/w\r\n==\n", "/w=="},
	} {
		api := newAPI(t)
		mustCall(t, api, http.MethodPost, publishPath, publication(test.encoding, test.sent))
		answer := mustCall(t, api, http.MethodPost, getPath, `{"count":5,"ackmode":"ack_requeue_false","encoding":"auto"}`)
		var got []struct {
			Payload  string `json:"payload"`
			Encoding string `json:"payload_encoding"`
		}
		if err := json.Unmarshal(answer, &got); err != nil || len(got) != 2 {
			t.Fatalf("got %d messages, %v", len(got), err)
		}
		if got[1].Payload != test.want || got[1].Encoding != test.encoding {
			t.Errorf("%.20q came back as %s %.20q", test.sent, got[1].Encoding, got[1].Payload)
		}
	}
}

func TestSlowReadsHoldUpOnlyTheirOwnUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := readLimiter{byUser: map[string]*userReads{}}
		started := make(chan string, 10)
		finish := make(chan struct{})
		read := func(user string) {
			_ = limiter.run(t.Context(), user, func() error {
				started <- user
				<-finish
				return nil
			})
		}
		for range maxReads + 1 {
			go read("ann")
		}
		go read("bob")
		synctest.Wait()
		if len(started) != maxReads+1 {
			t.Errorf("%d reads have started, want %d of ann's and one of bob's", len(started), maxReads)
		}
		close(finish)
		synctest.Wait()
		if len(started) != maxReads+2 || len(limiter.byUser) != 0 {
			t.Errorf("in the end %d reads have run, and %d users are remembered", len(started), len(limiter.byUser))
		}
	})
}

// FuzzAPI checks that no request makes the API panic, fail with 500, or answer with anything but JSON.
func FuzzAPI(f *testing.F) {
	// One body has the fields of every route. Each route ignores those of the others.
	const body = `{"type":"topic","durable":true,"arguments":{"x-max-length":5,"a":[1.5,null,{"b":true}]},
"routing_key":"q","properties":{"priority":1,"headers":{"CC":["k"]}},"payload":"aGk=","payload_encoding":"base64",
"count":2,"ackmode":"reject_requeue_true","encoding":"auto","truncate":3,
"tags":"management","password":"p","configure":".*","write":"^{username}","read":"","exchange":"x",
"pattern":"^q","definition":{"max-length":1},"users":[{"name":"u"}],"queues":[{"vhost":"/","name":"r"}]}`
	fillIn := strings.NewReplacer(
		"{vhost}", "%2F", "{in}", "%2F", "{queue}", "q", "{destination}", "q", "{exchange}", "x", "{source}", "x",
		"{kind}", "q", "{key}", "k", "{user}", engine.Guest, "{name}", "p", "{port}", "1",
	)
	for _, r := range New(nil, Server{}).routes {
		method, path, _ := strings.Cut(r.pattern, " ")
		f.Add(method, fillIn.Replace(path), body)
	}
	f.Add("GET", "queues?page=1&page_size=2&name=q&use_regex=true&sort=name&sort_reverse=true&columns=name,arguments.a", "")
	f.Fuzz(func(t *testing.T, method, path, body string) {
		api := newAPI(t)
		check := func(method, path, body string) {
			response := call(t, api, method, path, body)
			answer := response.Body.Bytes()
			mayBeEmpty := response.Code == http.StatusCreated || response.Code == http.StatusNoContent
			if response.Code == http.StatusInternalServerError || !mayBeEmpty && !json.Valid(answer) {
				t.Fatalf("%s %s: %d %s", method, path, response.Code, answer)
			}
		}
		check(method, path, body)
		// Whatever the request has stored must be fit to list.
		check(http.MethodGet, "definitions", "")
		check(http.MethodGet, "queues", "")
	})
}
