//go:build !windows

package serve_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	goflag "flag"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
	bolt "go.etcd.io/bbolt"
)

const withUsers = `{"vhosts": [{"name": "shop"}], "queues": [{"name": "jobs", "vhost": "shop", "durable": true, "auto_delete": false}],
	"users": [{"name": "ann", "password_hash": "kI3GCqW5JLMJa4iX1lo7X4D6XbYqlLgxIs30+P6tENUV2POR", "tags": "monitoring"}],
	"permissions": [{"user": "ann", "vhost": "shop", "configure": ".*", "write": ".*", "read": ".*"}]}`

func TestUsersAreImportedOnlyIfAskedAndKept(t *testing.T) {
	shelltest.InFolder(t, "d.json", withUsers)
	shelltest.Run("import d.json\nusers", "--data", "state").Want(t, 0).Lacks(t, "ann")
	shelltest.Run("import d.json --with-users\nuser delete guest", "--data", "state").Want(t, 0, "1 user and 1 permission")
	// The hash is the worked example of RabbitMQ's manual, whose password is test12.
	shelltest.Run("CONNECT login:ann passcode:test12 host:shop\nexpect queue jobs\nusers", "--data", "state").Want(t, 0, "monitoring").Lacks(t, "guest")
}

func TestDataOfFormat1GainsUsers(t *testing.T) {
	t.Parallel()
	dir := releasedData(t, 1)
	shelltest.Run("CONNECT login:guest passcode:guest\nuser set ann password=hunter2\npermission set ann read=^q", "--data", dir).Want(t, 0)
	shelltest.Run("", "--data", dir, "run", "testdata/filled.stomp").Want(t, 0)
	shelltest.Run("CONNECT login:ann passcode:hunter2\nusers\npermissions", "--data", dir).Want(t, 0, "guest", "administrator", "^q")
}

var kills = goflag.Int("kills", shelltest.Rounds(1, 3), "how many times TestKillLosesNoConfirmedMessage kills the server")

// releasedData returns a new folder for --data, with a database that an earlier build wrote in an earlier format.
func releasedData(t *testing.T, format int) string {
	t.Helper()
	packed := shelltest.OrFatal(gzip.NewReader(strings.NewReader(shelltest.Read(t, fmt.Sprintf("testdata/format-%d.db.gz", format)))))(t)
	dir := t.TempDir()
	shelltest.Write(t, filepath.Join(dir, "stompsh.db"), string(shelltest.OrFatal(io.ReadAll(packed))(t)))
	return dir
}

func TestDataKeepsOpening(t *testing.T) {
	t.Parallel()
	fresh := t.TempDir()
	shelltest.Run("", "--data", fresh, "run", "testdata/fill.stomp").Want(t, 0)
	for _, dir := range []string{fresh, releasedData(t, 1), releasedData(t, 2), releasedData(t, 3)} {
		shelltest.Run("", "--data", dir, "run", "testdata/filled.stomp").Want(t, 0)
		shelltest.Run("expect queue q ready=0\npolicies\nqueue delete s\nexchange delete x", "--data", dir).Want(t, 0, "no policies")
		shelltest.Run("expect queue s --absent", "--data", dir).Want(t, 0)
	}
}

func TestDataOfFormat2KeepsUsersAndDeliveryCounts(t *testing.T) {
	t.Parallel()
	dir := releasedData(t, 2)
	shelltest.Run("CONNECT login:ann passcode:hunter2\npermissions", "--data", dir).Want(t, 0, "^q")
	shelltest.Run("subscribe qq\nexpect message --body returned -H x-delivery-count:2", "--data", dir).Want(t, 0)
}

// Format 3 has x-death, but not the times of x-opt-deaths, which the migration takes from it.
func TestDataOfFormat3KeepsItsDeadLetters(t *testing.T) {
	t.Parallel()
	dir := releasedData(t, 3)
	const dieAgain = "subscribe graves --ack client --count 1\nexpect message --body dead\nnack --no-requeue\n"
	shelltest.Run(dieAgain, "--data", dir).Want(t, 0)
	shelltest.Run("queue declare later\nrestart\nCONNECT\n\nsubscribe later\nexpect message --body kept -H x-first-death-queue:keeper", "--data", dir).Want(t, 0)

	e := brokertest.Must(gateway.NewEngine(gateway.EngineOptions{DataDir: dir}))
	defer func() { brokertest.Check(t, e.Close()) }()
	_, inbox := brokertest.Connect(t, e).Subscribe("graves", 1)
	d := brokertest.Receive(t, inbox.Deliveries)
	m := convert.Delivered(d)
	deaths, _ := m.Annotations.Get(convert.Deaths).(amqp10.Array)
	if len(deaths) != 2 || m.Header.TTL.Value != 600_000 {
		t.Fatalf("got %+v", m)
	}
	first := deaths[1].(amqp10.Map)
	stored := d.Headers.Get("x-death").(broker.Array)[1].(broker.Table).Get("time")
	if first.Get("queue") != amqp10.String("brief") || first.Get("last-time") != convert.ValueTo10(stored) {
		t.Errorf("the first death is %+v, and its stored time %v", first, stored)
	}
}

func TestBadDataIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "stompsh.db")
	shelltest.Run("send q precious -H persistent:true", "--data", dir).Want(t, 0)
	good := shelltest.Read(t, path)
	db, err := bolt.Open(path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	shelltest.Run("queues", "--data", dir).Want(t, 3, "in use by another process")
	setFormat := func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) }
	if err := errors.Join(db.Update(setFormat), db.Close()); err != nil {
		t.Fatal(err)
	}
	for file, why := range map[string]string{
		shelltest.Read(t, path): "has format 99",
		"":                      "damaged",
		"not a database":        "damaged",
		good[:9000]:             "damaged",
		strings.ReplaceAll(good, "precious", "specious"): "checksum",
	} {
		shelltest.Write(t, path, file)
		out, _ := exec.Command("stompsh", "--data", dir, "queues").CombinedOutput()
		if !bytes.Contains(out, []byte(why)) || shelltest.Read(t, path) != file {
			t.Errorf("for %q it said %s", why, out)
		}
	}
}

func TestKillLosesNoConfirmedMessage(t *testing.T) {
	t.Parallel()
	dir, next := t.TempDir(), 0
	for round := range *kills {
		s := shelltest.StartServer(t, shelltest.ServeAll+" --data "+dir)
		conn, err := amqp.Dial(s.AMQP)
		if err != nil {
			t.Fatal(err)
		}
		channel, _ := conn.Channel()
		_, _ = channel.QueueDeclare("q", true, false, false, false, nil)
		confirms := channel.NotifyPublish(make(chan amqp.Confirmation, 5000))
		_ = channel.Confirm(false)
		go func(first int) {
			for i := range cap(confirms) {
				_ = channel.Publish("", "q", false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: fmt.Append(nil, first+i)})
			}
		}(next)
		var confirmed []string
		for c := range confirms {
			if c.Ack {
				confirmed = append(confirmed, fmt.Sprint(next+int(c.DeliveryTag)-1))
			}
			// Each round is killed at another depth.
			if int(c.DeliveryTag) == 1+round*137%600 {
				_ = s.Process.Kill()
			}
		}
		_ = s.Wait()
		next += cap(confirms)
		kept := strings.Fields(shelltest.Run("subscribe q", "--data", dir, "-o", "raw").Want(t, 0).Text)
		if len(confirmed) == 0 || len(kept) < len(confirmed) || !slices.Equal(kept[:len(confirmed)], confirmed) {
			t.Fatalf("round %d: %d were confirmed, and %d kept", round, len(confirmed), len(kept))
		}
	}
}

func TestACrashIsRememberedUntilItsMessagesAreGone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := shelltest.StartServer(t, shelltest.ServeAll+" --data "+dir)
	shelltest.Run("send q old -H persistent:true", "-b", s.AMQP).Want(t, 0)
	shelltest.KillAndWait(s.Cmd)
	shelltest.Run("queues", "--data", dir).Want(t, 0)
	shelltest.Run("subscribe q\nexpect message -H redelivered:true\nsend next new -H persistent:true", "--data", dir).Want(t, 0)
	shelltest.Run("subscribe next\nexpect message -H redelivered:false", "--data", dir).Want(t, 0)
}
