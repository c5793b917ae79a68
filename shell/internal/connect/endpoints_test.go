package connect_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestASpringApplicationBehindSockJSAndTokens(t *testing.T) {
	const script = "trace on\nsubscribe /user/queue/a\nsend /user/queue/a héllo\nexpect message --body héllo\nexpect none"
	url := shelltest.SpringStandIn(t)
	login := []string{"-b", url, "--http-header", "Authorization: Bearer s3cret-http", "--connect-header", "token:s3cret-stomp"}
	r := shelltest.Run(script, login...).Want(t, 0, "SockJS over WebSocket", "sent, unconfirmed")
	r.Lacks(t, "s3cret", "accepted by the broker", "ACK")
	if strings.Count(r.Text, "steps are unconfirmed") != 1 {
		t.Errorf("it should say so once:\n%s", r.Text)
	}
	shelltest.Run(script, append(login, "--dialect", "spring")...).Want(t, 0).Lacks(t, "receipt:", "ack:client")
	shelltest.Run(script, append(login, "--no-receipts")...).Want(t, 0).Lacks(t, "receipt:")

	shelltest.Run("subscribe /topic/a\nsend /denied x", login...).Want(t, 3, "access denied")
	shelltest.Run("send q 'CONNECT with cookie: yes'\nSEND\ndestination:/queue/q\n\nCookie: choc\n^@", "run", "-").Want(t, 0).Lacks(t, "***")
	shelltest.Run(`"CONNECT\nX-Api-Key:s3cret\n\n\u0000"`, "run", "-").Want(t, 0).Lacks(t, "s3cret")
	shelltest.Run(script, "-b", url, "--http-header", "Authorization: Bearer s3cret-old").Want(t, 3, "refused the login", "401").Lacks(t, "s3cret")
	t.Setenv("STOMPSH_HTTP_HEADER", "X-Other: 1\r\nAuthorization: Bearer s3cret-http")
	shelltest.Run(script, "-b", url, "--connect-header", "token:s3cret-old").Want(t, 3, "cannot log in").Lacks(t, "s3cret")
	shelltest.Run(">>> CONNECT\ntoken:s3cret-old\n\n", "-b", url).Want(t, 3, "bad token ***").Lacks(t, "s3cret")
	shelltest.Run("CONNECT Authorization:'Bearer s3cret'\nCONNECT\nCookie: id=s3cret\n\n", "run", "-").Want(t, 0).Lacks(t, "s3cret")
	shelltest.Run("", "-b", url, "--http-header", "s3cret", "queues").Want(t, 2, "a name, a colon and a value").Lacks(t, "s3cret")
}

func TestPastedAddressesAreAnswered(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"tcp://mq:61616":      "stomp://mq:61613",
		"ssl://mq:9":          "ssl:// does not say which protocol is meant. For STOMP write stomp+ssl://mq:9",
		"activemq://mq:61616": "stomp://mq:61613",
		"activemq:failover:(ssl://a:1,ssl://b:2)": "stomp+ssl://a:1 or stomp+ssl://b:2",
		"failover:(tcp://a:1)?password=x@s3cret":  "stomp://HOST:61613",
		"BROKER_URL=amqp://u:s3cret@mq":           "only what follows the =",
		"mq:8080/ws":                              "write ws://mq:8080/ws",
		"a:1,b:2":                                 "write amqp://a:1,b:2",
		"failover:(tcp://a:1,tcp://b:2)?randomize=false&password=s3cret": "stomp://a:1 or stomp://b:2",
		"mq:5672":                            "write amqp://mq:5672",
		"u:s3cret@mq:9":                      "amqp://mq:9 or stomp://mq:9",
		"host=mq;username=u;password=s3cret": "amqp://USER:***@mq/VHOST",
		"amqp://u:s3cret@a:1//;amqp://u:s3cret@b:2//":     "@a:1,b:2/VHOST",
		"amqp://u:123/s3cret@a:1,amqp://u:123/s3cret@b:2": "@a:1,b:2/VHOST",
		`"amqp://u:s3cret@mq/"`:                           "quotes",
	} {
		shelltest.Run("", "-b", address, "queues").Want(t, 2, want).Lacks(t, "s3cret")
	}
	host := strings.TrimSuffix(shelltest.ServeAMQP(t), "/")
	host = host[strings.LastIndexAny(host, "@/")+1:]
	for _, address := range []string{"pyamqp://guest:guest@" + host + "//", " rabbitmq://" + host + "\n", "phpamqplib://" + host} {
		shelltest.Run("", "-b", address, "send", "jobs", "x").Want(t, 0, "routed")
	}
	shelltest.Run("", "-b", "amqp://"+host+"/%2f/messages", "send", "jobs", "x").Want(t, 3, "drop its last segment, /messages")
	shelltest.Run("", "-b", "amqp://"+host+"/v/", "send", "jobs", "x").Want(t, 3, "drop its last slash")
}

func TestTheParametersOfAnAMQPURL(t *testing.T) {
	url := shelltest.StartServer(t, shelltest.ServeAll).AMQP
	shelltest.Run("send jobs x", "-b", url+"/?heartbeat=5&connection_timeout=3000&channel_max=10&frame_max=8192&auth_mechanism=plain").Want(t, 0).Lacks(t, "note")
	shelltest.Run("send jobs x", "-b", url+"?token=s3cret,x").Want(t, 0, "needing TLS: token").Lacks(t, "s3cret")
	for _, query := range []string{"?a=1&amp;heartbeat=5", "?a=1;b=2", "?a=100%", "?a=1&heartbeat="} {
		shelltest.Run("send jobs x", "-b", url+query).Want(t, 0, "needing TLS: a")
	}
	shelltest.Run("send jobs x", "-b", url+"?cacertfile=/absent").Want(t, 0, "cacertfile") // It is for TLS, which this URL does not use.
	shelltest.Run("send jobs x", "-b", url+"?heartbeat=soon").Want(t, 2, "heartbeat must be a whole number")
	shelltest.Run("send jobs x", "-b", url+"?auth_mechanism=external").Want(t, 2, "--cert")
	shelltest.Run("connect c\nconnections", "-b", strings.Replace(url, "//", "//127.0.0.1:1,", 1)).Want(t, 0, "connected c: "+url[len("amqp://"):])
}
