package syntax

import (
	"fmt"
	"strings"
	"testing"
)

func summary(t *testing.T, text string) string {
	steps, err := Parse(strings.NewReader(text), "f")
	if err != nil {
		return "error: " + err.Error()
	}
	var parts []string
	for _, st := range steps {
		part := st.Text
		if f := st.Frame; f != nil {
			part = string(f.Command)
			for _, h := range f.Headers {
				part += " " + h.Name.String() + "=" + h.Value.String()
			}
			body, _ := f.Body.Literal()
			part += fmt.Sprintf(" %q", body)
			if again, err := Parse(strings.NewReader(st.Text), "f"); err != nil || len(again) != 1 || again[0].Frame.Body.String() != f.Body.String() {
				t.Errorf("its text does not read back: %q", st.Text)
			}
		}
		if st.Note != "" {
			part = "(note) " + part
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func TestPastedLogsBecomeTheClientsFrames(t *testing.T) {
	for text, want := range map[string]string{
		"Opening Web Socket...\nstomp.js:134 >>> CONNECT\nheart-beat:0,0\n\nstomp.js:134 <<< CONNECTED\nversion:1.1\n\n" +
			"connected to server undefined\nsend PING every 10000ms\n>>> PING\n<<< MESSAGE\nid:1\n\n{\n}\n" +
			"12:00:01.5 app.js:9 >>> SEND\ndestination:/a\\cb\ncontent-length:7\n\n${x}\n\nb\nexpect none": `(note) CONNECT heart-beat=0,0 ""; ` +
			`SEND destination=/a:b content-length=7 "${x}\n\nb"; expect none`,
		">>> SEND\r\ndestination:/a\r\n\r\nhi\r\n>>> DISCONNECT":                                       `(note) SEND destination=/a "hi"; DISCONNECT ""`,
		`["SEND\ndestination:/a\n\n{\"a\":1}\n\u0000"]` + "\na[\"x\"]\nh":                              `SEND destination=/a "{\"a\":1}\n"`,
		`SUBSCRIBE\nid:7\ndestination:/a\n\n\u0000`:                                                    `SUBSCRIBE id=7 destination=/a ""`,
		"STOMP\n\n^@\nCONNECTED\nversion:1.2\n\n^@\nACK id:1":                                          `STOMP ""; (note) ACK id=1 ""`,
		"SEND\ndestination:/a\n\nhi\\u0000\nexpect none":                                               `SEND destination=/a "hi"; expect none`,
		"SEND\ncontent-length:2\n\nhi\n":                                                               `SEND content-length=2 "hi"`,
		"2021-05-05 10:00:00,1 | TRACE | Received: \nBEGIN\ntransaction:t":                             `(note) BEGIN transaction=t ""`,
		"TRACE 7 --- StompDecoder : Decoded SEND {destination=[/a], k=[x, y]} session=null payload=hi": `(note) SEND destination=/a k=x, y "hi"`,
		"Decoded SEND {destination=[/a]} session=null payload=byte[90]": "error: this is a line of Spring's log, which does not hold " +
			"the whole body; write: SEND destination:/a -- BODY",
	} {
		if got := summary(t, text); got != want {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestStepsThatResembleALogKeepTheirMeaning(t *testing.T) {
	for _, line := range []string{"send PING every 10000ms", "echo >>> SEND", "send q 1.5 <<< MESSAGE", "echo Decoded ACK {id=[1]}", "'echo' a.b >>> SEND"} {
		if got := summary(t, line); got != line {
			t.Errorf("%s became %s", line, got)
		}
	}
	if got := summary(t, "SEND\ncontent-length:1\n\na\n>>> b\\u0000\n^@"); got != `SEND content-length=1 "a\n>>> b\\u0000"` {
		t.Errorf("a body became %s", got)
	}
}

func TestAnAmbiguousPasteIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"<<< MESSAGE\nid:1\n\nhello\nsend q one":           "may or may not belong",
		">>> SEND\ndestination:/a\n\none\nWhoops! two\n^@": "may or may not belong",
		">>> send q lost":                                   "leave out the >>>",
		strings.Repeat(">>> ", 8000) + "x":                  "leave out the >>>",
		">>> SEND\ncontent-length:9\n\n>>> SEND\n":          "leaves out the body",
		"Decoded SEND {destination=[/queue/a]} session=one": "does not hold the whole body",
	} {
		if got := summary(t, text); !strings.Contains(got, want) {
			t.Errorf("%.60q gave %s", text, got)
		}
	}
	if got := summary(t, "<<< MESSAGE\ncontent-length:16\n\na\n\nqueue purge q\nexpect none"); got != "(note) expect none" {
		t.Errorf("a server's body gave %s", got)
	}
}

func TestWhatRealLogsPutAroundFrames(t *testing.T) {
	const begin, begun = ">>> BEGIN\ntransaction:t\n\n", `(note) BEGIN transaction=t ""`
	const received = "2020-01-01 12:00:00,000 | TRACE | Received: \n"
	const suffix = " | org.apache.activemq.transport.stomp.StompIO | ActiveMQ Transport: tcp:///127.0.0.1:5@61613\n"
	for text, want := range map[string]string{
		begin + "stomp.min.js:8:1893\n>>> PING stomp.js:145:60\nsend PING every 10ms stomp.js:1:2\n\uFFFD":      begun,
		begin + "did not receive server activity for the last 9000ms\nSTOMP: scheduling reconnection in 5000ms": begun,
		"<<< MESSAGE\ncontent-length:60\n\nReceived data\n" + begin:                                             begun,
		"o\nh\n" + `["BEGIN\r\ntransaction:t\r\n\r\n\u0000"]`:                                                   begun,
		"$ telnet localhost 61613\nBEGIN\ntransaction:t\n\n^@":                                                  begun,
		received + "BEGIN\ntransaction:t\n\n" + suffix:                                                          begun,
		received + "SEND\ndestination:/a\n\nhi" + suffix:                                                        `(note) SEND destination=/a "hi"`,
		received + "CONNECT\nlogin:u\npasscode:*****\n\n":                                                       "hides the passcode",
		">>> SEND\ncontent-length:5\n\n\nReceived data\n":                                                       "leaves out the body",
		">>> SEND\ncontent-length:30\n\n\n" + begin:                                                             "leaves out the body",
		">>> SEND\ncontent-length:5\n\n":                                                                        "leaves out the body",
		">>> SEND\ncontent-length:3\n\n\nhi":                                                                    `SEND content-length=3 "\nhi"`,
		"SEND\n\nhi" + suffix + "^@":                                                                            "StompIO",
	} {
		if got := summary(t, text); !strings.Contains(got, want) {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}
