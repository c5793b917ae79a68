package target

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"stompsh/gateway/lazy"
)

// otherSchemes maps what Celery, MassTransit, Symfony and ActiveMQ's configs write to the scheme that means the same here.
var otherSchemes = map[string]string{
	"pyamqp": "amqp", "librabbitmq": "amqp", "rabbitmq": "amqp", "rabbitmqs": "amqps", "amqp+ssl": "amqps",
	"phpamqplib": "amqp", "phpamqplibs": "amqps",
	"stomp+nio": "stomp", "stomp+tcp": "stomp", "stomp+nio+ssl": "stomp+ssl",
}

var (
	hostAndPort  = lazy.Regexp(`^[\w.-]+(?::\d+)?`)
	bareAddress  = lazy.Regexp(`^(?:\S*@)?([\w.-]+:(\d+)(?:,[\w.-]+:\d+)*)(/[^@]*)?$`)
	hostSetting  = lazy.Regexp(`(?i)(?:^|;)\s*host=([\w.:-]+)`)
	anotherURL   = lazy.Regexp(`[;,]\s*(?:py)?amqps?://`)
	openWireForm = lazy.Regexp(`^(?:activemq:)?(tcp|nio|ssl|nio\+ssl|activemq)://`)
	failoverList = lazy.Regexp(`^(?:activemq:)?failover:`)
	settingName  = lazy.Regexp(`^[A-Za-z_][\w.-]*\s*=\s*["']?[a-z+]+://`)
)

// checkPasted refuses an address in the form of another program's config, and says what URL to write instead.
func checkPasted(text string) error {
	switch {
	case text != strings.TrimLeft(text, "\"'`“”‘’"):
		return errors.New("the broker's URL has quotes around it, which have become part of it; remove them")
	case settingName().MatchString(text):
		return errors.New("the broker's URL has the name of a setting before it; give only what follows the =")
	case failoverList().MatchString(text):
		return fmt.Errorf("a failover list is for ActiveMQ's own clients; name one of its brokers, with that one's STOMP port: %s",
			asSTOMP(text))
	case anotherURL().MatchString(text) && strings.Contains(text[:anotherURL().FindStringIndex(text)[0]], "://"):
		return fmt.Errorf("several nodes go into one URL, with commas between them: amqp://USER:PASSWORD@%s/VHOST",
			strings.Join(hostsIn(text), ","))
	case openWireForm().MatchString(text):
		return fmt.Errorf("%s:// does not say which protocol is meant. For STOMP write %s; "+
			"ActiveMQ's port 61616 is for OpenWire, and its STOMP port is usually 61613", openWireForm().FindStringSubmatch(text)[1], asSTOMP(text))
	case !strings.Contains(text, "://") && hostSetting().MatchString(text):
		return fmt.Errorf("that is a connection string; as a URL it is amqp://USER:PASSWORD@%s/VHOST", hostSetting().FindStringSubmatch(text)[1])
	case !strings.Contains(text, "://") && bareAddress().MatchString(text):
		found := bareAddress().FindStringSubmatch(text)
		return fmt.Errorf("a broker's URL starts with its protocol; write %s", withScheme(found[1], found[2], found[3]))
	}
	return nil
}

// withScheme guesses the URL of a bare address. It repeats no path but /ws, since one may hold a token.
func withScheme(hosts, port, path string) string {
	switch {
	case port == "15674" || path == "/ws":
		return "ws://" + hosts + "/ws"
	case port == "5671":
		return "amqps://" + hosts
	case port == "5672" || strings.Contains(hosts, ","):
		return "amqp://" + hosts
	case port == "61613":
		return "stomp://" + hosts
	}
	return "amqp://" + hosts + " or stomp://" + hosts
}

// hostsIn returns the host of each URL in a list. Only those are ever repeated, since the rest may hold a password.
func hostsIn(text string) []string {
	var hosts []string
	for _, url := range strings.Split(text, "://")[1:] {
		at := strings.LastIndex(url, "@")
		if strings.Contains(url[:at+1], "?") {
			continue // The @ may be part of a password in the query, and then no host follows it.
		}
		if host := hostAndPort().FindString(url[at+1:]); host != "" {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// asSTOMP writes the hosts of ActiveMQ's URLs as STOMP URLs. Where those have TLS, so do these.
func asSTOMP(text string) string {
	scheme, usualPort := "stomp://", ":61613"
	if strings.Contains(text, "ssl://") {
		scheme, usualPort = "stomp+ssl://", ":61614"
	}
	var urls []string
	for _, host := range hostsIn(text) {
		urls = append(urls, scheme+strings.Replace(host, ":61616", usualPort, 1))
	}
	return cmp.Or(strings.Join(urls, " or "), scheme+"HOST"+usualPort)
}
