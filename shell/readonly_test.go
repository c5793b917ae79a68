package shell

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func writeConfig(t *testing.T, text string) {
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	if err := os.Mkdir(filepath.Join(dir, "stompsh"), 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "stompsh", "config.toml"), text)
}

func checkReadOnlyBelongsToTheBroker(t *testing.T, b sharedBroker) {
	inFolder(t)
	vhost, flags, other := b.inNewVhost(t)
	other("send q kept\nuser set ${v} password=pw\npermission set ${v} configure=.* write=.* read=.*").want(t, 0)
	amqp, stomp := b.amqp+"/"+vhost, b.stomp+"/"+vhost
	writeConfig(t, fmt.Sprintf("[brokers.prod]\nurl = %q\nread_only = true\n[brokers.alias]\nurl = %q\n"+
		"[brokers.admin]\nurl = %[2]q\nread_only = false\n", b.amqp, amqp))

	for _, address := range []string{
		amqp, stomp, "alias",
		strings.Replace(amqp, "127.0.0.1", "LocalHost", 1),
		strings.Replace(amqp, "127.0.0.1", "[::ffff:127.0.0.1]", 1),
		fmt.Sprintf("amqp://%s:pw@%s/%[1]s", vhost, b.host()),
	} {
		const why = "it is taken for the read-only broker prod"
		stompsh("connect b "+address+"\n@b send q more", "-b", "prod").want(t, 3, why)
		stompsh("connect b "+address+"\n@b subscribe q").want(t, 3, why)
		stompsh("", "-b", address, "send", "q", "more").want(t, 3, why)
		stompsh("proxy 0 "+address).want(t, 3, why)
	}
	stompsh("send q more\nmove q q --to-broker "+amqp).want(t, 3)
	for _, step := range []string{"vhost use " + vhost, "CONNECT host:" + vhost, "connect b\nuse b\nvhost use " + vhost} {
		stompsh(step+"\nqueue purge q", "-b", "prod").want(t, 3, "prod is read-only")
	}
	stompsh("", "-b", "prod", "proxy", "0", "--record", "f").want(t, 3, "prod is read-only")
	stompsh("", "-b", amqp, "serve", "--", "touch", "f").want(t, 2, "is read-only")
	if _, err := os.Stat("f"); err == nil {
		t.Error("a refused command has made a file")
	}
	stompsh("connect b admin\n@b queue purge q", "--read-only").want(t, 3, "admin is read-only")
	stompsh("expect queue q ready=1\nqueue purge q", append(flags, "-b", "admin")...).want(t, 0)
}

func TestReadOnlyBelongsToTheBroker(t *testing.T) {
	checkReadOnlyBelongsToTheBroker(t, startSharedBroker(t))
}

// A policy that matches every queue gives a private one a dead-letter exchange too.
func TestReadOnlyDeadLettersNothing(t *testing.T) {
	b := startSharedBroker(t)
	publisher := outsideClient(t, b.amqp)
	for verdict, status := range map[string]int{"ack": 0, "nack": 0, "nack --no-requeue": 3} {
		done := make(chan result, 1)
		go func() {
			done <- stompsh("subscribe /topic/t --ack client\nexpect message\n"+verdict, "-b", b.amqp, "--api", b.api, "--read-only")
		}()
		for len(done) == 0 {
			orFatal(publisher.PublishWithDeferredConfirm("amq.topic", "t", false, false, amqp.Publishing{}))(t).Wait()
			time.Sleep(10 * time.Millisecond)
		}
		(<-done).want(t, status, "ok: #1")
	}
}

func TestAnotherClusterOnTheSameMachineStaysWritable(t *testing.T) {
	prod, dev := startSharedBroker(t), startSharedBroker(t)
	request := orFatal(http.NewRequestWithContext(t.Context(), http.MethodPut, dev.api+"/api/cluster-name", strings.NewReader(`{"name": "dev"}`)))(t)
	request.SetBasicAuth("guest", "guest")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	writeConfig(t, fmt.Sprintf("[brokers.prod]\nurl = %q\nread_only = true\n", prod.amqp))
	stompsh("connect dev "+dev.amqp+"\n@dev send q m\nconnect engine embedded\n@engine send q m", "-b", "prod").want(t, 0)
}

func TestAReadOnlyEngineLetsNobodyIn(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", "class password")
	stompsh("listen --amqp 0", "--read-only").want(t, 3, "is read-only")
	stompsh("listen --http 0 --class", "--read-only").want(t, 3, "is read-only")
	stompsh("", "--read-only", "serve", "--class", "--http", "0").want(t, 2, "is read-only")
}
