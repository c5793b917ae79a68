package connect_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

func writeConfig(t *testing.T, text string) {
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	if err := os.Mkdir(filepath.Join(dir, "stompsh"), 0o700); err != nil {
		t.Fatal(err)
	}
	shelltest.Write(t, filepath.Join(dir, "stompsh", "config.toml"), text)
}

func checkReadOnlyBelongsToTheBroker(t *testing.T, b shelltest.Broker) {
	shelltest.InFolder(t)
	vhost, flags, other := b.InNewVhost(t)
	other("send q kept\nuser set ${v} password=pw\npermission set ${v} configure=.* write=.* read=.*").Want(t, 0)
	amqp, stomp := b.AMQP+"/"+vhost, b.STOMP+"/"+vhost
	writeConfig(t, fmt.Sprintf("[brokers.prod]\nurl = %q\nread_only = true\n[brokers.alias]\nurl = %q\n"+
		"[brokers.admin]\nurl = %[2]q\nread_only = false\n", b.AMQP, amqp))

	for _, address := range []string{
		amqp, stomp, "alias",
		strings.Replace(amqp, "127.0.0.1", "LocalHost", 1),
		strings.Replace(amqp, "127.0.0.1", "[::ffff:127.0.0.1]", 1),
		fmt.Sprintf("amqp://%s:pw@%s/%[1]s", vhost, b.Host()),
	} {
		const why = "it is taken for the read-only broker prod"
		shelltest.Run("connect b "+address+"\n@b send q more", "-b", "prod").Want(t, 3, why)
		shelltest.Run("connect b "+address+"\n@b subscribe q").Want(t, 3, why)
		shelltest.Run("", "-b", address, "send", "q", "more").Want(t, 3, why)
		shelltest.Run("proxy 0 "+address).Want(t, 3, why)
	}
	shelltest.Run("send q more\nmove q q --to-broker "+amqp).Want(t, 3)
	for _, step := range []string{"vhost use " + vhost, "CONNECT host:" + vhost, "connect b\nuse b\nvhost use " + vhost} {
		shelltest.Run(step+"\nqueue purge q", "-b", "prod").Want(t, 3, "prod is read-only")
	}
	shelltest.Run("", "-b", "prod", "proxy", "0", "--record", "f").Want(t, 3, "prod is read-only")
	shelltest.Run("", "-b", amqp, "serve", "--", "touch", "f").Want(t, 2, "is read-only")
	if _, err := os.Stat("f"); err == nil {
		t.Error("a refused command has made a file")
	}
	shelltest.Run("connect b admin\n@b queue purge q", "--read-only").Want(t, 3, "admin is read-only")
	shelltest.Run("expect queue q ready=1\nqueue purge q", append(flags, "-b", "admin")...).Want(t, 0)
}

func TestReadOnlyBelongsToTheBroker(t *testing.T) {
	checkReadOnlyBelongsToTheBroker(t, shelltest.StartBroker(t))
}

// A policy that matches every queue gives a private one a dead-letter exchange too.
func TestReadOnlyDeadLettersNothing(t *testing.T) {
	t.Parallel()
	b := shelltest.StartBroker(t)
	publisher := shelltest.OutsideClient(t, b.AMQP)
	for verdict, status := range map[string]int{"ack": 0, "nack": 0, "nack --no-requeue": 3} {
		done := make(chan shelltest.Result, 1)
		go func() {
			done <- shelltest.Run("subscribe /topic/t --ack client\nexpect message\n"+verdict, "-b", b.AMQP, "--api", b.API, "--read-only")
		}()
		for len(done) == 0 {
			shelltest.OrFatal(publisher.PublishWithDeferredConfirm("amq.topic", "t", false, false, amqp.Publishing{}))(t).Wait()
			time.Sleep(10 * time.Millisecond)
		}
		(<-done).Want(t, status, "ok: #1")
	}
}

func TestAnotherClusterOnTheSameMachineStaysWritable(t *testing.T) {
	prod, dev := shelltest.StartBroker(t), shelltest.StartBroker(t)
	request := shelltest.OrFatal(http.NewRequestWithContext(t.Context(), http.MethodPut, dev.API+"/api/cluster-name", strings.NewReader(`{"name": "dev"}`)))(t)
	request.SetBasicAuth("guest", "guest")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	writeConfig(t, fmt.Sprintf("[brokers.prod]\nurl = %q\nread_only = true\n", prod.AMQP))
	shelltest.Run("connect dev "+dev.AMQP+"\n@dev send q m\nconnect engine embedded\n@engine send q m", "-b", "prod").Want(t, 0)
}
