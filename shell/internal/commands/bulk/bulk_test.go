package bulk_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/shelltest"
)

const threeJobs = "send jobs {\"n\": 1}\nsend jobs {\"n\": 2}\nsend jobs oops\n"

func TestDumpNeverOverwritesUnasked(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.Run(threeJobs+"dump jobs f --take --count 2\nexpect queue jobs ready=1").Want(t, 0, "2 removed from the queue")
	before := shelltest.Read(t, "f")
	shelltest.Run(threeJobs+"dump jobs f --take").Want(t, 2, "f exists")
	if shelltest.Read(t, "f") != before {
		t.Fatal("the file was changed")
	}
	shelltest.Run(threeJobs+"dump jobs f --append\ntally --file f --by 1", "-o", "json").Want(t, 0, `{"type":"group","key":1,"count":5,`)
	shelltest.Run(threeJobs+"dump jobs f --overwrite\ntally --file f --by 1", "-o", "json").Want(t, 0, `"count":3,`)
	shelltest.Run(threeJobs+"dump jobs "+os.DevNull+" --take --overwrite").Want(t, 2, "not a regular file")
	shelltest.Run("dump nowhere g").Want(t, 3, "no queue")
	if _, err := os.Stat("g"); err == nil {
		t.Fatal("a refused dump left a file")
	}
}

func TestBadInputIsFoundBeforeAnythingHappens(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.Run(threeJobs+"dump jobs f").Want(t, 0)
	shelltest.Write(t, "bad", shelltest.Read(t, "f")+"{\n"+shelltest.Read(t, "f"))
	shelltest.Write(t, "cut", shelltest.Read(t, "f")+`{"stompsh":1,"ex`)
	const watched = "subscribe /queue/jobs\n"
	shelltest.Run(watched+"replay bad").Want(t, 2, "bad:4: it is not JSON").Lacks(t, "#1")
	shelltest.Run(watched+"replay f --set n=5").Want(t, 2, "f:3: --set cannot be applied").Lacks(t, "#1")
	shelltest.Run(watched+"replay f --where 'until(false; .)'").Want(t, 2, "does not end").Lacks(t, "#1")
	shelltest.Run(watched+"replay f --where '.a =='").Want(t, 2, "stdin:2", "--where").Lacks(t, "subscribed")
	shelltest.Run(watched+"replay cut\nexpect message --count 3").Want(t, 0, "cut:4 is cut short")
	shelltest.Run(`{"type":"order"}`, "-b", "embedded", "replay", "-").Want(t, 2, "holds no message")
	shelltest.Run(watched+"subscribe /queue/cc\nreplay f --set-header 'BCC:=[\"cc\"]'\nexpect none sub-2").Want(t, 0, "BCC header is stripped")
	shelltest.Run("replay f").Want(t, 3, "no queue 'jobs'", "nothing was published")
}

// On the engine a wait moves the clock, so a TTL measures it.
func TestReplayKeepsThePace(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.Run("subscribe /queue/jobs --record f\nsend jobs a\nsleep 1m\nsend jobs b\nsleep 1m\nsend jobs c").Want(t, 0)
	for flags, left := range map[string]int{"": 3, "--speed 2x": 2, "--speed 1x": 1, "--rate 2/m": 2, "--rate 1/m --speed 100x": 1} {
		shelltest.Run(fmt.Sprintf("queue declare jobs x-message-ttl=45000\nreplay f %s\nexpect queue jobs ready=%d --within 0s", flags, left)).Want(t, 0)
	}
	shelltest.Run(threeJobs+"queue declare slow x-message-ttl=45000\nmove jobs slow --rate 2/m\nexpect queue slow ready=2 --within 0s").Want(t, 0)
}

func TestOneFilterEverywhere(t *testing.T) {
	t.Chdir(t.TempDir())
	const where = " --where '.json.n == 2'"
	shelltest.Run(threeJobs+"peek jobs --all"+where).Want(t, 0, "1 matched among 3", "could not read 1 message")
	for expression, want := range map[string]string{
		".json.n != 2": "1 matched", ".json == null": "1 matched", `.body == "oops" or .json.n == 1`: "2 matched",
		". as {json: $j} | $j.n != 2": "1 matched", ".json[] > 0": "2 matched",
	} {
		shelltest.Run(threeJobs+"peek jobs --where '"+expression+"'").Want(t, 0, want)
	}
	shelltest.Run(threeJobs+"dump jobs f --take"+where+"\nexpect queue jobs ready=2").Want(t, 0, "dumped 1 message")
	shelltest.Run(threeJobs+"subscribe jobs\nexpect message"+where).Want(t, 1, `#1 with --where not holding for body {"n": 1}`)
	shelltest.Run("tap amq.topic --id t --record tapped"+where+"\n"+strings.ReplaceAll(threeJobs, "jobs", "/topic/k")+
		"expect message --where '.exchange == \"amq.topic\" and .routing_key == \"k\"'\nexpect none\nunsubscribe t\ntally --file tapped --by .json.n",
		"-o", "json").Want(t, 0, "could not read 1 message", `"key":2,"count":1`).Lacks(t, `"key":1`)
}

func TestBodiesAreDecodedForReadingAndKeptForStoring(t *testing.T) {
	t.Chdir(t.TempDir())
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte("\x81\xa1n\x07")) // This is {"n":7} in MessagePack.
	_ = w.Close()
	shelltest.Write(t, "body", packed.String())
	send := "send jobs --file body -H content-encoding:gzip -H content-type:application/msgpack\n"
	shelltest.Run(send+"dump jobs f --take\nreplay f\nreplay f --set n=8\nsubscribe jobs\n"+
		"expect message --json n=7 --body "+syntax.Quote(packed.String())+"\nexpect message --where '.json.n == 8'\necho n is ${message.json.n}").
		Want(t, 0, `{"n":7}  [decoded from gzip, msgpack`, "n is 8")
	shelltest.Write(t, "out", shelltest.Run(send+"peek jobs", "-o", "json").Want(t, 0, `"body_base64":`, `"decoded":"{\"n\":7}"`).Text)
	shelltest.Run("subscribe /queue/jobs\nreplay out\nexpect message --json n=7").Want(t, 0)
	shelltest.Write(t, "o.proto", `syntax = "proto3"; message Order { int32 id = 1; }`)
	shelltest.Run("subscribe jobs --proto o.proto:Order\nsend jobs $'\\x08\\x07'\nexpect message --json id=7\nshow --decode none").Want(t, 0, `{"id":7}`)
	shelltest.Run("subscribe jobs\nsend jobs plain -H content-encoding:gzip\nexpect message --body plain").Want(t, 0, "not decoded: the body is not valid gzip")
}

func TestMoveCrossesVhostsAndBrokers(t *testing.T) {
	t.Parallel()
	shelltest.Run(threeJobs+"vhost declare other\nconnect there\n@there CONNECT host:other\n@there queue declare jobs\n"+
		"move jobs --to-broker there\n@there expect queue jobs ready=3\nexpect queue jobs ready=0").Want(t, 0, "to jobs on embedded, vhost other")
	from, to := shelltest.ServeAMQP(t), shelltest.ServeAMQP(t)
	shelltest.Run("queue declare work", "-b", to).Want(t, 0)
	shelltest.Run(threeJobs+"move jobs work --to-broker embedded\nexpect error lose\nmove jobs work --to-broker "+to+"\nexpect queue jobs ready=0\nconnections", "-b", from).
		Want(t, 0, "moved 3 messages").Lacks(t, "to broker")
	shelltest.Run("expect queue work ready=3", "-b", to).Want(t, 0)
}

func TestReplayFindsTheBodyThatRabtapSavedBesideAMessage(t *testing.T) {
	t.Chdir(t.TempDir())
	const script = "subscribe q\nreplay rabtap-1.json\nexpect message --body hello"
	if err := os.WriteFile("rabtap-1.json", []byte(`{"RoutingKey": "q", "Body": ""}`), 0o600); err != nil {
		t.Fatal(err)
	}
	shelltest.Run(script).Want(t, 2, "rabtap-1.dat").Lacks(t, "#1")
	if err := os.WriteFile("rabtap-1.dat", []byte("hello"), 0o600); err != nil {
		t.Fatal(err)
	}
	shelltest.Run(script).Want(t, 0)
}
