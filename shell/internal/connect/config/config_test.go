package config

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// writeConfig moves the config folder to a temporary one, and writes the config file there.
func writeConfig(t *testing.T, text string) {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(name, home)
	}
	path := StatePath(configFile)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestFlagsWinOverTheFileAndTheFileOverDefaults(t *testing.T) {
	writeConfig(t, "[brokers.prod]\nurl='amqps://h/url'\napi='http://file'\nvhost='file'\nca='ca.pem'\nread_only=true")
	a, err := Resolve(t.Context(), "prod", Broker{Vhost: "flag"}, Broker{API: "http://default"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if a.Label != "prod" || a.API != "http://file" || a.Login.Vhost != "flag" || !a.ReadOnly {
		t.Errorf("the address is %+v", a)
	}
	if a.TLS.CA != StatePath("ca.pem") {
		t.Errorf("the CA file is %s, not beside the config file", a.TLS.CA)
	}
}

func TestPasswordSources(t *testing.T) {
	t.Setenv("TEST_PASSWORD", "env")
	fromEnv := Broker{PasswordEnv: "TEST_PASSWORD"}
	ask := func(context.Context, string) (string, error) { return "asked", nil }
	for _, c := range []struct {
		url             string
		given, defaults Broker
		want            string
	}{
		{url: "amqp://u:url@h", defaults: fromEnv, want: "url"},
		{url: "amqp://u:url@h", given: Broker{AskPassword: true}, want: "asked"},
		{url: "amqp://u@h", defaults: fromEnv, want: "env"},
		{url: "amqp://u@h", want: "asked"},
	} {
		a, err := Resolve(t.Context(), c.url, c.given, c.defaults, ask)
		if err != nil || a.Login.Password != c.want {
			t.Errorf("%+v: got %q and %v", c, a.Login.Password, err)
		}
	}
}

func TestMistypedKeyIsRefused(t *testing.T) {
	writeConfig(t, "[brokers.prod]\nreadonly=true")
	_, err := Brokers()
	if !strings.HasSuffix(fmt.Sprint(err), ":2: unknown key brokers.prod.readonly; did you mean read_only?") {
		t.Errorf("got %v", err)
	}
}

func TestEmptyBrokerDoesNotMeanTheEngine(t *testing.T) {
	t.Setenv("STOMPSH_BROKER", "")
	_, err := Settings{}.Address(t.Context(), nil)
	if !strings.HasPrefix(fmt.Sprint(err), "STOMPSH_BROKER is set but is empty") {
		t.Errorf("got %v", err)
	}
}

func TestAuthMechanismDecidesWhetherACertificateIsTheLogin(t *testing.T) {
	for query, want := range map[string]bool{"": true, "?auth_mechanism=plain": false, "?auth_mechanism=plain&auth_mechanism=external": true} {
		a, err := Resolve(t.Context(), "amqps://h"+query, Broker{Cert: "c.pem"}, Broker{}, nil)
		if err != nil || a.ByCertificate != want {
			t.Errorf("%q: got %v, %v", query, a.ByCertificate, err)
		}
	}
}
