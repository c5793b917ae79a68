package connect_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/amqpclient"
	"stompsh/shell/internal/shelltest"
)

// connect opens another client's connection, which lasts until the test ends.
func connect(t *testing.T, b shelltest.Broker, login broker.Login) broker.Conn {
	conn := shelltest.OrFatal(amqpclient.Broker{Address: b.Host(), Login: login}.Connect(t.Context(), login, broker.NoWatcher{}))(t)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// withoutStatistics returns the address of an API that answers as one whose metrics are switched off.
func withoutStatistics(t *testing.T, b shelltest.Broker) string {
	hide := strings.NewReplacer(`"disable_stats":false`, `"disable_stats":true`, `"consumers":`, `"hidden":`)
	proxy := httputil.NewSingleHostReverseProxy(shelltest.OrFatal(url.Parse(b.API))(t))
	proxy.ModifyResponse = func(r *http.Response) error {
		text, err := io.ReadAll(r.Body)
		r.Header.Del("Content-Length")
		r.Body = io.NopCloser(strings.NewReader(hide.Replace(string(text))))
		return err
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL
}

type idleReceiver struct{}

func (idleReceiver) Deliver(broker.Delivery)  {}
func (idleReceiver) Cancelled(string)         {}
func (idleReceiver) Backlog() <-chan struct{} { return nil }

// cleanUpCase is a test's script, and another client's doings. In all of them, ${v} is the vhost's name.
type cleanUpCase struct {
	// before, meanwhile and after are the other client's steps. after holds expectations.
	before, test, meanwhile, after string
	// consumes names a queue that the other client consumes from, and entersAs a user and vhost that it logs in as and to.
	consumes, entersAs string
	// says is what the test's output must hold. If it is empty, nothing may be left.
	says string
	// needsAPI and needsAMQP leave out the ways of reaching the broker that the script cannot run on.
	needsAPI, needsAMQP bool
}

const quorum = " x-queue-type=quorum"

var cleanUpCases = map[string]cleanUpCase{
	"its own messages go": {
		test: "queue declare c\nqueue declare q" + quorum + "\nqueue declare s x-queue-type=stream\nexchange declare x fanout\n" +
			"bind x c\nbind x q\nbind x s\nsend /exchange/x/k same --count 300\nsend c other\nsubscribe q --ack client\nexpect message",
		after: "expect queue c --absent\nexpect queue q --absent\nexpect queue s --absent\nexchange declare x topic",
	},
	"its own dead letters go": {
		test: "queue declare dead\nexchange declare x fanout\nfor q in a b\n" +
			"queue declare ${q} x-message-ttl=0 x-dead-letter-exchange= x-dead-letter-routing-key=dead\nbind x ${q}\nend\n" +
			"send /exchange/x/k m\nexpect queue dead ready=2",
		after: "expect queue dead --absent",
	},
	"its own edited messages go": {
		test:  "queue declare b\nsend a {\"n\":1}\nmove a b --set n=2",
		after: "expect queue b --absent", needsAMQP: true,
	},
	"copies in a queue of this run go": {
		test:      "queue declare probe-${run}\nbind amq.topic probe-${run} '#' --allow-diversion",
		meanwhile: "send /topic/k theirs --mandatory", after: "send /topic/k theirs --mandatory\nexpect error",
	},
	"a queue with a consumer stays": {
		test: "queue declare q", consumes: "q",
		after: "expect queue q", says: "the queue q was left, because another client",
	},
	"a quorum queue with a consumer stays": {
		test: "queue declare q" + quorum, consumes: "q", after: "expect queue q", says: "another client consumes from it",
	},
	"a queue with more messages than were sent stays": {
		test: "send q mine", meanwhile: "send q theirs --count 50",
		after: "expect queue q ready=51", says: "the queue q was left, because it holds messages that are not the test's",
	},
	"a queue with as many messages as were sent stays": {
		test:      "send q mine --count 2\nqueue purge q\nsend q mine",
		meanwhile: "send q first\nsend q second",
		after:     "subscribe q\nexpect message --body mine\nexpect message --body first\nexpect message --body second", says: "not the test's",
	},
	"a quorum queue that counts show to be another's is not read": {
		test: "queue declare q" + quorum + "\nsend other mine", meanwhile: "send /amq/queue/q theirs",
		after: "subscribe /amq/queue/q\nexpect message -H redelivered:false", says: "not the test's", needsAPI: true,
	},
	"a bound quorum queue with another's message is not read": {
		test:      "queue declare q" + quorum + "\nbind amq.direct q k --allow-diversion\nsend other mine",
		meanwhile: "send /amq/queue/q theirs", after: "subscribe /amq/queue/q\nexpect message -H redelivered:false", says: "not the test's",
	},
	"a quorum queue whose own messages have been taken is not read": {
		test: "queue declare q" + quorum + "\nsend /amq/queue/q mine --count 2\n" +
			"subscribe /amq/queue/q --id s\nexpect message --count 2\nunsubscribe s",
		meanwhile: "send /amq/queue/q theirs --count 2",
		after:     "subscribe /amq/queue/q\nexpect message --count 2 -H redelivered:false", says: "not the test's",
	},
	"what is left of its own goes from quorum queues": {
		test: "queue declare dead" + quorum + "\nqueue declare q x-dead-letter-exchange= x-dead-letter-routing-key=dead" + quorum + "\n" +
			"send /amq/queue/q old\nexpect queue q ready=1 --within 15s\nqueue purge q\nsend /amq/queue/q mine --count 4\n" +
			"subscribe /amq/queue/q --ack client-individual\nexpect message --count 4\nack\nnack --no-requeue",
		after: "expect queue q --absent\nexpect queue dead --absent",
	},
	"what a move has left of its own goes from quorum queues": {
		test:  "queue declare a" + quorum + "\nqueue declare b" + quorum + "\nsend /amq/queue/a mine --count 9\nmove a b --count 7",
		after: "expect queue a --absent\nexpect queue b --absent", needsAMQP: true,
	},
	"a message on its last delivery survives": {
		test:      "queue declare q x-delivery-limit=0" + quorum + "\nbind amq.direct q k --allow-diversion\nsend other mine",
		meanwhile: "send /amq/queue/q theirs", after: "subscribe /amq/queue/q\nexpect message --body theirs", says: "not the test's",
	},
	"a stream with another's message stays": {
		test:      "queue declare s x-queue-type=stream\nsend other mine",
		meanwhile: "send /amq/queue/s theirs", after: "expect queue s", says: "not the test's",
	},
	"a message that has taken the place of the test's own survives": {
		test:      "queue declare q x-delivery-limit=2" + quorum + "\nsend /amq/queue/q mine\nqueue purge q",
		meanwhile: "send /amq/queue/q theirs", after: "subscribe /amq/queue/q\nexpect message -H redelivered:false", says: "not the test's",
	},
	"its own messages go from a queue with few deliveries": {
		test: "queue declare q x-delivery-limit=2" + quorum + "\nsend /amq/queue/q mine", after: "expect queue q --absent",
	},
	"the dead-letter queue of a queue that stays stays, whatever its name": {
		test:     "exchange declare dlx fanout\nqueue declare q.dead\nbind dlx q.dead\nqueue declare q x-dead-letter-exchange=dlx",
		consumes: "q", after: "expect route dlx k q.dead", says: "the queue q.dead was left, because it takes the dead letters of q",
	},
	"parked messages stay": {
		before: "send dead theirs --count 20", test: "queue declare a\nqueue declare b\nmove dead a --allow-drops\nmove a b --allow-drops",
		after: "expect queue b ready=20\nexpect queue a --absent", says: "the queue b was left", needsAMQP: true,
	},
	"messages parked from a quorum queue stay": {
		before: "queue declare dead" + quorum + "\nsend /amq/queue/dead theirs --count 20", test: "queue declare a\nmove dead a",
		after: "expect queue a ready=20", says: "the queue a was left", needsAPI: true, needsAMQP: true,
	},
	"the ways into and out of a queue that stays stay": {
		test: "exchange declare in topic\nexchange declare dlx fanout\nqueue declare dead\nbind dlx dead\nqueue declare spare\nbind in spare b\n" +
			"queue declare q x-dead-letter-exchange=dlx\nbind in q a",
		consumes: "q", after: "expect route in a q\nexpect route dlx k dead\nexpect queue spare --absent", says: "the exchange in was left",
	},
	"an exchange that another has bound to stays": {
		test: "exchange declare x topic\nqueue declare mine\nbind x mine k", meanwhile: "queue declare theirs\nbind x theirs k",
		after: "expect route x k theirs\nexpect queue mine --absent", says: "the exchange x was left, because another client has bound",
	},
	"a queue that another has bound stays": {
		test: "queue declare q", meanwhile: "bind amq.direct q k",
		after: "expect route amq.direct k q", says: "another client has bound the queue q", needsAPI: true,
	},
	"a queue that another has made anew stays": {
		test: "queue declare q\nqueue delete q", meanwhile: "queue declare q", after: "expect queue q",
	},
	"another's auto-delete exchange stays": {
		before: "exchange declare x direct --auto-delete\nqueue declare theirs\nbind x theirs k",
		test:   "queue declare mine\nbind x mine k --allow-diversion", meanwhile: "unbind x theirs k",
		after: "bind x theirs k", says: "the auto-delete exchange x",
	},
	"a policy is restored though that takes its dead-letter exchange away": {
		before: "policy set p ^theirs max-length=5\nsend theirs m --count 3",
		test:   "policy set p ^theirs max-length=9 dead-letter-exchange=amq.fanout",
		after:  "send theirs m --count 9\nexpect queue theirs ready=5", needsAPI: true,
	},
	"a policy is not restored where that drops": {
		before: "policy set p ^theirs max-length=5\nqueue declare theirs", test: "policy set p ^theirs max-length=50",
		meanwhile: "send theirs m --count 20", after: "expect queue theirs ready=20", says: "would drop 15 messages now", needsAPI: true,
	},
	"a policy that another has set stays": {
		test: "policy set p ^theirs max-length=50", meanwhile: "policy set p ^theirs max-length=2",
		after: "send theirs m --count 3\nexpect queue theirs ready=2", says: "another client has set it since", needsAPI: true,
	},
	"its own vhost and user go": {
		test: "vhost declare ${v}-new\nuser set ${v} password=pw tags=administrator\nvhost use ${v}-new\n" +
			"permission set ${v} configure=.* write=.* read=.*\nCONNECT login:${v} passcode:pw host:${v}-new\nsend q mine\nCONNECT host:${v}",
		after: "user delete ${v}\nexpect error\nvhost delete ${v}-new\nexpect error", needsAPI: true,
	},
	"a vhost with another's queue stays": {
		test: "vhost declare ${v}-new", meanwhile: "vhost use ${v}-new\nsend theirs m",
		after: "vhost use ${v}-new\nexpect queue theirs ready=1", says: "another client uses its queue theirs", needsAPI: true,
	},
	"an old user keeps their way into a vhost that stays": {
		before:   "user set ${v} password=pw",
		test:     "vhost declare ${v}-new\nvhost use ${v}-new\npermission set ${v} read=.*\nvhost use ${v}",
		entersAs: "-new", after: "CONNECT login:${v} passcode:pw host:${v}-new\nCONNECT host:${v}", says: "another client is connected to it", needsAPI: true,
	},
	"a vhost and a user that another is connected with stay": {
		test:     "vhost declare ${v}-new\nuser set ${v} password=pw\nvhost use ${v}-new\npermission set ${v} read=.*\nvhost use ${v}",
		entersAs: "-new", after: "vhost use ${v}-new\nuser delete ${v}", says: "another client is logged in as that user", needsAPI: true,
	},
}

func (c cleanUpCase) run(t *testing.T, b shelltest.Broker, way []string) {
	vhost, flags, other := b.InNewVhost(t)
	other(c.before).Want(t, 0)
	script := filepath.Join(t.TempDir(), "a.stomp")
	shelltest.Write(t, script, c.test+"\nqueue declare ready\nexpect queue go --within 30s")
	finished := make(chan shelltest.Result)
	go func() { finished <- shelltest.Run("", slices.Concat([]string{"test", script}, way, flags)...) }()
	if got := other("expect queue ready --within 15s"); got.Status != 0 {
		t.Fatal((<-finished).Text)
	}
	other(c.meanwhile).Want(t, 0)
	if c.consumes != "" {
		conn := connect(t, b, broker.Login{User: "guest", Password: "guest", Vhost: vhost})
		shelltest.OrFatal(conn.Consume(t.Context(), broker.Consumption{Queue: c.consumes}, idleReceiver{}))(t)
	}
	if c.entersAs != "" {
		connect(t, b, broker.Login{User: vhost, Password: "pw", Vhost: vhost + c.entersAs})
	}
	other("queue declare go").Want(t, 0)
	got := (<-finished).Want(t, 0, c.says)
	if c.says == "" {
		got.Lacks(t, "was left")
	}
	other(c.after+"\nexpect queue ready --absent").Want(t, 0)
}

func checkCleanUp(t *testing.T, b shelltest.Broker) {
	ways := map[string][]string{
		"AMQP":          {"-b", b.AMQP, "--api", "none"},
		"AMQP and API":  {"-b", b.AMQP, "--api", b.API},
		"STOMP and API": {"-b", b.STOMP, "--api", b.API},
	}
	for name, c := range cleanUpCases {
		for way, flags := range ways {
			if c.needsAPI && way == "AMQP" || c.needsAMQP && way == "STOMP and API" {
				continue
			}
			t.Run(name+"/"+way, func(t *testing.T) {
				t.Parallel()
				c.run(t, b, flags)
			})
		}
	}
}

func TestCleanUpRemovesOnlyWhatIsStillTheTests(t *testing.T) {
	checkCleanUp(t, shelltest.StartBroker(t))
}

func TestCleanUpLeavesAQueueWhoseConsumersCannotBeSeen(t *testing.T) {
	t.Parallel()
	b := shelltest.StartBroker(t)
	unseen := cleanUpCase{test: "queue declare q" + quorum, consumes: "q", after: "expect queue q", says: "its consumers cannot be seen"}
	unseen.run(t, b, []string{"-b", b.STOMP, "--api", withoutStatistics(t, b)})
}

func checkRestoring(t *testing.T, b shelltest.Broker) {
	vhost, flags, other := b.InNewVhost(t)
	other("user set ${v} password=old tags=monitoring\npermission set ${v} configure=.* write=.* read=.*\n"+
		"permission set ${v} --topic amq.topic write=^a read=^a").Want(t, 0)
	state := func() string {
		return other("users ${v}\npermissions ${v}\nexport - --this-vhost\nqueue declare q\nqueues\nqueue delete q\nCONNECT login:${v} passcode:old").Want(t, 0).Text
	}
	before := state()
	shelltest.InFolder(t, "d.json", `{"vhosts": [{"name": "`+vhost+`", "description": "changed", "tags": ["t"]}],
		"users": [{"name": "`+vhost+`", "password": "new", "tags": "", "limits": {"max-connections": 0}}]}`)
	for _, steps := range []string{
		"user set ${v} password=new tags=administrator\npermission set ${v} read=^x",
		"permission set ${v} --topic amq.topic write=.* read=.*\npermission set ${v} --topic amq.direct write=^b",
		"permission delete ${v} --topic amq.topic\npermission delete ${v}",
		"user delete ${v}",
		"vhost declare ${v}-new\nvhost use ${v}-new\npermission set ${v} read=.*\nvhost use ${v}\nvhost delete ${v}-new",
		"vhost declare ${v} --default-queue-type quorum",
		"import d.json --with-users",
		"CONNECT login:${v} passcode:old\nqueue declare made\npermission set ${v} read=^x",
	} {
		shelltest.Write(t, "a.stomp", steps)
		shelltest.Run("", append([]string{"test", "a.stomp", "-b", b.AMQP, "--api", b.API}, flags...)...).Want(t, 0).Lacks(t, "was left")
		if after := state(); after != before {
			t.Fatalf("%s\nbefore:\n%s\nafter:\n%s", steps, before, after)
		}
	}
}

func TestCleanUpRestoresAccountsAndSettings(t *testing.T) {
	checkRestoring(t, shelltest.StartBroker(t))
}

func TestReadOnlyTestHasNothingToCleanUp(t *testing.T) {
	broker := shelltest.ServeWithAPI(t, "")
	shelltest.InFolder(t, "a.stomp", "tap amq.topic --id t\nbind amq.direct ${sub.t.queue} k\nexpect none t --for 1ms\n")
	shelltest.Run("", append(broker, "test", "a.stomp", "--read-only")...).Want(t, 0, "1 passed, 0 failed").Lacks(t, "read-only")
}
