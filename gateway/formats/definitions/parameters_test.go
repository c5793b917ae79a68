package definitions_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
)

const withParameters = `{
	"users": [{"name": "ann", "limits": {"max-channels": 3}}, {"name": "bob", "limits": []}],
	"vhosts": [{"name": "shop", "limits": [["max-queues", 99]]}],
	"global_parameters": [{"name": "cluster_name", "value": "east"}, {"name": "pairs", "value": [["a", 1]]}],
	"parameters": [
		{"vhost": "shop", "component": "shovel", "name": "s", "value": {"src-uri": "amqp://ann:hunter2@host"}},
		{"vhost": "shop", "component": "vhost-limits", "name": "limits", "value": {"max-queues": 5}}]}`

func TestParseKeepsParametersAndLimits(t *testing.T) {
	d := parse(t, withParameters)[0]
	uri := broker.Table{{Name: "src-uri", Value: broker.String("amqp://ann:hunter2@host")}}
	if !reflect.DeepEqual(d.Parameters, []broker.Parameter{{Component: broker.Shovel, Name: "s", Value: uri}}) {
		t.Errorf("the parameters are %v", d.Parameters)
	}
	if !reflect.DeepEqual(d.Limits, broker.UsageLimits{broker.MaxQueues: 5}) {
		t.Errorf("the vhost's limits are %v", d.Limits)
	}
	accounts, err := definitions.ParseAccounts([]byte(withParameters))
	if err != nil || accounts.Users[0].Limits[broker.MaxChannels] != 3 || len(accounts.Users[1].Limits) != 0 {
		t.Errorf("the users are %v, %v", accounts.Users, err)
	}
	globals, err := definitions.ParseGlobalParameters([]byte(withParameters))
	want := []broker.Parameter{
		{Name: "cluster_name", Value: broker.String("east")},
		{Name: "pairs", Value: broker.Table{{Name: "a", Value: broker.Int(1)}}},
	}
	if err != nil || !reflect.DeepEqual(globals, want) {
		t.Errorf("the global parameters are %v, %v", globals, err)
	}
}

func TestParameterValuesAreNotWrittenOrPrinted(t *testing.T) {
	all := parse(t, withParameters)
	file, err := definitions.Format(all)
	if err != nil || !strings.Contains(string(file), `"max-queues": 5`) {
		t.Fatalf("the limit is not in %s, %v", file, err)
	}
	asJSON, _ := json.Marshal(all)
	for _, text := range []string{string(file), string(asJSON), fmt.Sprintf("%+v", all[0])} {
		if strings.Contains(text, "hunter2") {
			t.Errorf("the password is in %s", text)
		}
	}
}

func TestWrongVhostLimitsAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		`{"max-queues": "5"}`: "value must be a JSON object of whole numbers",
		`{"max-channels": 1}`: "a vhost has no limit 'max-channels'",
	} {
		text := `{"parameters": [{"component": "vhost-limits", "name": "limits", "value": ` + value + `}]}`
		if _, err := definitions.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", value, err)
		}
	}
}
