//go:build live

package shell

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
)

// inOwnVhost returns the arguments for a new vhost, which is deleted when the test ends.
func inOwnVhost(t *testing.T) (args []string, vhost string) {
	t.Helper()
	vhost = fmt.Sprintf("diagnose-%d", time.Now().UnixNano())
	stompsh("vhost declare "+vhost, withAPI(t, "AMQP")...).want(t, 0)
	t.Cleanup(func() { rabbitmqctl(t, "delete_vhost", vhost) })
	return append(withAPI(t, "AMQP"), "--vhost", vhost), vhost
}

// untilItSays repeats a step, since the broker gathers its statistics only every few seconds.
func untilItSays(t *testing.T, step, fragment string, args ...string) {
	t.Helper()
	for end := time.Now().Add(2 * time.Minute); ; time.Sleep(250 * time.Millisecond) {
		if r := stompsh(step, args...); strings.Contains(r.text, fragment) || time.Now().After(end) {
			r.want(t, 0, fragment)
			return
		}
	}
}

func TestLiveLintAndDiff(t *testing.T) {
	args, _ := inOwnVhost(t)
	file := t.TempDir() + "/shop.json"
	stompsh(soundShop+"export "+file).want(t, 0)
	stompsh(soundShop+"lint", append(args, "-o", "json")...).want(t, 0).lacks(t, `"finding"`)
	stompsh("diff "+file+" "+live(t, "AMQP"), args...).want(t, 0)
	wantPlantedMistakes(t, stompsh(plantMistakes+"lint", append(args, "-o", "json")...))
	stompsh("diff "+file+" "+live(t, "AMQP"), args...).want(t, 1, "now reaches audit")
}

func TestLiveWhyAndStatus(t *testing.T) {
	args, vhost := inOwnVhost(t)
	planter := exec.Command("stompsh", args...)
	planter.Stdin = strings.NewReader(plantStuckOnes + "sleep 5m")
	if err := planter.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { killAndWait(planter) })
	for queue, cause := range stuckCauses {
		untilItSays(t, "why "+queue, cause, args...)
	}
	untilItSays(t, "status", "abandoned", args...)

	rabbitmqctl(t, "set_parameter", "-p", vhost, "shovel", "away",
		fmt.Sprintf(`{"src-uri":"amqp:///%s","src-queue":"abandoned","dest-uri":"amqp://127.0.0.1:1","dest-queue":"q"}`, vhost))
	untilItSays(t, "why abandoned", "shovel away, which should drain it", args...)

	rabbitmqctl(t, "set_vm_memory_high_watermark", "0")
	t.Cleanup(func() { rabbitmqctl(t, "set_vm_memory_high_watermark", "0.6") })
	untilItSays(t, "status", "memory", args...)
	untilItSays(t, "why island", "a memory alarm is blocking every publisher", args...)
}

func TestLiveStatusFetchesNothingTwice(t *testing.T) {
	args, _ := inOwnVhost(t)
	var declarations strings.Builder
	for i := range 600 {
		fmt.Fprintf(&declarations, "queue declare q%d\n", i)
	}
	stompsh(declarations.String(), args...).want(t, 0)
	api, _ := url.Parse(live(t, "API"))
	var fetched sync.Map
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := fetched.LoadOrStore(r.RequestURI, true); again {
			t.Errorf("%s was fetched twice", r.RequestURI)
		}
		httputil.NewSingleHostReverseProxy(api).ServeHTTP(w, r)
	}))
	defer counter.Close()
	stompsh("status", append(args, "--api", counter.URL)...).want(t, 0, "600")
}

// The strict node is 4.2 with the deprecated features denied, which is what 4.3 does by default.
func TestLiveTheEngineRefusesAs43Does(t *testing.T) {
	for step, code := range refusedBy43 {
		stompsh(step, "-b", live(t, "STRICT_AMQP")).want(t, 3, code)
	}
}

func TestLiveDiffDoesNotReadTwoBrokersThroughOneAPI(t *testing.T) {
	stompsh("", "diff", live(t, "AMQP"), live(t, "STRICT_AMQP"), "--api", live(t, "API")).want(t, 3, "is of another broker")
}

func TestLiveAStreamsConsumersAreCountedAndJudged(t *testing.T) {
	args, _ := inOwnVhost(t)
	reader := exec.Command("stompsh", args...)
	reader.Stdin = strings.NewReader("queue declare log x-queue-type=stream\nsubscribe /amq/queue/log --ack client --prefetch 2\n" +
		"send /amq/queue/log entry --count 5\nsleep 5m")
	if err := reader.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { killAndWait(reader) })
	untilItSays(t, "why log", "2 unacked of a prefetch of 2", args...)
	untilItSays(t, "status", "log is stuck", args...)
	stompsh("expect queue log consumers=1", args...).want(t, 0)
}

func TestLiveStatusCountsWhatThisRunHasJustPublished(t *testing.T) {
	args, _ := inOwnVhost(t)
	var declarations strings.Builder
	for i := range 250 {
		fmt.Fprintf(&declarations, "queue declare q%d\n", i)
	}
	stompsh(declarations.String()+"bind amq.fanout q7", args...).want(t, 0)
	untilItSays(t, "status", "some counts are up to 5 s old", args...)
	stompsh("send /exchange/amq.fanout/k m --count 3\nstatus", args...).want(t, 0, "q7 is", "it holds 3 messages")
}

func TestLiveNodesThatCannotBeSeenAreNotTakenToBeUp(t *testing.T) {
	_, vhost := inOwnVhost(t)
	rabbitmqctl(t, "add_user", vhost, "secret")
	t.Cleanup(func() { rabbitmqctl(t, "delete_user", vhost) })
	rabbitmqctl(t, "set_user_tags", vhost, "management")
	rabbitmqctl(t, "set_permissions", "-p", vhost, vhost, ".*", ".*", ".*")
	asUser := func(name string) string {
		address := orFatal(url.Parse(live(t, name)))(t)
		address.User = url.UserPassword(vhost, "secret")
		return address.String()
	}
	args := []string{"-b", asUser("AMQP"), "--api", asUser("API"), "--vhost", vhost}
	stompsh("status", append(args, "-o", "json")...).want(t, 0, `"nodes_seen":false`, `"all_well":false`, "whether a node is down")
	stompsh("queue declare q\nwhy q", args...).want(t, 0, "policymaker")
	stompsh("lint", args...).want(t, 0)
	rabbitmqctl(t, "set_permissions", "-p", vhost, vhost, "", "", ".*")
	for _, step := range []string{"lint", "export -"} {
		stompsh(step, args...).want(t, 3, "monitoring tag")
	}
}
