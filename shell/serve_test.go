//go:build !windows

package shell

import (
	"bufio"
	"bytes"
	"errors"
	goflag "flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	bolt "go.etcd.io/bbolt"
)

var kills = goflag.Int("kills", 3, "how many times TestKillLosesNoConfirmedMessage kills the server")

// served is a stompsh serve process.
type served struct {
	*exec.Cmd
	stomp, amqp, ws string
}

// startServer runs a shell command line that ends in stompsh serve.
func startServer(t *testing.T, line string) served {
	t.Helper()
	s := served{Cmd: exec.Command("sh", "-c", line)}
	out := startForTest(t, s.Cmd)
	for lines := bufio.NewScanner(out); s.ws == "" && lines.Scan(); {
		url := strings.TrimPrefix(lines.Text(), "listening on ")
		switch {
		case strings.HasPrefix(url, "stomp"):
			s.stomp = url
		case strings.HasPrefix(url, "amqp"):
			s.amqp = url
		case strings.HasPrefix(url, "ws"):
			s.ws = url
		default:
			t.Fatalf("the server printed %q", lines.Text())
		}
	}
	if s.ws == "" {
		t.Fatal("the server did not start")
	}
	return s
}

const serveAll = "exec stompsh serve --stomp 0 --amqp 0 --ws 0"

func TestServe(t *testing.T) {
	s := startServer(t, serveAll)
	runEach(t, glob(t, portable...), "-b", s.amqp)
	runEach(t, glob(t, "testdata/wire/session.stomp", "../scripts/smoke/*.stomp"), "-b", s.stomp)
	runEach(t, glob(t, "testdata/wire/session.stomp"), "-b", s.ws)
	_ = s.Process.Signal(syscall.SIGTERM)
	if err := s.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestListenShowsOutsideClients(t *testing.T) {
	v := openTerminal(t, 80, 24).types("listen --amqp 0\rtrace on\r").shows("> trace on")
	url := regexp.MustCompile(`amqp://\S+`).FindString(v.text())
	conn, err := amqp.Dial(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	v.types("connections\r").shows("AMQP 0-9-1").types("subscribe /topic/t --id s\rhalf typed").endsWith("half typed")
	stompsh("send /topic/t hello", "-b", url).want(t, 0)
	v.shows("basic.publish exchange=amq.topic").shows("#1 s  /topic/t  hello").endsWith("> half typed")
}

func TestDataKeepsOpening(t *testing.T) {
	fresh := t.TempDir()
	stompsh("", "--data", fresh, "run", "testdata/fill.stomp").want(t, 0)
	for _, dir := range []string{fresh, releasedData(t, 1), releasedData(t, 2)} {
		stompsh("", "--data", dir, "run", "testdata/filled.stomp").want(t, 0)
		stompsh("expect queue q ready=0\npolicies\nqueue delete s\nexchange delete x", "--data", dir).want(t, 0, "no policies")
		stompsh("expect queue s --absent", "--data", dir).want(t, 0)
	}
}

func TestDataOfFormat2KeepsUsersAndDeliveryCounts(t *testing.T) {
	dir := releasedData(t, 2)
	stompsh("CONNECT login:ann passcode:hunter2\npermissions", "--data", dir).want(t, 0, "^q")
	stompsh("subscribe qq\nexpect message --body returned -H x-delivery-count:2", "--data", dir).want(t, 0)
}

func TestBadDataIsRefusedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "stompsh.db")
	stompsh("send q precious -H persistent:true", "--data", dir).want(t, 0)
	good := read(t, path)
	db, err := bolt.Open(path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	stompsh("queues", "--data", dir).want(t, 3, "in use by another process")
	setFormat := func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) }
	if err := errors.Join(db.Update(setFormat), db.Close()); err != nil {
		t.Fatal(err)
	}
	for file, why := range map[string]string{
		read(t, path):    "has format 99",
		"":               "damaged",
		"not a database": "damaged",
		good[:9000]:      "damaged",
		strings.ReplaceAll(good, "precious", "specious"): "checksum",
	} {
		write(t, path, file)
		out, _ := exec.Command("stompsh", "--data", dir, "queues").CombinedOutput()
		if !bytes.Contains(out, []byte(why)) || read(t, path) != file {
			t.Errorf("for %q it said %s", why, out)
		}
	}
}

func TestAFullDiskRefusesPublishes(t *testing.T) {
	dir := t.TempDir()
	s := startServer(t, "ulimit -f 2048; trap '' XFSZ; "+serveAll+" --data "+dir)
	stompsh("send q small -H persistent:true\nsend q "+strings.Repeat("x", 3<<20)+" -H persistent:true\nexpect error nacked\nsend /topic/t transient", "-b", s.amqp).want(t, 0)
}

func TestKillLosesNoConfirmedMessage(t *testing.T) {
	dir, next := t.TempDir(), 0
	for round := range *kills {
		s := startServer(t, serveAll+" --data "+dir)
		conn, err := amqp.Dial(s.amqp)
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
		kept := strings.Fields(stompsh("subscribe q", "--data", dir, "-o", "raw").want(t, 0).text)
		if len(confirmed) == 0 || len(kept) < len(confirmed) || !slices.Equal(kept[:len(confirmed)], confirmed) {
			t.Fatalf("round %d: %d were confirmed, and %d kept", round, len(confirmed), len(kept))
		}
	}
}

func TestACrashIsRememberedUntilItsMessagesAreGone(t *testing.T) {
	dir := t.TempDir()
	s := startServer(t, serveAll+" --data "+dir)
	stompsh("send q old -H persistent:true", "-b", s.amqp).want(t, 0)
	killAndWait(s.Cmd)
	stompsh("queues", "--data", dir).want(t, 0)
	stompsh("subscribe q\nexpect message -H redelivered:true\nsend next new -H persistent:true", "--data", dir).want(t, 0)
	stompsh("subscribe next\nexpect message -H redelivered:false", "--data", dir).want(t, 0)
}
