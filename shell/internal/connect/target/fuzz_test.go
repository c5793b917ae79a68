package target

import (
	"fmt"
	"strings"
	"testing"
)

// FuzzParseAddress checks that an accepted address names each host with a port, and that the URL which a
// proxy makes of it means the same vhost. Nothing is dialled.
func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{
		"embedded", "amqps://u:p@a:1,[::1]/v%2F?heartbeat=5&amp;verify=verify_none", "stomp+ssl://a", "https://a/ws?t=1",
		"failover:(tcp://a:61616,ssl://b)", "host=a;username=u", "u:p@a:5672/v", "amqp://a;amqp://b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ParseAddress(text)
		if err != nil || a.Protocol == Embedded {
			return
		}
		if a.Protocol == OverAMQP {
			for node := range strings.SplitSeq(a.Host, ",") {
				if colon := strings.LastIndex(node, ":"); colon <= 0 || colon == len(node)-1 {
					t.Errorf("%q has the node %q", text, node)
				}
			}
		}
		if a.Path != "" {
			return // A WebSocket's URL has no vhost.
		}
		url := a.URLAt("proxy:1", a.Secure)
		again, err := ParseAddress(url)
		sameVhost := again.Login.Vhost == a.Login.Vhost || a.Login.Vhost == "/"
		if err != nil || again.Protocol != a.Protocol || again.Secure != a.Secure || !sameVhost {
			t.Errorf("%q became %q, which gives %+v, %v", text, url, again, err)
		}
	})
}

// FuzzPasswordIsNotShown checks that no part of a password reaches an error or a label, however badly it is escaped.
func FuzzPasswordIsNotShown(f *testing.F) {
	for _, seed := range []string{"", "@", "#/? ", "%zz", ",", ":"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, middle string) {
		if strings.Contains(middle, "://") || strings.Contains(strings.ToLower(middle), "host=") {
			return // Such a password cannot be told from the next URL of a list, or from a connection string.
		}
		const mark = "s3cret"
		for _, form := range []string{
			"amqp://u:%s@a/v", "wss://u:%s@a/ws", "u:%s@a:5672", "tcp://u:%s@a:61616", "amqp://u:%[1]s@a;amqp://u:%[1]s@b",
		} {
			text := fmt.Sprintf(form, mark+middle+mark)
			a, err := ParseAddress(text)
			if shown := fmt.Sprint(err, a.Description(), a.IgnoredParameters); strings.Contains(shown, mark) {
				t.Errorf("%q shows %q", text, shown)
			}
		}
	})
}

// FuzzParseHeaders checks that accepted headers hold no line break or NUL, and read the same a second time.
func FuzzParseHeaders(f *testing.F) {
	f.Add("Authorization: Bearer a:b \r\n\n x-id\t:1")
	f.Fuzz(func(t *testing.T, text string) {
		lines, err := ParseHeaders("--header", []string{text})
		if err != nil {
			return
		}
		for _, h := range lines.STOMP() {
			if h.Name == "" || strings.ContainsAny(h.Name+h.Value, "\r\n\x00") {
				t.Errorf("%q gave the header %q", text, h)
			}
		}
		if again, err := ParseHeaders("--header", []string{string(lines)}); err != nil || again != lines {
			t.Errorf("%q came back as %q, %v", lines, again, err)
		}
	})
}
