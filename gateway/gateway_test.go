package gateway_test

import (
	"net/http"
	"strings"
	"testing"

	"stompsh/gateway"
)

func TestLoadDefinitionsMakesUsers(t *testing.T) {
	engine, _ := startBroker(t, gateway.EngineOptions{})
	failOn(t, gateway.LoadDefinitions(engine, []byte(`{"users": [{"name": "app", "password": "sesame", "tags": "management"}]}`)))
	server, err := gateway.Serve(engine, gateway.ServeOptions{HTTP: "127.0.0.1:0"})
	failOn(t, err)
	t.Cleanup(func() { failOn(t, server.Close()) })

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.HTTPURL()+"/api/whoami", nil)
	failOn(t, err)
	request.SetBasicAuth("app", "sesame")
	response, err := http.DefaultClient.Do(request)
	failOn(t, err)
	failOn(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Fatalf("the file's user got %s", response.Status)
	}
}

func TestLoadDefinitionsNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		`{"queues": [{"durable": true}]}`:                                       "name",
		`{"queues": [{"name": "jobs", "vhost": "nowhere"}]}`:                    "nowhere",
		`{"queues": [{"name": "jobs", "arguments": {"x-max-length": "many"}}]}`: "x-max-length",
	} {
		engine, _ := startBroker(t, gateway.EngineOptions{})
		if err := gateway.LoadDefinitions(engine, []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, which does not name %s", text, err, want)
		}
	}
}
