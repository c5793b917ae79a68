//go:build live

package diagnose_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"
)

// untilItSays repeats a step, since the broker gathers its statistics only every few seconds.
func untilItSays(t *testing.T, step, fragment string, args ...string) {
	t.Helper()
	for end := time.Now().Add(2 * time.Minute); ; time.Sleep(250 * time.Millisecond) {
		if r := shelltest.Run(step, args...); strings.Contains(r.Text, fragment) || time.Now().After(end) {
			r.Want(t, 0, fragment)
			return
		}
	}
}

func TestLiveWhyAndStatus(t *testing.T) {
	args, vhost := shelltest.InOwnVhost(t)
	planter := exec.Command("stompsh", args...)
	planter.Stdin = strings.NewReader(plantStuckOnes + "sleep 5m")
	if err := planter.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { shelltest.KillAndWait(planter) })
	for queue, cause := range stuckCauses {
		untilItSays(t, "why "+queue, cause, args...)
	}
	untilItSays(t, "status", "abandoned", args...)

	shelltest.Rabbitmqctl(t, "set_parameter", "-p", vhost, "shovel", "away",
		fmt.Sprintf(`{"src-uri":"amqp:///%s","src-queue":"abandoned","dest-uri":"amqp://127.0.0.1:1","dest-queue":"q"}`, vhost))
	untilItSays(t, "why abandoned", "shovel away, which should drain it", args...)

	shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0")
	t.Cleanup(func() { shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0.6") })
	untilItSays(t, "status", "memory", args...)
	untilItSays(t, "why island", "a memory alarm is blocking every publisher", args...)
}

func TestLiveStatusFetchesNothingTwice(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	var declarations strings.Builder
	for i := range 600 {
		fmt.Fprintf(&declarations, "queue declare q%d\n", i)
	}
	shelltest.Run(declarations.String(), args...).Want(t, 0)
	api, _ := url.Parse(shelltest.Live(t, "API"))
	var fetched sync.Map
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := fetched.LoadOrStore(r.RequestURI, true); again {
			t.Errorf("%s was fetched twice", r.RequestURI)
		}
		httputil.NewSingleHostReverseProxy(api).ServeHTTP(w, r)
	}))
	defer counter.Close()
	shelltest.Run("status", append(args, "--api", counter.URL)...).Want(t, 0, "600")
}

func TestLiveAStreamsConsumersAreCountedAndJudged(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	reader := exec.Command("stompsh", args...)
	reader.Stdin = strings.NewReader("queue declare log x-queue-type=stream\nsubscribe /amq/queue/log --ack client --prefetch 2\n" +
		"send /amq/queue/log entry --count 5\nsleep 5m")
	if err := reader.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { shelltest.KillAndWait(reader) })
	untilItSays(t, "why log", "2 unacked of a prefetch of 2", args...)
	untilItSays(t, "status", "log is stuck", args...)
	shelltest.Run("expect queue log consumers=1", args...).Want(t, 0)
}

func TestLiveStatusCountsWhatThisRunHasJustPublished(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	var declarations strings.Builder
	for i := range 250 {
		fmt.Fprintf(&declarations, "queue declare q%d\n", i)
	}
	shelltest.Run(declarations.String()+"bind amq.fanout q7", args...).Want(t, 0)
	untilItSays(t, "status", "some counts are up to 5 s old", args...)
	shelltest.Run("send /exchange/amq.fanout/k m --count 3\nstatus", args...).Want(t, 0, "q7 is", "it holds 3 messages")
}

func TestLiveNodesThatCannotBeSeenAreNotTakenToBeUp(t *testing.T) {
	_, vhost := shelltest.InOwnVhost(t)
	shelltest.Rabbitmqctl(t, "add_user", vhost, "secret")
	t.Cleanup(func() { shelltest.Rabbitmqctl(t, "delete_user", vhost) })
	shelltest.Rabbitmqctl(t, "set_user_tags", vhost, "management")
	shelltest.Rabbitmqctl(t, "set_permissions", "-p", vhost, vhost, ".*", ".*", ".*")
	asUser := func(name string) string {
		address := shelltest.OrFatal(url.Parse(shelltest.Live(t, name)))(t)
		address.User = url.UserPassword(vhost, "secret")
		return address.String()
	}
	args := []string{"-b", asUser("AMQP"), "--api", asUser("API"), "--vhost", vhost}
	shelltest.Run("status", append(args, "-o", "json")...).Want(t, 0, `"nodes_seen":false`, `"all_well":false`, "whether a node is down")
	shelltest.Run("queue declare q\nwhy q", args...).Want(t, 0, "policymaker")
	shelltest.Run("lint", args...).Want(t, 0)
	shelltest.Rabbitmqctl(t, "set_permissions", "-p", vhost, vhost, "", "", ".*")
	for _, step := range []string{"lint", "export -"} {
		shelltest.Run(step, args...).Want(t, 3, "monitoring tag")
	}
}
