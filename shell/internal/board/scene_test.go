package board

import (
	"encoding/json"
	"strings"
	"testing"

	"stompsh/gateway/broker"
)

func TestNestedSecretsAreHidden(t *testing.T) {
	login := broker.Table{{Name: "password", Value: broker.String("hunter2")}}
	headers := broker.Table{{Name: "context", Value: login}, {Name: "hops", Value: broker.Array{login}}}
	shown, err := json.Marshal(withoutSecrets(headers))
	if err != nil || strings.Contains(string(shown), "hunter2") {
		t.Errorf("got %s, %v", shown, err)
	}
	if kept, _ := login.Text("password"); kept != "hunter2" {
		t.Error("the message itself was changed")
	}
}
