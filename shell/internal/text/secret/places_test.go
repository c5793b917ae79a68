package secret_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/text/secret"
)

func TestHideMasksPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"CONNECT\nlogin:ann\npasscode:two words\n":        "CONNECT\nlogin:ann\npasscode:***\n",
		"CONNECT passcode:hunter2 host:/":                 "CONNECT passcode:*** host:/",
		"CONNECT passcode:'two words' host:/":             "CONNECT passcode:*** host:/",
		"connect a amqp://ann:p@ss/word@localhost":        "connect a amqp://ann:***@localhost",
		"open amqp:/ann:hunter2@localhost":                "open amqp:/ann:***@localhost",
		"connect a ann:hunter2@localhost":                 "connect a ann:***@localhost",
		"diff a.json ann:hunter2@localhost":               "diff a.json ann:***@localhost",
		"set db_pass two words":                           "set db_pass ***",
		"defer @worker set token abc":                     "defer @worker set token ***",
		`CONNECT passcode:$'it\'s mine' host:/`:           "CONNECT passcode:*** host:/",
		"CONNECT token:'a b password:c' host:/":           "CONNECT token:*** host:/",
		"set token=abc":                                   "set token=***",
		"defer CONNECT jwt:abc":                           "defer CONNECT jwt:***",
		"diff amqp://u:hunter2127.0.0.1:5672 b":           "diff amqp://u:*** b",
		"connect a ws://h/ws?ticket=0123456789abcdef&v=2": "connect a ws://h/ws?ticket=***&v=2",
		"set token 'a\nb'\nack":                           "set token ***\nack",
		"set token {\n \"a\": \"}\"\n}\nack":              "set token ***\nack",
		"set token $'a\\'\nb":                             "set token ***",
		"send q x -H 'token:\na\nb' -H c:d":               "send q x -H 'token:***' -H c:d",
		"send q x -H token:=[\n1] -H c:d":                 "send q x -H token:=*** -H c:d",
		"user set a password=\"b c\nd\" e":                "user set a password=*** e",
		"send q {\"password\":\n  \"a\"\n}":               "send q {\"password\":\n  \"***\"\n}",
		"SEND\n\nmy token=it's\n^@":                       "SEND\n\nmy token=***\n^@",
		"!tool --password 'a b' --host h":                 "!tool --password *** --host h",
		"queues | curl -u ann:hunter2 h":                  "queues | curl -u ann:*** h",
		"!rabbitmqctl add_user bob hunter2":               "!rabbitmqctl add_user bob ***",
		"user set bob hunter2":                            "user set bob ***",
		"Passcode hunter2":                                "Passcode ***",
		"source f token=YQ== a=b db_pass='c d'":           "source f token=*** a=b db_pass=***",
		"source f 'token=a b' c=d":                        "source f 'token=***' c=d",
		"@worker set apiTokenV2 abc":                      "@worker set apiTokenV2 ***",
	} {
		if got := secret.Hide(text); got != want {
			t.Errorf("Hide(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestHideLeavesOtherTextAlone(t *testing.T) {
	for _, text := range []string{
		"connect a amqp://localhost:5672",
		"connect a amqp://ann:${pw}@localhost",
		"CONNECT passcode:${pw}",
		"set passenger ann",
		"source tokens.stomp passenger=ann token=${token}",
		"send auth:events hello",
		"SEND destination:/queue/auth:events",
		`send q x -H "authorization:Bearer ${env.T}"`,
		`peek q --where '.json.token == "abc"'`,
		"connect a amqp://one:5672,two:5672/shop?auth_mechanism=external",
		"write: stompsh learn --class http://HOST:PORT",
		"connect a amqp://localhost:${port}",
		"connect a amqp://[::1]:5672",
		"set tokenizer simple",
		"the API at http://localhost:15672 is of another broker, and calls its cluster node1@vm",
	} {
		if got := secret.Hide(text); got != text {
			t.Errorf("Hide(%q) = %q, want it unchanged", text, got)
		}
	}
}

func TestOneListOfNamesServesHeadersAndVariables(t *testing.T) {
	for name, want := range map[string]bool{
		"Authorization": true, "x-auth": true, "X-Auth-Key": true, "db_pass": true, "userPassword": true, "api-key": true, "Cookie": true,
		"x-access-key": true, "private_key": true, "jwt": true, "X-Amz-Security-Token": true, "DBPASS": true, "password_hash": true,
		"author": false, "passenger": false, "region": false, "routing-key": false, "idempotency-key": false, "bypass": false,
		"auth_mechanism": false, "token_queue": false, "env.PWD": false,
		"max_tokens": false, "totalTokens": false, "access_tokens": true,
	} {
		for _, step := range []string{
			"set NAME hunter2", "send q x -H NAME:hunter2", "send q x -H 'NAME: hunter2'", "send q x --header=NAME:hunter2", "SEND\nNAME:hunter2\n",
			"SEND destination:q NAME:hunter2", "source f NAME=hunter2", "connect a ws://h/ws?a=b&NAME=hunter2", "connect a 'host=h;NAME=hunter2'",
			`send q '{"NAME": "hunter2"}'`, "for NAME in hunter2", "@a send q x -H 'NAME':hunter2",
		} {
			step = strings.Replace(step, "NAME", name, 1)
			if hidden := secret.Hide(step); strings.Contains(hidden, "hunter2") == want {
				t.Errorf("Hide(%q) = %q", step, hidden)
			}
		}
	}
}

// FuzzHide checks that a password is hidden whatever it holds.
func FuzzHide(f *testing.F) {
	for _, seed := range []string{"", "p@ss/word", "two words", `it's "quoted"\`, "a=b==", "\xff:${x}", "CONNECT\npasscode:x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const marker = "hunter2"
		password := marker + text + marker
		quoted := syntax.Quote(password)
		steps := []string{
			"CONNECT login:a passcode:" + quoted,
			"CONNECT token:" + quoted + " host:/",
			"defer set db_pass " + quoted,
			"source f api_token=" + quoted,
		}
		if !strings.Contains(text, "\n") {
			steps = append(steps, "connect a amqp://ann:"+password+"@localhost", "CONNECT\npasscode:"+password+"\n")
		}
		for _, step := range steps {
			if hidden := secret.Hide(step); strings.Contains(hidden, marker) {
				t.Fatalf("Hide(%q) = %q", step, hidden)
			}
		}
	})
}
